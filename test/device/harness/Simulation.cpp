#include "test/device/harness/Simulation.h"

#include "check/simulate/Simulate.h"

#include <algorithm>

namespace hetero::test {
namespace {

/// The simulator's tensors start at their first element, so only the guard
/// knows of an offset or a reversal. Those make it promise less, never more.
simulate::ArrayArgument toArgument(Operand operand,
                                   const runtime::ViewClass &view) {
  operand.view.offset = 0;
  operand.view.reversed = operand.view.guarded = false;
  GuardedTensor::Layout layout(operand);
  simulate::ArrayArgument argument = {{operand.type, {layout.chunkElements}}};
  std::ranges::copy(layout.image(operand, GuardedTensor::Contents::Values),
                    argument.array.data());
  for (int axis = 0; axis < std::ssize(operand.axes); ++axis) {
    int64_t size = operand.values.sizes()[operand.axes[axis]];
    argument.layout.sizes.push_back(size);
    // As the runtime does for an axis that has no stride to speak of.
    argument.layout.strides.push_back(
        size > 1 ? layout.hostStrides[operand.axes[axis]]
                 : axis == view.unitAxis);
  }
  return argument;
}

std::string faultsIn(const simulate::PassOutcome &outcome,
                     const TestProgram &program) {
  if (!outcome.fault.empty())
    return outcome.fault + "\n";
  std::string faults;
  for (std::size_t i = 0; i < program.results.size(); ++i) {
    const Operand &expected = program.results[i].operand;
    const std::byte *next = outcome.results[i].data();
    Array actual(expected.values.sizes(), [&](const Index &) {
      return decode(expected.type,
                    std::exchange(next, next + bytesOf(expected.type)));
    });
    faults += compare(actual, program.results[i]);
  }
  return faults;
}

} // namespace

TestProgram withPlainResults(TestProgram program) {
  for (Result &result : program.results) {
    result.operand.view = {.pitch = Pitch::Dense};
    result.inPlaceOf.reset();
  }
  return program;
}

std::string faultsInSimulation(const runtime::TargetInfo &target,
                               const TestProgram &program) {
  auto source = compiler::Program::parse(program.mlir);
  runtime::Guard guard = guardOf(program, source.signature());
  std::vector<simulate::ArrayArgument> arguments;
  arguments.reserve(program.inputs.size());
  for (const Operand &input : program.inputs)
    arguments.push_back(toArgument(input, guard.views[arguments.size()]));

  auto firstFault = [&](const compiler::Program &start,
                        const compiler::CompileOptions &options) {
    std::string faults;
    simulate::runEachPass(
        start, target, guard, options, arguments,
        [&](const simulate::PassOutcome &outcome) {
          if (faults.empty() && !(faults = faultsIn(outcome, program)).empty())
            faults = "after '" + outcome.pass + "': " + faults;
        });
    return faults;
  };

  compiler::CompileOptions options = {.schedule = program.options.schedule};
  auto kernels = compiler::Program::parse(
      source.print(compiler::Stage::Gpu, target, guard, options));
  // The back end must take them too.
  (void)kernels.compile(target, guard);
  // Running every stage takes many times as long, and only finds the culprit.
  std::string faults = firstFault(kernels, {});
  return faults.empty() ? "" : faults + firstFault(source, options);
}

} // namespace hetero::test
