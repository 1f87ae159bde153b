// Chooses an accumulator that is wide enough for a `Gemm`'s result.
//
// `hetero.gemm` sums integers in i32, which wraps, and floats other than f64 in
// f32. That would lose the value of a wider result, so these rules apply:
//
// 1. Floats with a result of 64 bits are summed in f64.
// 2. Integers need their whole sum if the result is i64 or a float, or if the
//    epilogue turns the sum into a float. They are summed in i32 only while K
//    is too short for any values of their types to overflow it.
// 3. Beyond that K they are summed in f64, and where that could round, in limbs
//    (passes/frontend/Limbs.h).
// 4. The epilogue then gets an i64 if the sum ends in an integer result or in a
//    cast to one, and otherwise an f64, which cannot wrap.
//
// No type holds the whole sum of 64-bit integers. They are summed in f64 if the
// sum becomes a float, and otherwise in i64, which wraps.
//
// For example, i16 by i16 into i64 is summed in i32 at K = 1, in f64 up to
// K = 2^23, and then with two limbs of 8 bits for one factor.

#ifndef HETERO_COMPILER_BUILDER_ACCUMULATION_H
#define HETERO_COMPILER_BUILDER_ACCUMULATION_H

#include "hetero/Gemm.h"
#include "passes/frontend/Limbs.h"
#include "runtime/artifact/Artifact.h"

namespace hetero::compiler {

struct Accumulation {
  bool isInF64 = false;
  bool givesI64 = false; ///< By rule 4.
  /// The epilogue applies alpha and C, in 64 bits, where the op has only 32.
  bool scalesInEpilogue = false;
  std::array<passes::Limbs, 2> limbs; ///< Of A and of B.
  /// The longest K for which the sums are right.
  std::int64_t maxK = runtime::kMaxSize;
};

/// The cheapest way that is right for a K of `k`. A and B are as `toFactors`
/// gives them.
Accumulation chooseAccumulation(const Gemm &gemm, std::int64_t k);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_ACCUMULATION_H
