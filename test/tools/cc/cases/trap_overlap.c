// Trap: one nest called with separate matrices, then with an output that
// overlaps an input. `kernels` promises no independence, so each call means
// what it means in order. argv[1] is the side.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1370u;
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

static void multiply(int n, const uint32_t *a, const uint32_t *b, uint32_t *c) {
#pragma acc kernels present(a[0 : n * n], b[0 : n * n], c[0 : n * n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      uint32_t temp = 0;
      for (int k = 0; k < n; k++)
        temp += a[i * n + k] * b[k * n + j];
      c[i * n + j] = temp;
    }
}

// Runs the product on three places in one freshly filled pool.
static void run(int n, int a_start, int b_start, int c_start) {
  const int total = 3 * n * n;
  uint32_t *pool = malloc(sizeof(uint32_t) * total);
  for (int i = 0; i < total; i++)
    pool[i] = draw(4) + 5;
#pragma acc data copy(pool[0 : total])
  multiply(n, pool + a_start, pool + b_start, pool + c_start);
  for (int i = 0; i < total; i++)
    absorb(pool[i]);
  free(pool);
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 120, cells = n * n;
  run(n, 0, cells, 2 * cells);     // Separate: a true product.
  run(n, 0, 0, cells);             // Only the inputs overlap: a true product.
  run(n, 0, cells, 0);             // C is A.
  run(n, 0, cells, 2 * cells - 1); // C starts on the last element of B.
  printf("checksum %016" PRIx64 "\n", checksum);
  return 0;
}
