// The types in which `hetero.matmul` sums and gives its result.

#ifndef HETERO_PYTHON_MATMULTYPES_H
#define HETERO_PYTHON_MATMULTYPES_H

#include "MatmulKernel.h"

namespace hetero::python {

/// The type of the parts of a complex type, or else that type.
ElementType partTypeOf(ElementType type);

/// Whether the work after the sum can make fractions of whole numbers.
bool hasFractions(const MatmulRecipe &recipe);

/// It needs only the types of the inputs, and the activation.
ElementType defaultResultType(const MatmulRecipe &recipe);

/// `MatmulRecipe::sumType` for a K of `depth`. It widens as `Gemm` would, but
/// knows K, so one wide product is enough.
ElementType sumTypeOf(const MatmulRecipe &recipe, std::int64_t depth);

} // namespace hetero::python

#endif // HETERO_PYTHON_MATMULTYPES_H
