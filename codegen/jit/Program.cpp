// The front end runs once for a program. The rest runs once for each variant,
// in a context of its own, on a copy of what the front end left.

#include "codegen/jit/Describe.h"
#include "codegen/jit/ElementTypes.h"
#include "codegen/jit/ProgramState.h"
#include "codegen/jit/ReadLaunches.h"
#include "codegen/jit/Resume.h"
#include "codegen/jit/RunPasses.h"
#include "codegen/jit/Source.h"
#include "codegen/jit/Specialize.h"
#include "codegen/llvm/Backend.h"
#include "dialects/hetero/Signature.h"
#include "passes/Pipelines.h"
#include "passes/frontend/Passes.h"
#include "runtime/Internal.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

func::FuncOp entryOf(ModuleOp module) {
  auto functions = module.getOps<func::FuncOp>();
  if (!llvm::hasSingleElement(functions))
    throw Error(Error::Code::InvalidProgram,
                "the pipeline must leave exactly one func.func");
  return *functions.begin();
}

template <typename T>
T take(Session &session, FailureOr<T> result, Error::Code code) {
  session.check(result, code);
  return std::move(*result); // NOLINT(bugprone-unchecked-optional-access)
}

runtime::Parameter toRuntime(const ir::Signature::Parameter &from) {
  runtime::Parameter to{.type = toElementType(from.type),
                        .isScalar = from.isScalar,
                        .updatedInput = static_cast<int>(from.updatedInput)};
  for (ir::Signature::Size size : from.sizes)
    to.sizes.push_back({size.constant, static_cast<int>(size.input),
                        static_cast<int>(size.axis)});
  for (int64_t input : from.inPlaceInputs)
    to.inPlaceInputs.push_back(static_cast<int>(input));
  return to;
}

runtime::Signature readSignature(Session &session, func::FuncOp function) {
  if (!function->hasAttr(ir::kSignatureAttrName)) {
    emitError(function.getLoc())
        << "this lowered IR has no hetero.signature; run "
           "hetero-import-linalg, hetero-fuse and "
           "hetero-infer-signature before the other passes";
    session.check(failure());
  }
  ir::Signature from = take(
      session,
      ir::Signature::fromAttribute(function->getAttr(ir::kSignatureAttrName),
                                   [&] { return function.emitOpError(); }),
      Error::Code::InvalidProgram);
  session.check(checkSignature(function, from));
  runtime::Signature to{.name = function.getName().str()};
  llvm::transform(from.inputs, std::back_inserter(to.inputs), toRuntime);
  llvm::transform(from.outputs, std::back_inserter(to.outputs), toRuntime);
  return to;
}

/// Launches check the dynamic sizes; this checks the static ones.
LogicalResult checkSizes(func::FuncOp function) {
  SmallVector<Value> values(function.getArguments());
  for (Operation &op : function.front())
    llvm::append_range(values, op.getResults());
  for (Value value : values)
    if (auto type = dyn_cast<ShapedType>(value.getType()))
      for (int64_t size : type.getShape())
        if (size > runtime::kMaxSize)
          return emitError(value.getLoc())
                 << type << " has a size of " << size << "; the limit is "
                 << runtime::kMaxSize;
  return success();
}

/// Kernels are named after their function, and drivers want C identifiers.
void simplifyName(func::FuncOp function) {
  constexpr size_t kMaxLength = 64;
  std::string name = function.getName().take_front(kMaxLength).str();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  function.setName(!name.empty() && llvm::isAlpha(name.front()) ? name
                                                                : "f" + name);
}

std::shared_ptr<Program::State>
runFrontend(std::function<OwningModule(Session &)> loadSource) {
  Session session;
  OwningModule module = loadSource(session);
  auto state = std::make_shared<Program::State>();
  state->isResumed = isPastFrontend(*module);
  state->isLowered = hasInternalForms(*module);
  if (!state->isResumed)
    runPasses(session, module, passes::buildFrontendPipeline);
  else if (auto target =
               (*module)->getAttrOfType<ir::TargetAttr>(ir::kTargetAttrName))
    state->statedTarget = target.getValue().name();
  func::FuncOp function = entryOf(*module);
  session.check(checkSizes(function));
  state->loadSource = std::move(loadSource);
  state->signature = readSignature(session, function);
  simplifyName(function);
  state->bytecode = toBytecode(session, *module);
  return state;
}

