// The element types' values and bits, written apart from the library's own.

#ifndef HETERO_TEST_DEVICE_HARNESS_NUMBERS_H
#define HETERO_TEST_DEVICE_HARNESS_NUMBERS_H

#include "hetero/ElementType.h"

#include <cstddef>
#include <cstdint>
#include <string>

namespace hetero::test {

using std::int64_t;
using enum ElementType;

int64_t bytesOf(ElementType type);
bool isFloat(ElementType type);
/// `u8` for messages, where MLIR has a signless `i8`.
std::string nameOf(ElementType type);
std::string mlirNameOf(ElementType type);
/// The distance from 1 to the next number of a floating-point type.
double epsilonOf(ElementType type);

/// Floats round to nearest even, and e4m3 saturates. Integers wrap.
double roundTo(ElementType type, double value);
void encode(ElementType type, double value, std::byte *to);
double decode(ElementType type, const std::byte *from);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_NUMBERS_H
