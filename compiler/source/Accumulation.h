// Chooses an accumulator that is wide enough for a `Gemm`'s result.
//
// `hetero.gemm` sums integers in i32, which wraps, and floats other than f64 in
// f32. That would lose the value of a wider result, so these rules apply:
//
// 1. Floats with a result of 64 bits are summed in f64.
// 2. Integers with an i64 or floating-point result are summed in i32 only while
//    K is too short for any values of their types to overflow it.
// 3. Beyond that K they are summed in f64, which is exact up to 2^53.
// 4. An i64 result needs every bit, and so does an epilogue that casts to an
//    integer. Where f64 could round, the factors are then cut into limbs, and
//    each pair of limbs is one product in f64.
//
// For example, i16 by i16 into i64 takes rule 2 at K = 1, rule 3 up to
// K = 2^23, and then two limbs of 8 bits for one factor.

#ifndef HETERO_COMPILER_SOURCE_ACCUMULATION_H
#define HETERO_COMPILER_SOURCE_ACCUMULATION_H

#include "hetero/Gemm.h"
#include "runtime/artifact/Artifact.h"

#include <array>

namespace hetero::compiler {

/// How an integer is cut. The highest limb keeps the sign.
struct Limbs {
  int count = 1;
  int bits = 0; ///< Of each limb, if there are several.
};

struct Accumulation {
  bool isInF64 = false;
  /// The products in f64 are exact, and the epilogue gets their sum as an i64.
  bool givesI64 = false;
  std::array<Limbs, 2> limbs; ///< Of A and of B.
  /// The longest K for which the sums are right.
  std::int64_t maxK = runtime::kMaxSize;
};

/// Whether the factors are integers and the result can hold more than i32.
bool needsWholeIntegerSums(const Gemm &gemm);

/// The cheapest way that is right for a K of `k`.
Accumulation chooseAccumulation(const Gemm &gemm, std::int64_t k);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_ACCUMULATION_H
