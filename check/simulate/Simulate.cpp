#include "check/simulate/Simulate.h"

#include "check/reference/Intervals.h"
#include "check/simulate/Code.h"
#include "compiler/program/PoolConstants.h"
#include "compiler/program/ProgramState.h"
#include "compiler/program/RunPasses.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/MatrixInstruction.h"
#include "runtime/artifact/SizeChecks.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

using reference::Array;

/// Beyond this a run would take many minutes.
constexpr int64_t kMaxElements = int64_t{1} << 23;

void checkSize(ArrayRef<ArrayArgument> arguments, StringRef advice) {
  int64_t elements = 0;
  for (const ArrayArgument &argument : arguments)
    elements += argument.array.count();
  if (elements > kMaxElements)
    throw Error(Error::Code::Unsupported,
                llvm::formatv("the arguments have {0} elements, and the "
                              "simulator's limit is {1}; {2}",
                              elements, kMaxElements, advice));
}

Word load(Machine &machine, const ArrayArgument &argument, Type type) {
  NumberFormat format = NumberFormat::of(type);
  const Array &array = argument.array;
  if (!isa<TensorType>(type))
    return format.load(array.data());
  machine.tensors.push_back({format,
                             Indices(ArrayRef(argument.layout.sizes)),
                             Indices(ArrayRef(argument.layout.strides)),
                             {array.data(), array.data() + array.bytes()}});
  return machine.tensors.size() - 1;
}

std::vector<Array> run(ModuleOp module, const runtime::Signature &signature,
                       ArrayRef<ArrayArgument> arguments) {
  func::FuncOp function = compiler::entryOf(module);
  if (function.getNumArguments() != arguments.size() ||
      function.getNumResults() != signature.outputs.size())
    fail(function, "no longer has the program's arguments and results");

  Machine machine;
  SmallVector<Word> words;
  for (auto [argument, type] :
       llvm::zip(arguments, function.getArgumentTypes()))
    words.push_back(load(machine, argument, type));
  Code code = Translator::translate(function);
  KernelRun{machine, code}.run(words);

  std::vector<Array> results;
  size_t next = machine.tensors.size() - signature.outputs.size();
  for (const runtime::Parameter &output : signature.outputs) {
    reference::Sizes sizes;
    for (const runtime::Size &size : output.sizes)
      sizes.push_back(
          runtime::evaluateExtent(size, [&](const runtime::SizeOperand &free) {
            return arguments[free.input].layout.sizes[free.axis];
          }));
    const GlobalTensor &tensor = machine.tensors[next++];
    Array &result = results.emplace_back(output.type, sizes);
    if (!llvm::equal(sizes, tensor.sizes) ||
        result.bytes() != tensor.bytes.size())
      fail(function, llvm::formatv("gives a result {0} that is not what "
                                   "hetero.signature says",
                                   results.size() - 1));
    llvm::copy(tensor.bytes, result.data());
  }
  return results;
}

/// How far a device may stray from the simulator.
struct Leeway {
  double real = 0;       ///< Times the root mean square of the result.
  bool hasCasts = false; ///< Of floats to integers, which may then be 1 off.
};

Leeway leewayOf(ModuleOp module) {
  constexpr double kForF64 = 0x1p-40, kForF32 = 0x1p-14, kForNarrow = 0x1p-6;
  Leeway leeway;
  auto allow = [&](double share) {
    leeway.real = std::max(leeway.real, share);
  };
  module.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type)))
        allow(real.isF64() ? kForF64 : real.isF32() ? kForF32 : kForNarrow);
    auto schedule = op->getAttrOfType<ir::ScheduleAttr>("schedule");
    if (isa<tile::MmaSyncOp, tile::WgmmaOp>(op) ||
        (schedule && schedule.getValue().mma().usesTensorCores))
      allow(kForNarrow);
    if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
      leeway.hasCasts = true;
  });
  return leeway;
}

