// Each variant is compiled in a context of its own, from a copy of what the
// front end left.

#include "codegen/Backend.h"
#include "compiler/program/Lower.h"
#include "compiler/program/PoolConstants.h"
#include "compiler/program/ProgramState.h"
#include "compiler/program/ReadLaunches.h"
#include "compiler/program/Resume.h"
#include "compiler/program/Specialize.h"
#include "compiler/source/Source.h"
#include "passes/planning/Menu.h"

using namespace mlir;

namespace hetero::compiler {

OwningModule specialize(Session &session, const Program::State &state,
                        const runtime::TargetInfo &target,
                        const runtime::Guard &guard, StringRef schedule) {
  OwningModule module = readBack(session, state.bytecode);
  setTarget(session, *module, target, state.isResumed);
  setGuard(entryOf(*module), state.signature, guard, state.isResumed);
  if (state.isResumed)
    session.check(checkViews(entryOf(*module), guard),
                  Error::Code::InvalidArgument);
  if (state.isLowered && !schedule.empty())
    throw Error(Error::Code::InvalidArgument,
                "it is too late for another schedule: passes have already "
                "acted on the one in this IR");
  planKernels(session, entryOf(*module), schedule);
  return module;
}

static void applyMenuEntry(Session &session, ModuleOp module,
                           const CompileOptions &options) {
  if (!options.menuEntry.empty())
    passes::scheduleAsEntry(entryOf(module),
                            parseSchedules(session, options.menuEntry));
}

const runtime::Signature &Program::signature() const { return impl->signature; }

bool Program::isLowered() const { return impl->isLowered; }

const std::string &Program::statedTarget() const { return impl->statedTarget; }

runtime::Variant Program::compile(const runtime::TargetInfo &target,
                                  const runtime::Guard &guard,
                                  const CompileOptions &options) const {
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  applyMenuEntry(session, *module, options);
  // A plugin's passes may want the elements.
  ConstantValues pooled = options.plugins.empty()
                              ? ConstantValues()
                              : embedConstants(*module, impl->constants);
  lower(session, module, options, impl->isResumed);
  replaceConstants(*module, pooled);
  runtime::Variant variant{
      .target = target.name, .guard = guard, .pool = impl->constants};
  session.check(readLaunches(entryOf(*module), variant));
  addImages(session, *module, options, impl->isResumed, variant);
  return variant;
}

std::string Program::print(Stage stage, const runtime::TargetInfo &target,
                           const runtime::Guard &guard,
                           const CompileOptions &options) const {
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  bool printsIr = stage == Stage::Hetero || stage == Stage::Gpu;
  if (printsIr || !options.plugins.empty())
    embedConstants(*module, impl->constants);
  if (stage != Stage::Hetero)
    lower(session, module, options, impl->isResumed);
  if (printsIr)
    return toText(*module);
  // What cannot be compiled cannot be printed, and this says so safely.
  if (impl->isResumed)
    makeImage(session, *OwningModule(module->clone()), options, true);
  return session.take(stage == Stage::Llvm ? codegen::emitLlvmText(*module)
                      : stage == Stage::Assembly
                          ? codegen::emitAssembly(*module)
                          : codegen::emitSpirvText(*module),
                      Error::Code::Unsupported);
}

std::vector<std::string>
Program::schedules(const runtime::TargetInfo &target,
                   const runtime::Guard &guard,
                   const CompileOptions &options) const {
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  applyMenuEntry(session, *module, options);
  lower(session, module, {.pipeline = "hetero-select-schedule"},
        impl->isResumed);
  return printSchedules(*module);
}

std::vector<MenuEntry> Program::menu(const runtime::TargetInfo &target,
                                     const runtime::Guard &guard,
                                     const CompileOptions &options,
                                     const MenuOptions &which) const {
  // IR from between two passes brings its own sizes to expect.
  if (guard.ranges.empty() || impl->isResumed)
    return {{.guard = {guard.views, {}, guard.mayUseWorkspace}}};
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  ir::Target resolved =
      session.take(ir::findTarget(*module), Error::Code::Internal);
  std::vector<MenuEntry> menu;
  for (passes::PlannedEntry &planned : passes::planMenu(
           entryOf(*module), resolved, {which.samples, which.mostEntries})) {
    MenuEntry &entry = menu.emplace_back(
        MenuEntry{.guard = guard, .estimates = std::move(planned.estimates)});
    for (auto [range, size] :
         llvm::zip(entry.guard.ranges, planned.typicalSizes))
      range.min = range.max = size;
    // Another pipeline chooses in its own way, at the typical sizes.
    if (!options.pipeline.empty())
      continue;
    auto texts = llvm::map_range(planned.schedules, [&](const ir::Schedule &s) {
      return printSchedule(ir::ScheduleAttr::get(session.context(), s));
    });
    entry.schedules = llvm::join(texts, kScheduleSeparator);
  }
  return menu;
}

std::string Program::schedule(const runtime::TargetInfo &target,
                              const runtime::Guard &guard,
                              const CompileOptions &options) const {
  return llvm::join(schedules(target, guard, options), kScheduleSeparator);
}

} // namespace hetero::compiler
