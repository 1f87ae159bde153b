// A program together with the sizes and layouts that it is to run on.

#ifndef HETERO_EXPLORE_WORKLOAD_WORKLOAD_H
#define HETERO_EXPLORE_WORKLOAD_WORKLOAD_H

#include "check/Reference.h"
#include "explore/workload/GemmProblem.h"

#include <map>

namespace hetero::explore {

/// A dense row-major array that holds an argument or a result.
struct HETERO_API ArrayShape {
  ElementType type = ElementType::F32;
  reference::Sizes sizes;
  /// The program sees it with its last two axes swapped.
  bool isTransposed = false;
  /// The program sees it in some other way.
  std::optional<reference::ArrayLayout> view = {};

  /// What the program sees.
  [[nodiscard]] reference::ArrayLayout layout() const;
};

struct HETERO_API Workload {
  compiler::Program program;
  std::vector<ArrayShape> inputs;
  std::vector<ArrayShape> outputs;
  /// By their place among `inputs`.
  std::map<std::size_t, reference::Array> givenInputs = {};
  /// What `program` was lowered from, if that is known.
  std::optional<compiler::Program> original = {};
  std::optional<GemmProblem> gemm = {}; ///< If the program is that and no more.

  /// The program that says what the results must be.
  [[nodiscard]] const compiler::Program &source() const {
    return original ? *original : program;
  }
  /// The class of these arguments, for compiling with no device.
  [[nodiscard]] runtime::Guard guard() const;
  /// The given inputs, and seeded random ones for the rest.
  [[nodiscard]] std::vector<reference::Array> makeInputs() const;
  /// A GPU computes the large products for it.
  [[nodiscard]] reference::Reference
  makeReference(const std::optional<Device> &device) const;
  /// Enough copies of the operands that a GPU's L2 has forgotten each by the
  /// time it comes again.
  [[nodiscard]] int countSets(const Device &device) const;
};

/// The sizes that a program learns only when it is launched.
enum class DynamicSizes : std::uint8_t { None, Rows, All };

HETERO_API Workload makeWorkload(const GemmProblem &problem,
                                 DynamicSizes dynamic = DynamicSizes::None);

/// The schedules that a kernel made with `settings` has on `device`, tuning
/// records included.
HETERO_API std::vector<std::string>
schedulesOn(const Device &device, const Workload &workload,
            const runtime::Guard &guard,
            const compiler::CompileOptions &settings);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_WORKLOAD_H
