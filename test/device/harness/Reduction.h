// One reduction to test, as a row of a table or as a random draw.

#ifndef HETERO_TEST_DEVICE_HARNESS_REDUCTION_H
#define HETERO_TEST_DEVICE_HARNESS_REDUCTION_H

#include "test/device/harness/Dice.h"
#include "test/device/harness/Trial.h"

namespace hetero::test {

/// The program is `linalg`, whose results keep the reduced axes with size 1.
/// All values are integers, and the results exact.
struct ReductionCase {
  enum class Kind : std::uint8_t {
    Sum,    ///< Of the negated elements, so that a map feeds it.
    Max,    ///< Of elements that are all negative, so that padding shows.
    ArgMax, ///< The maximum and its first place. It needs one reduced axis.
    Horner, ///< `3 * acc + x`, whose order counts. It needs i32.
    /// `d = x - max(x)`, and then `d + sum(d)`, which is two phases as in
    /// softmax. `d` is a result too. It needs a type of 32 bits or more.
    TwoPhases,
  };

  Kind kind = Kind::Sum;
  Index sizes = {1, 1, 1};
  std::vector<Axis> reduced = {Column};
  ElementType type = F32;
  bool staticSizes = false;
  View input, result;
  bool inPlace = false; ///< For `TwoPhases`: the sum overwrites the input.
  std::uint64_t seed = 1;
};

TestProgram programOf(const ReductionCase &test);

ReductionCase drawReduction(Dice &dice, int64_t largestSize);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_REDUCTION_H
