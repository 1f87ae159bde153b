#include "check/reference/HostProduct.h"

#include "check/reference/Formats.h"
#include "check/reference/Vectorized.h"
#include "compiler/support/Parallel.h"
#include "runtime/support/Arithmetic.h"

#include <array>
#include <cstring>
#include <numeric>

namespace hetero::reference {

/// How much of K is decoded at once.
static constexpr std::int64_t kDepth = 256;
using Piece = std::array<double, kDepth>;

void Rows::load(std::int64_t number, std::int64_t k,
                std::span<double> values) const {
  array.load((number * depth()) + k, values);
  if (!isUnsigned)
    return;
  double modulus = powerOfTwo(static_cast<int>(8 * bytesOf(array.type())));
  for (double &value : values)
    value += value < 0 ? modulus : 0;
}

static std::span<double> loadPiece(const Rows &rows, std::int64_t number,
                                   std::int64_t k, Piece &piece) {
  std::span<double> values(piece.data(), std::min(kDepth, rows.depth() - k));
  rows.load(number, k, values);
  return values;
}

template <typename Sum>
static Sum toSum(double value) {
  if constexpr (std::is_integral_v<Sum>)
    return static_cast<Sum>(static_cast<std::int64_t>(value));
  else
    return value;
}

static double fromSum(double sum) { return sum; }
static double fromSum(std::uint32_t sum) {
  return static_cast<std::int32_t>(sum);
}

/// Interleaves each `Width` rows, in the order in which `addBlock` reads them.
template <std::int64_t Width, typename Sum>
static void pack(const Rows &rows, std::int64_t first, std::int64_t count,
                 std::int64_t k, std::vector<Sum> &panels) {
  Piece piece;
  for (std::int64_t row = 0; row < count; ++row) {
    Sum *next = &panels[(row / Width * Width * kDepth) + (row % Width)];
    for (double value : loadPiece(rows, first + row, k, piece)) {
      *next = toSum<Sum>(value);
      next += Width;
    }
  }
}

/// Adds to a block of accumulators that fits the vector registers.
template <std::int64_t Height, std::int64_t Width, typename Sum>
[[gnu::always_inline]] inline static void
addBlock(const Sum *a, const Sum *b, std::int64_t depth, Sum *sums,
         std::int64_t pitch) {
  using Row [[gnu::vector_size(Width * sizeof(Sum))]] = Sum;
  Row block[Height] = {}; // A template argument would lose the attribute.
  for (std::int64_t k = 0; k < depth; ++k, a += Height, b += Width) {
    Row row;
    std::memcpy(&row, b, sizeof(row));
    for (std::int64_t i = 0; i < Height; ++i)
      block[i] += a[i] * row;
  }
  for (std::int64_t i = 0; i < Height; ++i)
    for (std::int64_t j = 0; j < Width; ++j)
      sums[(i * pitch) + j] += block[i][j];
}

template <typename Sum>
static std::vector<double> multiplyTileIn(const Rows &a, const Rows &b,
                                          const Tile &tile) {
  constexpr std::int64_t kHeight = 4;
  constexpr std::int64_t kWidth = 64 / sizeof(Sum);
  std::int64_t height = runtime::ceilDiv(tile.height, kHeight) * kHeight;
  std::int64_t width = runtime::ceilDiv(tile.width, kWidth) * kWidth;
  std::vector<Sum> panelsOfA(height * kDepth);
  std::vector<Sum> panelsOfB(width * kDepth);
  std::vector<Sum> sums(height * width);
  for (std::int64_t k = 0; k < a.depth(); k += kDepth) {
    pack<kHeight>(a, a.number(tile.batch, tile.top), tile.height, k, panelsOfA);
    pack<kWidth>(b, b.number(tile.batch, tile.left), tile.width, k, panelsOfB);
    std::int64_t depth = std::min(kDepth, a.depth() - k);
    for (std::int64_t j = 0; j < width; j += kWidth)
      for (std::int64_t i = 0; i < height; i += kHeight)
        vectorized([&] {
          addBlock<kHeight, kWidth>(&panelsOfA[i * kDepth],
                                    &panelsOfB[j * kDepth], depth,
                                    &sums[(i * width) + j], width);
        });
  }
  std::vector<double> result(tile.height * tile.width);
  for (std::int64_t i = 0; i < tile.height; ++i)
    for (std::int64_t j = 0; j < tile.width; ++j)
      result[(i * tile.width) + j] = fromSum(sums[(i * width) + j]);
  return result;
}

std::vector<double> multiplyTile(const Rows &a, const Rows &b, const Tile &tile,
                                 bool wraps) {
  return wraps ? multiplyTileIn<std::uint32_t>(a, b, tile)
               : multiplyTileIn<double>(a, b, tile);
}

template <typename Sum>
static Dot multiplyRowsIn(const Rows &a, std::int64_t rowOfA, const Rows &b,
                          std::int64_t rowOfB) {
  Piece x;
  Piece y;
  Sum sum = 0;
  double peak = 0;
  for (std::int64_t k = 0; k < a.depth(); k += kDepth) {
    std::size_t count = loadPiece(a, rowOfA, k, x).size();
    loadPiece(b, rowOfB, k, y);
    for (std::size_t i = 0; i < count; ++i) {
      sum += toSum<Sum>(x[i]) * toSum<Sum>(y[i]);
      peak = std::max(peak, std::fabs(fromSum(sum)));
    }
  }
  return {fromSum(sum), peak};
}

Dot multiplyRows(const Rows &a, std::int64_t rowOfA, const Rows &b,
                 std::int64_t rowOfB, bool wraps) {
  return wraps ? multiplyRowsIn<std::uint32_t>(a, rowOfA, b, rowOfB)
               : multiplyRowsIn<double>(a, rowOfA, b, rowOfB);
}

/// Squares leave the range of f64 for very large and very small elements. This
/// way is slow, and they do not.
static double carefulNormOf(const Rows &rows, std::int64_t number) {
  Piece piece;
  double norm = 0;
  for (std::int64_t k = 0; k < rows.depth(); k += kDepth)
    for (double value : loadPiece(rows, number, k, piece))
      norm = value == 0 ? norm : std::hypot(norm, value);
  return norm;
}

static double normOf(const Rows &rows, std::int64_t number) {
  Piece piece;
  double squares = 0;
  for (std::int64_t k = 0; k < rows.depth(); k += kDepth) {
    std::span<double> values = loadPiece(rows, number, k, piece);
    squares += std::transform_reduce(values.begin(), values.end(),
                                     values.begin(), 0.0);
  }
  return std::isnormal(squares) ? std::sqrt(squares)
                                : carefulNormOf(rows, number);
}

std::vector<double> normsOf(const Rows &rows) {
  std::int64_t count = rows.array.sizes()[0] * rows.array.sizes()[1];
  std::vector<double> norms(count);
  compiler::parallelFor(count, runtime::ceilDiv(1 << 19, rows.depth() + 1),
                        [&](std::int64_t begin, std::int64_t end) {
                          for (std::int64_t i = begin; i < end; ++i)
                            norms[i] = normOf(rows, i);
                        });
  return norms;
}

} // namespace hetero::reference
