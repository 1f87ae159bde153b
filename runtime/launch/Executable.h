// A variant that is loaded on a device.

#ifndef HETERO_RUNTIME_LAUNCH_EXECUTABLE_H
#define HETERO_RUNTIME_LAUNCH_EXECUTABLE_H

#include "runtime/artifact/SizeChecks.h"
#include "runtime/memory/Allocation.h"
#include "runtime/queue/Runnable.h"

namespace hetero::runtime {

/// As in `Choice`.
using Slices = std::span<const std::int64_t>;

/// Finds the operands of formulas in `bindings`, which must outlive the result.
inline OperandLookup sizesIn(std::span<const Binding> bindings) {
  return [first = bindings.data()](const SizeOperand &size) {
    const Binding &input = first[size.input];
    return size.axis < 0 ? static_cast<std::int64_t>(input.scalar)
                         : input.layout.sizes[size.axis];
  };
}

inline std::int64_t resolve(const Size &size, std::span<const Binding> bindings,
                            Slices slices = {}) {
  if (size.input >= 0)
    return bindings[size.input].layout.sizes[size.axis];
  if (!size.formula.empty())
    return evaluateExtent(size, sizesIn(bindings));
  if (size.slices >= 0 && size.slices < std::ssize(slices))
    return std::min(slices[size.slices], size.constant);
  return size.constant;
}

class Executable : public Runnable {
public:
  Executable(const std::shared_ptr<Backend> &backend,
             const Signature &signature, Variant variant);
  /// Waits for the tasks that run it.
  ~Executable() override;

  /// Given the bindings of the arguments, adds those of constants, temporaries
  /// and views, and sizes the grids. Returns the bytes of workspace needed.
  std::size_t plan(Dispatch &dispatch, Slices slices) const;
  /// Moves the planned temporaries into a workspace.
  void bindWorkspace(Dispatch &dispatch, const Memory &memory,
                     std::size_t start) const;
  /// Moves the temporary that `assertion` reads into a memory of its own.
  void bindVerdict(Dispatch &dispatch, const ElementAssertion &assertion,
                   const Memory &memory) const {
    Binding &binding =
        dispatch.bindings[firstTemporary() + assertion.temporary];
    binding.handle = memory.handle;
    binding.offset = 0;
  }
  /// Moves the planned views to their buffers, once those have their places.
  void bindViews(Dispatch &dispatch) const;

  void run(Stream &stream, const Dispatch &dispatch) const override;

  /// Whether the argument is an input that an output overwrites unread.
  [[nodiscard]] bool ignores(std::size_t argument) const {
    return isIgnored[argument];
  }

  /// Each task that runs the code logs a read of `code()`.
  AccessLog &uses() { return log; }
  static const Region &code();

  const Variant variant;
  /// Its plans depend on integer arguments, so no launch can reuse another's.
  const bool plansReadScalars;

private:
  [[nodiscard]] std::size_t firstTemporary() const {
    return arguments + variant.constants.size();
  }
  [[nodiscard]] std::size_t firstView() const {
    return firstTemporary() + variant.temporaries.size();
  }
  void bind(const Constant &constant);
  std::size_t planTemporaries(std::span<Binding> bindings, Slices slices) const;
  [[nodiscard]] std::int64_t countBlocks(std::size_t launch,
                                         std::span<const Binding> bindings,
                                         Slices slices) const;

  Backend &backend;
  std::size_t arguments;
  std::vector<bool> isIgnored;
  std::vector<std::unique_ptr<Module>> modules;
  std::vector<std::unique_ptr<Function>> functions;
  std::vector<std::unique_ptr<Memory>> constantMemory;
  std::vector<Binding> constants;
  std::vector<std::vector<std::size_t>> slots; ///< The temporaries in each.
  AccessLog log;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_LAUNCH_EXECUTABLE_H
