// Draws programs of several products and maps that feed one another.

#ifndef HETERO_TEST_DEVICE_HARNESS_RANDOMCHAIN_H
#define HETERO_TEST_DEVICE_HARNESS_RANDOMCHAIN_H

#include "test/device/harness/Case.h"
#include "test/device/harness/Dice.h"

namespace hetero::test {

/// Its tensors have the type `types.a` or that of the sums, any view, and both
/// static and dynamic sizes. All values are integers, and the results exact.
TestProgram drawChain(Dice &dice, const Types &types, int64_t largestSize);

/// The same for products that share an operand, with operands that are computed
/// or scaled in blocks, and with one map over their results or none.
TestProgram drawLayer(Dice &dice, const Types &types, int64_t largestSize);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_RANDOMCHAIN_H
