// Matrix products on the host: in f64, or in integers that wrap at 32 bits.

#ifndef HETERO_CHECK_REFERENCE_HOSTPRODUCT_H
#define HETERO_CHECK_REFERENCE_HOSTPRODUCT_H

#include "check/reference/Array.h"

namespace hetero::reference {

/// An operand as batch, then M or N, then K. A batch of 1 is shared.
struct Rows {
  Array array;
  bool isUnsigned = false;

  std::int64_t depth() const { return array.sizes()[2]; }
  /// The number of a row among all batches' rows.
  std::int64_t number(std::int64_t batch, std::int64_t row) const {
    return ((batch % array.sizes()[0]) * array.sizes()[1]) + row;
  }
  /// Reads part of a row. Every operand's type fits an f64.
  void load(std::int64_t number, std::int64_t k,
            std::span<double> values) const;
};

/// A block of the result.
struct Tile {
  std::int64_t batch = 0;
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// The tile of A B', row by row.
std::vector<double> multiplyTile(const Rows &a, const Rows &b, const Tile &tile,
                                 bool wraps);

struct Dot {
  double sum = 0;
  double peak = 0; ///< The largest partial sum.
};

/// One element of A B', added in order.
Dot multiplyRows(const Rows &a, std::int64_t rowOfA, const Rows &b,
                 std::int64_t rowOfB, bool wraps);

/// The Euclidean norm of each row.
std::vector<double> normsOf(const Rows &rows);

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_HOSTPRODUCT_H
