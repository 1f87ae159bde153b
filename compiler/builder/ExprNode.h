// What an `Expr` is made of.
//
// A node gets its type and shape when it is made, which is where mistakes are
// refused. Only the parts of a GEMM's epilogue have neither. They are *open*,
// and ExpandGemm.cpp makes them anew around the GEMM's product.

#ifndef HETERO_COMPILER_BUILDER_EXPRNODE_H
#define HETERO_COMPILER_BUILDER_EXPRNODE_H

#include "compiler/builder/Accumulation.h"
#include "compiler/builder/DimPolynomial.h"
#include "hetero/ProgramBuilder.h"
#include "runtime/support/Errors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <variant>

namespace hetero::compiler {

/// The operands of a product are A and B, then either the ends, or alpha and
/// then beta and C, as far as it has those. Their ranks are those that
/// `hetero.gemm` takes.
struct ProductForm {
  Gemm::Precision precision = Gemm::Precision::Exact;
  Accumulation accumulation;
  bool hasAlpha = false, hasC = false, hasEnds = false;
};

/// A convolution's operands and result each have an axis of groups before their
/// channels, and the image is already padded.
struct ConvolutionForm {
  std::vector<std::int64_t> strides, dilations;
  bool channelsLast = false;
};

struct ExprNode {
  /// The order matters to the predicates below.
  // clang-format off
  enum class Kind : std::uint8_t {
    // The leaves of an epilogue.
    PerRow, PerColumn, PerElement, Scalar, Acc,
    // Tensors that an argument or an op of their own gives.
    Input, Table, Product, Convolution, Reshape, Slice, Concatenation, Padding,
    // Its operands are the values, their identities, and the combined values.
    Reduction,
    // The result `integer` of the reduction that is its operand.
    Reduced,
    // Its operands are a value and a product, all of whose epilogue that is.
    Epilogue,
    // Its operands are two real parts and, if they are views of one tensor,
    // that tensor. No other node of a program is complex or reads one that is.
    Complex,
    RealPart, ImaginaryPart, Conjugate,
    // Leaves of scalar code. `Partial` is the argument `integer` of a combiner.
    Integer, Real, Number, Size, Position, Partial,
    // Reads its operand along `axes`, as a map does.
    Rearrange,
    Gather, Cast, Bitcast, Select,
    Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
    And, Or, Xor, ShiftLeft, ShiftRight, FloorDivide, Remainder,
    Add, Subtract, Multiply, Negate, Abs, Min, Max,
    ToReal, Divide, Fma, Exp, Expm1, Log, Log1p, Sin, Cos, Tanh, Erf, Sqrt, Rsqrt,
    Pow, Floor, Ceil, Rint,
  };
  // clang-format on

  Kind kind = Kind::Acc;
  /// Those of elementwise code have its shape, or are free and have rank 0.
  std::vector<Expr> operands;
  ElementType type = ElementType::F32;
  Dims shape;
  /// What an elementwise operation converts its operands to.
  ElementType operandType = ElementType::F32;

  double real = 0;
  std::int64_t integer = 0;
  /// Of a `Rearrange` or a `Reduction`; for a `Slice`, its steps.
  std::vector<std::int64_t> axes;
  /// A `Size`, the offsets of a `Slice`, or a `Padding` before and then after.
  Dims sizes;
  /// A `Table` has its bytes.
  std::variant<std::string, ProductForm, ConvolutionForm> details;
  /// For messages: its name if it is an input, or else its first input's.
  std::string name;

  bool isOpen = false;
  /// It reads no tensor, so any code may compute it afresh.
  bool isFree = false;
  /// An f32 made of constants alone, which is computed in f64 where it meets
  /// one.
  bool isWeak = false;
  /// Of the operands that are visited by recursion: the open and free ones.
  int depth = 1;

  [[nodiscard]] bool isEpilogueInput() const { return kind <= Kind::Scalar; }
  [[nodiscard]] bool isConstant() const {
    return kind == Kind::Integer || kind == Kind::Real;
  }
  [[nodiscard]] bool isScalarCode() const { return kind >= Kind::Integer; }
  [[nodiscard]] bool compares() const {
    return kind >= Kind::Equal && kind <= Kind::GreaterEqual;
  }
  [[nodiscard]] bool needsReals() const { return kind >= Kind::ToReal; }
  [[nodiscard]] const ExprNode &operand(std::size_t index) const {
    return of(operands[index]);
  }

  /// Fills in `name`, `isOpen`, `isFree` and `depth`.
  static Expr make(ExprNode node);
  static const ExprNode &of(const Expr &expr) { return *expr.impl; }

private:
  static void destroy(ExprNode *node);
};

/// Such as `'x' (f32[m, 4])`, or `f32[m, 4] (from 'x')`.
std::string describe(const Expr &x);
/// Refuses a value that is no `ElementType`.
void checkType(ElementType type);
/// Refuses a negative or huge size, and more axes than a tensor may have.
void checkShape(const Dims &shape, std::string_view owner);
/// `axis` as a number from 0 to `rank` - 1. `x` is what it is an axis of.
int checkedAxis(const Expr &x, int axis, int rank);

/// The type in which code computes on `type`: I32, I64, U64, F32 or F64.
ElementType computedTypeOf(ElementType type);

/// The shape that all of `operands` broadcast to. `action` is a verb for
/// errors.
Dims commonShape(const std::vector<Expr> &operands, std::string_view action);
/// `x` read along `axes` by code of that shape; -1 is for an axis of size 1.
Expr rearrange(const Expr &x, const Dims &shape,
               std::vector<std::int64_t> axes);
/// Like `broadcast`, but a free number stays as it is.
Expr asOperand(const Expr &x, const Dims &shape);

/// An elementwise operation. `type` is that of a cast. With `constantsIn`, F32
/// or F64, an operation on constants alone has that type for good.
Expr applyElementwise(ExprNode::Kind kind, std::vector<Expr> operands,
                      ElementType type = ElementType::F32,
                      std::optional<ElementType> constantsIn = std::nullopt);
/// What errors call an elementwise operation, as a verb.
std::string_view actionOf(ExprNode::Kind kind);

/// A and B as types that `hetero.gemm` can multiply, with the same values.
std::pair<Expr, Expr> toFactors(Expr a, Expr b);
/// For such factors.
ElementType accumulatorOf(ElementType a, ElementType b);
void checkPrecision(const Expr &a, const Expr &b, Gemm::Precision precision);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_EXPRNODE_H
