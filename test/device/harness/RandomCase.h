// Draws single products from everything that the tables vary one at a time.

#ifndef HETERO_TEST_DEVICE_HARNESS_RANDOMCASE_H
#define HETERO_TEST_DEVICE_HARNESS_RANDOMCASE_H

#include "test/device/harness/Case.h"
#include "test/device/harness/Dice.h"

namespace hetero::test {

/// From 1 to `largest`. Faults gather at tiny sizes, and around the multiples
/// of a tile.
int64_t drawSize(Dice &dice, int64_t largest);

View drawView(Dice &dice);

/// It has the default schedule. K may be a few times `largestSize`.
Case drawCase(Dice &dice, int64_t largestSize);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_RANDOMCASE_H
