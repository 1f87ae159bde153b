// Makes a `Program`: reads its source, and runs the front end, once.
//
// What a user wrote is read in a process of its own. This process sees only
// bytecode that the other has written, of IR that it has checked.

#include "compiler/builder/BuildModule.h"
#include "compiler/builder/ExpandGemm.h"
#include "compiler/isolate/Isolate.h"
#include "compiler/program/HoistConstants.h"
#include "compiler/program/LaunchRules.h"
#include "compiler/program/PoolConstants.h"
#include "compiler/program/ProgramState.h"
#include "compiler/program/Resume.h"
#include "compiler/program/RunPasses.h"
#include "compiler/source/CheckLimits.h"
#include "compiler/source/ElementTypes.h"
#include "compiler/source/Nesting.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/DeclaredType.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "passes/Pipelines.h"
#include "passes/frontend/Passes.h"
#include "passes/planning/FuseAttention.h"
#include "passes/raise/Passes.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

runtime::Parameter toRuntime(const ir::FunctionSignature::Parameter &from) {
  runtime::Parameter to{.type = toElementType(from.type),
                        .isScalar = from.isScalar,
                        .updatedInput = static_cast<int>(from.updatedInput)};
  for (ir::FunctionSignature::Size size : from.sizes)
    to.sizes.push_back(size.formula
                           ? toRuntimeSize(size.formula)
                           : runtime::Size{size.constant,
                                           static_cast<int>(size.input),
                                           static_cast<int>(size.axis)});
  for (int64_t input : from.inPlaceInputs)
    to.inPlaceInputs.push_back(static_cast<int>(input));
  return to;
}

/// Says which type callers pass, where MLIR's cannot.
void declareType(runtime::Parameter &parameter, ElementType type) {
  parameter.type = runtime::storedTypeOf(type);
  parameter.takesEitherSign = false;
  if (parameter.type != type)
    parameter.declaredType = static_cast<int>(type);
}

void readDeclaredTypes(func::FuncOp function, runtime::Signature &signature) {
  auto declare = [](runtime::Parameter &parameter, Attribute attribute) {
    using enum ElementType;
    if (!attribute)
      return;
    Type type = cast<TypeAttr>(attribute).getValue();
    declareType(parameter, type.isInteger(1)       ? Bool
                           : type.isInteger(8)     ? U8
                           : type.isInteger(16)    ? U16
                           : type.isInteger(32)    ? U32
                           : type.isInteger(64)    ? U64
                           : type.isInteger(4)     ? I4
                           : parameter.type == F32 ? C64
                                                   : C128);
  };
  for (auto [index, input] : llvm::enumerate(signature.inputs))
    declare(input, function.getArgAttr(index, ir::kDeclaredTypeAttrName));
  for (auto [index, output] : llvm::enumerate(signature.outputs))
    declare(output,
            output.updatedInput < 0
                ? function.getResultAttr(index, ir::kDeclaredTypeAttrName)
                : function.getArgAttr(output.updatedInput,
                                      ir::kDeclaredTypeAttrName));
}

runtime::Signature readSignature(Session &session, func::FuncOp function) {
  if (!function->hasAttr(ir::kSignatureAttrName)) {
    emitError(function.getLoc())
        << "this lowered IR has no hetero.signature; run "
           "hetero-import-linalg, hetero-fuse and "
           "hetero-infer-signature before the other passes";
    session.check(failure());
  }
  ir::FunctionSignature from =
      session.take(ir::FunctionSignature::fromAttribute(
                       function->getAttr(ir::kSignatureAttrName),
                       [&] { return function.emitOpError(); }),
                   Error::Code::InvalidProgram);
  session.check(checkSignature(function, from));
  runtime::Signature to{.name = function.getName().str()};
  llvm::transform(from.inputs, std::back_inserter(to.inputs), toRuntime);
  llvm::transform(from.outputs, std::back_inserter(to.outputs), toRuntime);
  session.check(addLaunchRules(function, to));
  readDeclaredTypes(function, to);
  return to;
}

