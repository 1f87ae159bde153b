// The parallel loop covers its range once, wherever it is called from.

#include "compiler/support/Parallel.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cfenv>

#include <unistd.h>

namespace hetero::reference {
namespace {

std::int64_t sumOfIndices(std::int64_t count) {
  std::atomic<std::int64_t> sum = 0;
  compiler::parallelFor(count, 7, [&](std::int64_t begin, std::int64_t end) {
    compiler::parallelFor(end - begin, 1,
                          [&](std::int64_t i, auto) { sum += begin + i; });
  });
  return sum;
}

TEST(ParallelFor, CoversItsRangeInsideAnotherLoop) {
  for (std::int64_t count : {0, 1, 7, 8, 20000})
    EXPECT_EQ(sumOfIndices(count), count * (count - 1) / 2);
}

TEST(ParallelFor, ThrowsWhatAPieceThrew) {
  auto body = [](std::int64_t i, auto) {
    if (i == 50)
      throw std::range_error("piece");
  };
  EXPECT_THROW(compiler::parallelFor(100, 1, body), std::range_error);
}

TEST(ParallelFor, RoundsAsItsCallerDoes) {
  for (int mode : {FE_UPWARD, FE_TONEAREST}) {
    std::atomic<int> alike = 0;
    std::fesetround(mode);
    compiler::parallelFor(
        100, 1, [&](auto, auto) { alike += std::fegetround() == mode; });
    EXPECT_EQ(alike, 100);
  }
}

TEST(ParallelFor, RunsInAForkedChild) {
  ASSERT_EQ(sumOfIndices(100), 4950);
  EXPECT_EXIT(_exit(sumOfIndices(100) == 4950 ? 0 : 1),
              testing::ExitedWithCode(0), "");
}

} // namespace
} // namespace hetero::reference