void lower(Session &session, OwningModule &module,
           const CompileOptions &options) {
  bool isUsual = options.pipeline.empty();
  if (!options.plugins.empty() || (isUsual && hasInternalForms(*module))) {
    runSteps(session, module, listSteps(*module, options), options.plugins);
    return;
  }
  auto build = [&](OpPassManager &manager) {
    if (isUsual)
      passes::buildLoweringPipeline(manager);
    else
      parsePipeline(options.pipeline, manager);
  };
  runPasses(session, module, build,
            options.reparse ? Scrutiny::ReparseEach
            : isUsual       ? Scrutiny::VerifyAtEnd
                            : Scrutiny::VerifyEach);
}

} // namespace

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
  if (!schedule.empty())
    setSchedules(entryOf(*module), parseSchedules(session, schedule));
  return module;
}

Program Program::parse(std::string_view source, const std::string &sourceName,
                       const std::string &entry) {
  return Program(runFrontend(
      [source = std::string(source), sourceName, entry](Session &session) {
        OwningModule module = readSource(session, source, sourceName);
        chooseEntry(*module, entry, sourceName);
        return module;
      }));
}

Program Program::describe(const Gemm &gemm) {
  std::vector<ElementType> inputTypes;
  std::shared_ptr<State> state = runFrontend([&](Session &session) {
    DescribedModule described = buildModule(session, gemm);
    inputTypes = std::move(described.inputTypes);
    return std::move(described.module);
  });
  state->loadSource = [gemm](Session &session) {
    return buildModule(session, gemm).module;
  };
  // The description states the signs that the signature could only infer.
  for (auto [input, type] : llvm::zip(state->signature.inputs, inputTypes))
    input.type = type;
  state->signature.outputs.front().type = gemm.result;
  return Program(std::move(state));
}

const runtime::Signature &Program::signature() const { return impl->signature; }

bool Program::isLowered() const { return impl->isLowered; }

const std::string &Program::statedTarget() const { return impl->statedTarget; }

runtime::Guard Program::defaultGuard() const {
  std::vector<Extents> inputSizes;
  for (const runtime::Parameter &input : signature().inputs) {
    std::vector<int64_t> sizes;
    sizes.reserve(input.sizes.size());
    for (runtime::Size size : input.sizes)
      sizes.push_back(size.input < 0 ? size.constant : kDefaultSize);
    inputSizes.emplace_back(sizes);
  }
  return runtime::denseGuard(signature(), inputSizes);
}

runtime::Variant Program::compile(const runtime::TargetInfo &target,
                                  const runtime::Guard &guard,
                                  const CompileOptions &options) const {
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  lower(session, module, options);
  runtime::Variant variant{.target = target.name, .guard = guard};
  session.check(readLaunches(entryOf(*module), variant));
  variant.images.push_back(
      take(session, emitImage(*module), Error::Code::Unsupported));
  return variant;
}

std::string Program::print(Stage stage, const runtime::TargetInfo &target,
                           const runtime::Guard &guard,
                           const CompileOptions &options) const {
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  if (stage != Stage::Hetero)
    lower(session, module, options);
  if (stage == Stage::Hetero || stage == Stage::Gpu)
    return toText(*module);
  return take(session,
              stage == Stage::Llvm ? emitLlvmText(*module)
                                   : emitSpirvText(*module),
              Error::Code::Unsupported);
}

std::vector<std::string>
Program::schedules(const runtime::TargetInfo &target,
                   const runtime::Guard &guard,
                   const CompileOptions &options) const {
  Session session;
  OwningModule module =
      specialize(session, *impl, target, guard, options.schedule);
  lower(session, module, {.pipeline = "hetero-select-schedule"});
  return printSchedules(*module);
}

std::string Program::schedule(const runtime::TargetInfo &target,
                              const runtime::Guard &guard,
                              const CompileOptions &options) const {
  return llvm::join(schedules(target, guard, options), kScheduleSeparator);
}

OwningModule loadUnfused(const Program &program, Session &session) {
  OwningModule module = program.state().loadSource(session);
  runPasses(session, module, [](OpPassManager &manager) {
    manager.addPass(passes::createImportLinalg());
    manager.addPass(passes::createInferSignature());
  });
  return module;
}

} // namespace hetero::codegen
