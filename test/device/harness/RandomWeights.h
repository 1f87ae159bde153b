// Draws products whose one operand is decoded from packed weights.

#ifndef HETERO_TEST_DEVICE_HARNESS_RANDOMWEIGHTS_H
#define HETERO_TEST_DEVICE_HARNESS_RANDOMWEIGHTS_H

#include "test/device/harness/Dice.h"
#include "test/device/harness/Trial.h"

namespace hetero::test {

/// The codes have 2, 4 or 8 bits and any order in their words, and stand for
/// integers or for fp4. Groups have any size, and tensors any view. Sometimes a
/// second product shares the activations, which are A and have the `type`. The
/// scales are powers of two, so the f32 result is exact.
TestProgram drawQuantizedLayer(Dice &dice, ElementType type,
                               int64_t largestSize);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_RANDOMWEIGHTS_H
