// Connects a program to the runtime, which asks for variants as it needs them.

#include "codegen/jit/ProgramState.h"
#include "codegen/jit/RunPasses.h"
#include "codegen/jit/Specialize.h"
#include "codegen/tune/Records.h"
#include "runtime/Internal.h"

#include <list>
#include <mutex>

using namespace mlir;

namespace hetero::codegen {
namespace {

/// Finds what is wrong with the options whatever the arguments will be.
void checkOptions(const CompileOptions &options) {
  if (!options.schedule.empty()) {
    Session session;
    parseSchedules(session, options.schedule);
  }
  if (!options.pipeline.empty() && options.plugins.empty()) {
    OpPassManager manager(ModuleOp::getOperationName(),
                          OpPassManager::Nesting::Implicit);
    parsePipeline(options.pipeline, manager);
  }
}

/// Size ranges reach the code only through the schedules chosen for them, and
/// neighbouring ranges mostly get the same ones. Choosing is cheap, so such
/// guards share one compilation.
class VariantCompiler {
public:
  VariantCompiler(Program program, const Device &device, CompileOptions given)
      : program(std::move(program)), device(device),
        target(runtime::targetOf(device)), given(std::move(given)) {}

  runtime::Variant compile(const runtime::Guard &guard) {
    CompileOptions options = tuning::withRecord(given, program, device, guard);
    // Another pipeline may choose in another way.
    if (!options.pipeline.empty() || guard.ranges.empty())
      return program.compile(target, guard, options);
    Entry &entry = find({guard.views, guard.mayUseWorkspace,
                         program.schedules(target, guard, options)});
    std::scoped_lock lock(entry.mutex);
    if (!entry.variant)
      entry.variant = program.compile(target, guard, options);
    runtime::Variant variant = *entry.variant;
    variant.guard = guard;
    return variant;
  }

private:
  struct Key {
    std::vector<runtime::ViewClass> views;
    bool mayUseWorkspace = true;
    std::vector<std::string> schedules;

    bool operator==(const Key &) const = default;
  };

  struct Entry {
    Key key;
    std::mutex mutex; ///< Held while the variant is being compiled.
    std::optional<runtime::Variant> variant;
  };

  Entry &find(Key key) {
    std::scoped_lock lock(mutex);
    if (auto known = std::ranges::find(entries, key, &Entry::key);
        known != entries.end())
      return *known;
    Entry &entry = entries.emplace_back();
    entry.key = std::move(key);
    return entry;
  }

  Program program;
  Device device;
  runtime::TargetInfo target;
  CompileOptions given;
  std::mutex mutex;
  std::list<Entry> entries;
};

} // namespace

Kernel Program::kernel(const Device &device,
                       const CompileOptions &options) const {
  checkOptions(options);
  // The source is left behind, since its constants may be large.
  auto state = std::make_shared<State>(*impl);
  state->loadSource = nullptr;
  Program lean(std::move(state));
  auto compiler =
      std::make_shared<VariantCompiler>(std::move(lean), device, options);
  return runtime::makeKernel(device, signature(),
                             [compiler](const runtime::Guard &guard) {
                               return compiler->compile(guard);
                             });
}

} // namespace hetero::codegen