/// Kernels are named after their function, and drivers want C identifiers.
void simplifyName(func::FuncOp function) {
  constexpr size_t kMaxLength = 64;
  std::string name = function.getName().take_front(kMaxLength).str();
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  function.setName(!name.empty() && llvm::isAlpha(name.front()) ? name
                                                                : "f" + name);
}

/// Only a program with loops pays for loading the dialects that raising needs.
void raiseLoops(Session &session, OwningModule &module) {
  if (passes::hasLoopNests(*module))
    runPasses(session, module, [](OpPassManager &manager) {
      manager.addPass(passes::createRaiseLoops());
    });
}

/// Takes `module` through the front end, if it still needs that, and checks it.
void prepare(Session &session, OwningModule &module, bool isResumed) {
  session.check(verifyStages(*module));
  if (!isResumed) {
    raiseLoops(session, module);
    runPasses(session, module, passes::buildFrontendPipeline);
  }
  session.check(checkLimits(entryOf(*module)));
}

std::shared_ptr<Program::State>
makeState(Session &session, ModuleOp prepared, bool isResumed,
          ArrayRef<std::string_view> hoisted = {}) {
  auto state = std::make_shared<Program::State>();
  state->isResumed = isResumed;
  state->isLowered = isResumed && hasInternalForms(prepared);
  if (auto target =
          prepared->getAttrOfType<ir::TargetAttr>(ir::kTargetAttrName);
      target && isResumed)
    state->statedTarget = target.getValue().name();
  func::FuncOp function = entryOf(prepared);
  if (!isResumed) {
    passes::protectScoreInputs(function);
    state->freeHeads = passes::findFreeHeads(function);
  }
  state->signature = readSignature(session, function);
  simplifyName(function);
  state->constants = session.take(poolConstants(prepared, hoisted),
                                  Error::Code::InvalidProgram);
  state->bytecode = toBytecode(session, prepared);
  return state;
}

std::shared_ptr<Program::State> buildState(const ProgramBuilder &builder,
                                           AssertSizes assertSizes) {
  Session session;
  OwningModule module = buildModule(session, builder, assertSizes);
  prepare(session, module, /*isResumed=*/false);
  std::shared_ptr<Program::State> state =
      makeState(session, *module, /*isResumed=*/false);
  state->loadSource = [builder, assertSizes](Session &other) {
    return buildModule(other, builder, assertSizes);
  };
  runtime::Signature &signature = state->signature;
  for (auto [input, value] : llvm::zip(signature.inputs, builder.inputs()))
    declareType(input, value.type());
  for (auto [output, value] : llvm::zip(signature.outputs, builder.outputs()))
    declareType(output, value.type());
  return state;
}

/// From the source, its name and the entry, makes two modules in bytecode: as
/// written, and after the front end. The second is empty if it was past that.
/// The records of the hoisted constants follow.
std::vector<std::string> readJob(ArrayRef<StringRef> arguments) {
  StringRef name = arguments[1];
  std::vector<std::string> modules(2);
  {
    Session session;
    OwningModule module = readSource(session, arguments[0], name);
    chooseEntry(*module, arguments[2], name);
    for (std::string &record :
         session.take(hoistConstants(*module, arguments[0]),
                      Error::Code::InvalidProgram))
      modules.push_back(std::move(record));
    modules[0] = toBytecode(session, *module);
  }
  {
    Session session;
    OwningModule module = readBack(session, modules[0]);
    bool isResumed = isPastFrontend(*module);
    prepare(session, module, isResumed);
    if (!isResumed)
      modules[1] = toBytecode(session, *module);
    else
      makeState(session, *module, isResumed,
                std::vector<std::string_view>(modules.size() - 2));
  }
  return modules;
}

std::vector<std::string> parseJob(ArrayRef<StringRef> arguments) {
  Session session;
  parseSource(session, arguments.front(), "");
  return {};
}

bool crashesParser(StringRef text) {
  try {
    return runIsolated(parseJob, text, /*seconds=*/1).ending == Ending::Crashed;
  } catch (const Error &) {
    return false;
  }
}

