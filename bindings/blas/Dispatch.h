// Decides where each product runs, and moves on if it fails there.

#ifndef HETERO_BINDINGS_BLAS_DISPATCH_H
#define HETERO_BINDINGS_BLAS_DISPATCH_H

#include "bindings/blas/Product.h"

namespace hetero::blas {

/// Computes a product whose arguments are valid. BLAS has no way to report a
/// failure, so this has none. `routine` is for the log, and `caller` is the
/// return address of the call.
template <typename T>
void dispatch(const char *routine, const BlasProduct<T> &product,
              const void *caller) noexcept;

} // namespace hetero::blas

#endif // HETERO_BINDINGS_BLAS_DISPATCH_H
