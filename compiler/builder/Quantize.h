// What the builder's two files on quantised weights have in common.

#ifndef HETERO_COMPILER_BUILDER_QUANTIZE_H
#define HETERO_COMPILER_BUILDER_QUANTIZE_H

#include "hetero/Quantize.h"

namespace hetero::compiler {

/// The sizes of `x`, which errors call `name`. It must have `rank` axes, whose
/// sizes are numbers.
std::vector<std::int64_t> fixedSizesOf(const Expr &x, std::string_view name,
                                       int rank);
/// Refuses any type but f16, bf16, f32 and f64.
void checkWeightType(ElementType type, std::string_view name);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_QUANTIZE_H
