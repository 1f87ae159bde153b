// An int32 product on vectors of vectors, whose rows are separate allocations.
// argv[1] is the side.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <vector>

static uint32_t seed = 1074u;
static uint32_t next_bits() { return seed = seed * 1664525u + 1013904223u; }
// An integer from -limit to limit.
static int draw(int limit) {
  return (int)((next_bits() >> 16) % (2 * limit + 1)) - limit;
}

// Depends on the order of the values, so a transposed result gives another
// checksum.
static uint64_t checksum = 1;
static void absorb(int64_t value) {
  checksum = (checksum ^ (uint64_t)value) * 0x9e3779b97f4a7c15u + 1;
  checksum ^= checksum >> 29;
}

using Grid = std::vector<std::vector<int>>;

static Grid random_grid(int side) {
  Grid grid(side, std::vector<int>(side));
  for (auto &line : grid)
    for (int &cell : line)
      cell = draw(500);
  return grid;
}

static Grid times(const Grid &left, const Grid &right) {
  int side = static_cast<int>(left.size());
  Grid out(side, std::vector<int>(side));
#pragma omp parallel for default(none) shared(left, right, out)                \
    firstprivate(side)
  for (int row = 0; row < side; ++row) {
    for (int col = 0; col < side; ++col) {
      int total = 0;
      for (int k = 0; k < side; ++k)
        total += left[row][k] * right[k][col];
      out[row][col] = total;
    }
  }
  return out;
}

int main(int argc, char **argv) {
  const int side = argc > 1 ? atoi(argv[1]) : 200;
  const Grid a = random_grid(side);
  const Grid b = random_grid(side);
  for (const auto &line : times(a, b))
    for (int cell : line)
      absorb(cell);
  printf("checksum %016" PRIx64 "\n", checksum);
}
