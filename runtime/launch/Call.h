// The arguments of one launch, checked against the signature.

#ifndef HETERO_RUNTIME_LAUNCH_CALL_H
#define HETERO_RUNTIME_LAUNCH_CALL_H

#include "hetero/Kernel.h"
#include "runtime/launch/LaunchCache.h"
#include "runtime/memory/Storage.h"

#include <forward_list>

namespace hetero::runtime {

/// Its state is handed from each call to the next on the same thread.
class Call : public Resource {
public:
  /// Throws unless the arguments suit the signature and the device.
  Call(const Signature &signature, const Backend &device, List<Input> inputs,
       List<Tensor> outputs);
  /// Checks only counts, types and ranks, and leaves the next three to the
  /// caller, who may know their outcome.
  struct Unchecked {};
  Call(const Signature &signature, const Backend &device, List<Input> inputs,
       List<Tensor> outputs, Unchecked);
  void checkShapes() const;
  void checkOutputs() const;
  /// Fills in the guard, and normalises the strides of axes of size 1.
  void classify();

  ~Call() override;

  [[nodiscard]] AccessMode accessOf(std::size_t argument) const {
    return argument < signature.inputs.size() ? AccessMode::Read
                                              : AccessMode::Write;
  }
  /// Like `input 1 of gemm`.
  [[nodiscard]] std::string describe(std::size_t argument) const;
  /// Every output is empty.
  [[nodiscard]] bool hasNothingToDo() const;

  struct State {
    /// One for each input and then each output; null for a scalar.
    std::vector<const View *> views;
    /// The real views that stand in `views` for complex ones.
    std::forward_list<View> realViews;
    std::vector<Placement> placements;
    Dispatch dispatch;
    Guard guard;
    std::vector<std::int64_t> slices; ///< As in `Choice`.

    /// For `Queue::launch`.
    LaunchCache plans;
    PreparedLaunch newPlan;
    std::vector<Binding> unclassified;
  };

private:
  std::unique_ptr<State> ownedState;

public:
  State &state;

private:
  void collect(List<Input> inputs, List<Tensor> outputs);
  void addTensor(const View &view);
  void addStored(const View &view);
  void addScalar(const Input &input);
  void checkShape(std::size_t argument) const;
  void checkOutput(std::size_t argument) const;
  [[nodiscard]] const Parameter &parameterOf(std::size_t argument) const;
  [[noreturn]] void refuseMismatch(std::size_t argument, std::string_view given,
                                   std::string_view detail = "") const;

  const Signature &signature;
  const Backend &device;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_CALL_H
