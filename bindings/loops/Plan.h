// What hetero-cc tells libhetero_loops about one loop nest: the kernel's MLIR,
// and how to find its arguments in the program's memory.

#ifndef HETERO_BINDINGS_LOOPS_PLAN_H
#define HETERO_BINDINGS_LOOPS_PLAN_H

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hetero::loops {

inline constexpr int kMaxLoops = 64;

/// An arithmetic type of C. A pointer counts as a signed 64-bit integer.
struct CType {
  enum class Kind : std::uint8_t { Signed, Unsigned, Float };
  Kind kind = Kind::Signed;
  int bits = 64;

  [[nodiscard]] bool isFloat() const { return kind == Kind::Float; }
  [[nodiscard]] bool isUnsigned() const { return kind == Kind::Unsigned; }
  [[nodiscard]] int bytes() const { return (bits + 7) / 8; }
  auto operator<=>(const CType &) const = default;
};
inline constexpr CType kLong;
inline constexpr CType kBool{CType::Kind::Unsigned, 1};

enum class Op : std::uint8_t {
  Constant, ///< `value`, which for a float has the bits of a double.
  Root,     ///< Number `value` of the values that the program passes.
  Counter,  ///< The counter of loop `value`.
  Load,
  Cast,
  Index, ///< A cast of a counter to the type of its variable, which it fits.
  Copy,  ///< The address of an object that stands for a copy of itself.
  Select,
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  Min,
  Max,
  Less,
  LessEqual,
  Equal,
  NotEqual,
  // The rest never reach a plan.
  Function,  ///< Entry `value` of hetero-cc's table of math functions.
  Slot,      ///< The address of scalar variable `value`.
  Carried,   ///< Loop-carried value `value`, at the start of an iteration.
  Final,     ///< The same, after its loop.
  Undefined, ///< What variable `value` holds where that is unknown.
};

/// An index into a table of terms. Operands come from the same table.
using TermId = int;

/// One operation of an expression, with C's meaning, except that signed
/// integers wrap.
struct Term {
  Op op = Op::Constant;
  CType type;
  std::int64_t value = 0;
  std::array<TermId, 3> operands = {-1, -1, -1};
  auto operator<=>(const Term &) const = default;
};

/// Holds every value that a loop's counter takes. `end` is exclusive.
struct LoopRange {
  TermId origin, end, step;
};

/// `term >= 0`, where the term grows by `slope` with the line's counter.
struct Constraint {
  TermId term;
  std::int64_t slope;
};

/// A set of points in the box that the ranges of some loops span.
struct Footprint {
  std::vector<int> loops;
  /// Whether the term in question is linear in the last of the loops. The
  /// points of a line along that loop then follow from those at its ends.
  bool hasLine = false;
  /// A point belongs to the set if it meets all constraints of some piece.
  std::vector<std::vector<Constraint>> pieces;
};

/// Something that the translation has assumed.
struct Requirement {
  TermId condition;
  Footprint where;
  std::string failure;
};

/// A kernel argument with one axis for each loop that its address depends on.
/// With no axis it is passed as a number, unless it is written.
struct ArrayView {
  TermId address;
  CType type;
  Footprint where;
  bool isWritten = false;
  /// Whether the nest's results may depend on what it held at the start.
  bool needsOldValues = true;
  /// Whether it is the variable of a `reduction` clause.
  bool isVariable = false;
};

/// Whose data clauses may have given the nest's arrays copies on a device.
enum class DeviceRuntime : std::uint8_t { None, OpenAcc, OpenMp };

struct Plan {
  std::string place; ///< FILE:LINE
  DeviceRuntime deviceRuntime = DeviceRuntime::None;
  std::vector<Term> terms;
  std::vector<LoopRange> loops;
  /// Lists of loops whose trip counts multiply to the work of a statement.
  std::vector<std::vector<int>> workLoops;
  std::vector<Requirement> requirements;
  /// The kernel takes the views, and then the scalars.
  std::vector<ArrayView> views;
  std::vector<TermId> scalars;
  std::string program;
};

std::string encode(const Plan &plan);
/// Gives nothing for the text of another version of the format.
std::optional<Plan> decode(const char *text);

/// The number that `bits` is in an integer type.
inline std::int64_t wrap(CType type, std::uint64_t bits) {
  int unused = 64 - type.bits;
  bits <<= unused;
  return type.isUnsigned() ? static_cast<std::int64_t>(bits >> unused)
                           : static_cast<std::int64_t>(bits) >> unused;
}

/// Applies an op from `Add` to `NotEqual` to two integers of one type. Gives
/// nothing where C leaves the result undefined, overflow apart.
std::optional<std::int64_t> apply(Op op, CType type, std::int64_t left,
                                  std::int64_t right);

} // namespace hetero::loops

#endif // HETERO_BINDINGS_LOOPS_PLAN_H
