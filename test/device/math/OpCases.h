// Every use of the ops on the compiler's list, and programs that run many uses
// at once.

#ifndef HETERO_TEST_DEVICE_MATH_OPCASES_H
#define HETERO_TEST_DEVICE_MATH_OPCASES_H

#include "test/device/math/Oracle.h"

namespace hetero::test {

/// Each op in each type that it takes, with each predicate, rounding mode and
/// result.
std::vector<OpCase> allOpCases();

/// Cases that share a kernel, since compiling takes longer than running. Row
/// `i` of three i64 tensors holds the operands' bits for case `i`, and the same
/// row of the result gets the result's bits.
struct Batch {
  /// As many of `cases` to a batch as the limit on a map's size allows.
  static std::vector<Batch> split(const std::vector<OpCase> &cases,
                                  std::size_t columns);

  /// With `asReals`, the result holds floats as f64, and 0 for integers.
  [[nodiscard]] std::string source(bool asReals = false) const;
  /// The elements of one of the three tensors.
  [[nodiscard]] std::vector<Bits> operand(std::size_t index) const;

  std::vector<OpCase> cases;
  std::vector<std::vector<Sample>> samples;
  std::size_t columns = 0;
};

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_MATH_OPCASES_H
