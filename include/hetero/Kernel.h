// A compiled program, and the arguments that it takes.

#ifndef HETERO_KERNEL_H
#define HETERO_KERNEL_H

#include "hetero/List.h"
#include "hetero/Tensor.h"

#include <variant>

namespace hetero {

namespace runtime {
class KernelState;
} // namespace runtime

/// A tensor or a number. A number is rounded to a floating-point parameter's
/// type; an integer parameter must be able to hold it exactly.
class Input {
public:
  Input(Tensor tensor) : value(std::move(tensor)) {}
  template <std::floating_point T>
  Input(T number) : value(static_cast<double>(number)) {}
  template <std::integral T>
  Input(T number) : value(static_cast<std::int64_t>(number)) {}

private:
  friend runtime::Handles;
  std::variant<Tensor, double, std::int64_t> value;
};

/// An input or an output of a kernel, as its program declares it.
struct ParameterInfo {
  ElementType type = ElementType::F32;
  bool isScalar = false;
  /// One for each axis; -1 where the size comes with a launch.
  Extents sizes;
  /// For an output of a function on memrefs: the input that it updates.
  int updatedInput = -1;
};

/// A program for one device. It serves all sizes and views that its signature
/// allows, and compiles a variant for each class of them on first use.
class HETERO_API Kernel {
public:
  [[nodiscard]] Device device() const;

  /// The name of the program's function.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::vector<ParameterInfo> inputs() const;
  [[nodiscard]] std::vector<ParameterInfo> outputs() const;

  /// The sizes that an output must have in a launch with these inputs.
  [[nodiscard]] Extents outputSizes(std::size_t output,
                                    List<Input> inputs) const;
  /// The same for any inputs, as a formula in postfix order for each axis. In
  /// `0.1 4 *`, the word `0.1` is the size of input 0 along its axis 1.
  [[nodiscard]] std::vector<std::string>
  outputSizeFormulas(std::size_t output) const;

  /// Checks the arguments and compiles their variant, ahead of a launch.
  void prepare(List<Input> inputs, List<Tensor> outputs) const;

  /// The scratch memory that a launch with these arguments would like to have.
  [[nodiscard]] std::size_t workspaceBytes(List<Input> inputs,
                                           List<Tensor> outputs) const;

  /// The schedules that a launch with these arguments runs, in the form of
  /// `JitOptions::schedule`. Empty for an artifact, which does not hold them.
  [[nodiscard]] std::string schedule(List<Input> inputs,
                                     List<Tensor> outputs) const;
  /// The same for dense, row-major arguments. All sizes must be static.
  [[nodiscard]] std::string schedule() const;

private:
  friend runtime::Handles;
  explicit Kernel(std::shared_ptr<runtime::KernelState> impl)
      : impl(std::move(impl)) {}
  std::shared_ptr<runtime::KernelState> impl;
};

} // namespace hetero

#endif // HETERO_KERNEL_H
