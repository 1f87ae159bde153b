// Trap: forward substitution, where each row of X is computed from the rows
// already updated. Only the columns are independent. argv[1] is the number of
// rows.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1407u;
static uint32_t next_bits(void) { return seed = seed * 1664525u + 1013904223u; }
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

// Solves L X = B in place modulo 2^32, with ones taken as the diagonal of L.
static void solve(int n, int columns, const uint32_t *restrict l,
                  uint32_t *restrict x) {
#pragma omp parallel for
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < n; i++)
      for (int k = 0; k < i; k++)
        x[i * columns + j] -= l[i * n + k] * x[k * columns + j];
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 190, columns = n / 2 + 40;
  uint32_t *l = malloc(sizeof(uint32_t) * n * n),
           *x = malloc(sizeof(uint32_t) * n * columns);
  for (int i = 0; i < n * n; i++)
    l[i] = draw(3);
  for (int i = 0; i < n * columns; i++)
    x[i] = draw(9);

  solve(n, columns, l, x);

  for (int i = 0; i < n * columns; i++)
    absorb(x[i]);
  printf("checksum %016" PRIx64 "\n", checksum);
  free(l), free(x);
  return 0;
}
