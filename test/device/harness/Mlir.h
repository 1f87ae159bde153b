// Pieces of MLIR text, for the programs that the harness writes.

#ifndef HETERO_TEST_DEVICE_HARNESS_MLIR_H
#define HETERO_TEST_DEVICE_HARNESS_MLIR_H

#include "hetero/Gemm.h"
#include "test/device/harness/Array.h"

namespace hetero::test {

std::string join(const std::vector<std::string> &items,
                 const char *separator = ", ");

/// A tensor with `axes` of `sizes`, or a scalar. `isStatic` gets each size.
std::string mlirTypeOf(ElementType type, const Index &sizes,
                       const std::vector<Axis> &axes,
                       const std::function<bool(int64_t)> &isStatic);

/// Such as ` precision = tf32`, or nothing for the default.
std::string mlirOf(Gemm::Precision precision);

/// The places of `axes` among `all`, with commas between them.
std::string positionsOf(const std::vector<Axis> &axes,
                        const std::vector<Axis> &all);

/// A line that converts `from` to the type `toType`, under the name `to`.
std::string convert(const std::string &from, ElementType fromType,
                    const std::string &to, ElementType toType);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_MLIR_H
