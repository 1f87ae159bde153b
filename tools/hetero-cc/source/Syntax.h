// A marked statement as a small tree that owes nothing to Clang. Calls are
// inlined, and types are gone: an lvalue is its address, and a subscript or a
// member is arithmetic on bytes.

#ifndef HETERO_TOOLS_HETERO_CC_SOURCE_SYNTAX_H
#define HETERO_TOOLS_HETERO_CC_SOURCE_SYNTAX_H

#include "bindings/loops/Plan.h"

#include <set>
#include <stdexcept>
#include <string_view>

namespace hetero::cc {

using loops::CType;
using loops::kBool;
using loops::kLong;
using loops::Op;

/// Thrown with the reason why a nest stays as it is.
struct Kept : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct MathFunction {
  std::string_view name, op;
  /// Whether every library gives the same result.
  bool isExact;
};
/// A function's `float` form has the same name with an `f` at its end.
inline constexpr auto kMathFunctions = std::to_array<MathFunction>({
    {"-", "arith.negf", true},           {"fabs", "math.absf", true},
    {"sqrt", "math.sqrt", true},         {"fmin", "arith.minnumf", true},
    {"fmax", "arith.maxnumf", true},     {"fma", "math.fma", true},
    {"floor", "math.floor", true},       {"ceil", "math.ceil", true},
    {"trunc", "math.trunc", true},       {"round", "math.round", true},
    {"copysign", "math.copysign", true}, {"exp", "math.exp", false},
    {"exp2", "math.exp2", false},        {"log", "math.log", false},
    {"log1p", "math.log1p", false},      {"pow", "math.powf", false},
    {"tanh", "math.tanh", false},        {"erf", "math.erf", false},
    {"sin", "math.sin", false},          {"cos", "math.cos", false},
});

/// The entry of that table for a float's unary minus.
inline constexpr int kNegation = 0;

struct SyntaxNode {
  enum class Kind : std::uint8_t {
    Operation, ///< `op` on the children. A `Select` runs only one of its arms.
    Sequence,  ///< Has the value of its last child.
    Declare,   ///< Starts variable `value` anew, with its child's value if any.
    Assign,    ///< Address, value.
    For,       ///< Start, condition, increment, body.
    Require,   ///< The program would stop or throw unless its child holds.
  };
  Kind kind = Kind::Sequence;
  Op op = Op::Constant;
  CType type;
  std::int64_t value = 0;
  std::vector<SyntaxNode> children;
  /// In the preprocessed text. In an inlined function, it is that of the call.
  std::size_t offset = 0;
  /// For a load or an assignment: the array, as messages name it.
  std::string name;
};

/// A scalar that `Op::Slot` refers to.
struct SlotVariable {
  std::string name;
  CType type;
  /// For one from outside the nest: C that gives its value just before it.
  std::string expression;
  /// Whether the program may read what the nest leaves in it.
  bool isLive = false;
  /// For a scalar of an object that the nest makes: the object's first
  /// variable, and the bytes from that to this one.
  int object = -1;
  std::int64_t offset = 0;
};

struct Syntax {
  SyntaxNode body;
  std::vector<SlotVariable> variables;
  /// The arrays, objects, references and members that the nest names.
  std::set<std::string> objectNames;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_SOURCE_SYNTAX_H