template <typename T>
reference::Bounds boundsLike(const Array &result, const std::vector<T> &low,
                             const std::vector<T> &high) {
  reference::Bounds bounds = {{result.type(), result.sizes()},
                              {result.type(), result.sizes()}};
  bounds.low.store(0, low);
  bounds.high.store(0, high);
  return bounds;
}

reference::Bounds widenReals(const Array &result, double share) {
  std::vector<double> low(result.count());
  result.load(0, low);
  std::vector<double> high = low;
  double squares = 0;
  for (double value : low)
    squares += std::isfinite(value) ? value * value : 0;
  double scale = std::sqrt(squares / static_cast<double>(low.size()));
  for (auto [least, most] : llvm::zip(low, high)) {
    if (!std::isfinite(least))
      continue;
    double room = share * scale +
                  2 * reference::roundoffOf(result.type()) * std::abs(least);
    least -= room;
    most += room;
  }
  return boundsLike(result, low, high);
}

/// By one each way, as far as that does not wrap.
reference::Bounds widenIntegers(const Array &result) {
  std::vector<int64_t> low(result.count());
  result.load(0, low);
  std::vector<int64_t> high = low;
  reference::Integer range = reference::anyInteger(
      static_cast<int>(8 * runtime::bytesOf(result.type())));
  bool isUnsigned = result.type() == ElementType::U8;
  for (auto [least, most] : llvm::zip(low, high)) {
    if (isUnsigned && (least == range.low || least == range.high)) {
      // Bounds are signed, so only the widest hold both 127 and 128.
      least = range.low;
      most = range.high;
      continue;
    }
    least -= least != (isUnsigned ? 0 : range.low);
    most += most != (isUnsigned ? -1 : range.high);
  }
  return boundsLike(result, low, high);
}

reference::Bounds widen(const Array &result, Leeway leeway) {
  if (runtime::isFloat(result.type()))
    return widenReals(result, leeway.real);
  return leeway.hasCasts ? widenIntegers(result)
                         : reference::Bounds{result, result};
}

} // namespace

void runEachPass(const compiler::Program &program,
                 const runtime::TargetInfo &target, const runtime::Guard &guard,
                 const compiler::CompileOptions &options,
                 const std::vector<ArrayArgument> &arguments,
                 const std::function<void(const PassOutcome &)> &visit) {
  checkSize(arguments, "try smaller sizes");
  compiler::Session session;
  compiler::OwningModule module = compiler::specialize(
      session, program.state(), target, guard, options.schedule);
  compiler::embedConstants(*module, program.state().constants);
  std::vector<std::string> steps = compiler::listSteps(*module, options);

  PassOutcome outcome;
  std::string text;
  auto report = [&](StringRef step) {
    std::string before = std::exchange(text, compiler::toText(*module));
    outcome.pass = step.split('{').first.str();
    outcome.isUnchanged = text == before;
    try {
      if (!outcome.isUnchanged)
        outcome.results = run(*module, program.signature(), arguments);
    } catch (const Error &error) {
      outcome.fault = error.what();
    }
    visit(outcome);
    return outcome.fault.empty();
  };
  if (!report(""))
    return;
  for (const std::string &step : steps) {
    compiler::runSteps(session, module, step, options);
    if (!report(step))
      return;
  }
}

std::vector<reference::Bounds>
boundBySimulation(const compiler::Program &program,
                  const std::vector<ArrayArgument> &arguments) {
  checkSize(arguments, "to check lowered IR without it, give the original "
                       "program as --reference");
  compiler::Session session;
  compiler::OwningModule module =
      compiler::readBack(session, program.state().bytecode);
  compiler::embedConstants(*module, program.state().constants);
  Leeway leeway = leewayOf(*module);
  std::vector<reference::Bounds> bounds;
  for (const Array &result : run(*module, program.signature(), arguments))
    bounds.push_back(widen(result, leeway));
  return bounds;
}

} // namespace hetero::simulate
