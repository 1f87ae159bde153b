// Describes a matrix product without MLIR.

#ifndef HETERO_GEMM_H
#define HETERO_GEMM_H

#include "hetero/Expr.h"
#include "hetero/Tensor.h"

#include <optional>

namespace hetero {

/// `result = epilogue(alpha * A B + beta * C)`, where A is M x K and B is K x
/// N. Layouts are no part of it: pass `b.transposed()` for a B stored as N x K.
/// It is short for a program of one product (see ProgramBuilder.h).
///
/// A launch takes A and B, then alpha if `alpha` is set, then beta and C if `c`
/// is set, then the epilogue's inputs.
struct HETERO_API Gemm {
  static constexpr std::int64_t kDynamic = -1;

  /// How f32 operands may be multiplied.
  enum class Precision : std::uint8_t {
    Exact,
    Tf32, ///< On tensor cores, rounded to 10 bits of mantissa.
    F32x, ///< On tensor cores, in pieces, with the accuracy of f32.
  };

  ElementType a = ElementType::F32;
  ElementType b = ElementType::F32;
  /// A result of 64 bits, or a floating-point result of integers, is summed in
  /// a type that holds it. Other integer results wrap, unless the epilogue
  /// turns the sum into a float.
  ElementType result = ElementType::F32;

  /// 3 for a batch of matrices, 2 for one matrix, 1 for a vector of K values.
  int rankA = 2;
  int rankB = 2;

  /// A size that is given here is compiled in; the others come with a launch.
  std::int64_t batch = kDynamic;
  std::int64_t m = kDynamic;
  std::int64_t n = kDynamic;
  std::int64_t k = kDynamic;

  Precision precision = Precision::Exact;

  /// As in BLAS, A and B are not read where alpha is 0, nor C where beta is.
  /// C has the result's shape, and may be the very same tensor unless it is
  /// complex. A complex product takes alpha and beta as tensors of rank 0.
  bool alpha = false;
  std::optional<ElementType> c;

  /// Its value is cast to `result`.
  Expr epilogue = Expr::acc();

  /// Multiplies by the complex conjugate of that operand.
  bool conjugateA = false;
  bool conjugateB = false;

  /// `result = A B` for tensors of these types and ranks, and of any size.
  static Gemm like(const Tensor &a, const Tensor &b, const Tensor &result);
};

} // namespace hetero

#endif // HETERO_GEMM_H
