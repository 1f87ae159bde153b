// Runs a program on a device, and checks every byte that it could reach.

#ifndef HETERO_TEST_DEVICE_HARNESS_TRIAL_H
#define HETERO_TEST_DEVICE_HARNESS_TRIAL_H

#include "hetero/Jit.h"
#include "runtime/artifact/Artifact.h"
#include "test/device/harness/GuardedTensor.h"

#include <optional>

namespace hetero::test {

/// An element is right if it is the rounding of some number within `bound` of
/// its value in `operand`.
struct Result {
  Operand operand;
  Array bound = Array();
  /// The input whose memory receives the result, if it has none of its own.
  std::optional<std::size_t> inPlaceOf;
};

enum class Workspace : std::uint8_t {
  Poisoned, ///< The caller's: as large as asked for, all NaN, with guard bands.
  Queue,
  None,
};

/// A program with its arguments and its right results.
struct TestProgram {
  std::string mlir;
  std::vector<Operand> inputs;
  std::vector<Result> results;
  JitOptions options;
  Workspace workspace = Workspace::Poisoned;
};

/// The text, the views and the schedule.
std::string describe(const TestProgram &program);

/// The class of the program's arguments, which is the same on every device.
runtime::Guard guardOf(const TestProgram &program,
                       const runtime::Signature &signature);

/// As `jit`, but with nothing from disk. The same text and options give the
/// same kernel again.
Kernel kernelFor(const Device &device, const TestProgram &program);

/// Says what is wrong with `actual`, or nothing.
std::string compare(const Array &actual, const Result &result);

/// A program's arguments on a device, with poison where the results go.
class Trial {
public:
  Trial(const Queue &queue, TestProgram program);

  Event launch(const Kernel &kernel) { return launch(kernel, queue); }
  Event launch(const Kernel &kernel, const Queue &on);

  /// Says what is wrong with the results, the inputs or the memory around them.
  [[nodiscard]] std::string faults() const;
  [[nodiscard]] Array result(std::size_t index = 0) const;

private:
  friend runtime::Guard guardOf(const TestProgram &,
                                const runtime::Signature &);
  [[nodiscard]] std::optional<Buffer> makeWorkspace(const Kernel &kernel);

  Queue queue;
  TestProgram program;
  std::vector<std::optional<GuardedTensor>> inputs; ///< Empty for a number.
  std::vector<GuardedTensor> results;
  std::vector<Input> inputArguments;
  std::vector<Tensor> resultArguments;
  std::optional<Buffer> guardedWorkspace;
};

/// Compiles and launches `program`, and gives the trial's faults.
std::string faultsOf(const Device &device, TestProgram program);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_TRIAL_H