/// The parser works through the text in order, so the shortest start of it that
/// crashes ends in the culprit. Gives that line's number, or 0.
size_t findCrashingLine(StringRef source) {
  constexpr size_t kMaxSearchedBytes = 1 << 20;
  if (source.size() > kMaxSearchedBytes || isBytecode(source) ||
      !crashesParser(source))
    return 0;
  SmallVector<StringRef> lines;
  source.split(lines, '\n');
  const StringRef *last = llvm::partition_point(lines, [&](StringRef line) {
    return !crashesParser(source.take_front(line.end() - source.begin()));
  });
  return last - lines.begin() + 1;
}

std::string explain(Ending ending, StringRef source, const std::string &name) {
  if (ending == Ending::OutOfStack)
    return nestsTooDeeply(name);
  if (size_t line = ending == Ending::Crashed ? findCrashingLine(source) : 0)
    return llvm::formatv("{0}:{1}: error: MLIR's parser crashed on what ends "
                         "in this line; check its types and attributes",
                         name, line);
  return name + ": error: reading it " +
         describeEnding(ending, ir::kMaxReadSeconds) +
         (isBytecode(source) ? "; the bytecode may be damaged" : "");
}

} // namespace

Program Program::parse(std::string_view source, const std::string &sourceName,
                       const std::string &entry) {
  bool isText = !isBytecode(source);
  if (int64_t limit = isText ? ir::kMaxTextBytes : ir::kMaxSourceBytes;
      std::ssize(source) > limit)
    throw Error(
        Error::Code::InvalidProgram,
        llvm::formatv("{0} has {1} bytes; the limit is {2}{3}", sourceName,
                      source.size(), limit,
                      isText ? " for text, and higher for bytecode" : ""));
  JobOutcome outcome =
      runIsolated(readJob, {source, sourceName, entry}, ir::kMaxReadSeconds);
  if (outcome.ending != Ending::Returned)
    throw Error(Error::Code::InvalidProgram,
                explain(outcome.ending, source, sourceName));
  std::string &written = outcome.results.at(0);
  const std::string &prepared = outcome.results.at(1);

  Session session;
  bool isResumed = prepared.empty();
  OwningModule module = readBack(session, isResumed ? written : prepared);
  std::shared_ptr<State> state =
      makeState(session, *module, isResumed,
                readHoisted(ArrayRef(outcome.results).drop_front(2), source));
  state->loadSource = [written = std::move(written)](Session &other) {
    return readBack(other, written);
  };
  return Program(std::move(state));
}

Program Program::build(const ProgramBuilder &builder) {
  return Program(buildState(builder, AssertSizes::Yes));
}

Program Program::describe(const Gemm &gemm, int64_t leastK) {
  ExpandedGemm expanded = expandGemm(gemm, leastK);
  std::shared_ptr<State> state = buildState(expanded.program, AssertSizes::No);
  if (gemm.k == Gemm::kDynamic && expanded.maxK < runtime::kMaxSize)
    state->wider = std::make_shared<State::Wider>(expanded.maxK, gemm);
  return Program(std::move(state));
}

Program Program::ofSignature(runtime::Signature signature) {
  auto state = std::make_shared<State>();
  state->signature = std::move(signature);
  return Program(std::move(state));
}

const Program *Program::widerFor(const runtime::Guard &guard) const {
  State::Wider *wider = impl->wider.get();
  auto isLonger = [&](const runtime::SizeRange &range) {
    bool isK = range.input == 0 && range.axis == wider->gemm.rankA - 1;
    return isK && range.max > wider->afterK;
  };
  if (!wider || llvm::none_of(guard.ranges, isLonger))
    return nullptr;
  std::call_once(wider->once, [&] {
    wider->program = describe(wider->gemm, wider->afterK + 1);
  });
  return &*wider->program; // NOLINT(bugprone-unchecked-optional-access)
}

OwningModule loadUnfused(const Program &program, Session &session) {
  OwningModule module = program.state().loadSource(session);
  if (!program.state().isResumed)
    raiseLoops(session, module);
  runPasses(session, module, [](OpPassManager &manager) {
    manager.addPass(passes::createImportLinalg());
    manager.addPass(passes::createInferSignature());
  });
  embedConstants(*module, program.state().constants);
  return module;
}

} // namespace hetero::compiler
