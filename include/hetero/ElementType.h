// The types of a tensor's elements and of scalar arguments.

#ifndef HETERO_ELEMENTTYPE_H
#define HETERO_ELEMENTTYPE_H

#include <cstdint>

namespace hetero {

/// E4M3 is the OCP format without infinities (MLIR's `f8E4M3FN`).
enum class ElementType : std::uint8_t {
  F64,
  F32,
  F16,
  BF16,
  E4M3,
  E5M2,
  I8,
  U8,
  I16,
  I32,
  I64,
  U16,
  U32,
  U64,
  Bool, ///< A byte that holds 0 or 1 (MLIR's `i1`).
  I4,   ///< The low four bits of a byte, which are signed.
  C64,  ///< A complex number of two F32, the real part first.
  C128, ///< A complex number of two F64.
};

} // namespace hetero

#endif // HETERO_ELEMENTTYPE_H
