// C += A B in f32, tiled by hand in all three loops, with partial tiles at the
// edges. argv[1] is the number of rows; the other sizes follow it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1333u;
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

#define TILE 32
#define MIN(x, y) ((x) < (y) ? (x) : (y))

static void tiled(int m, int n, int p, const float *a, const float *b,
                  float *c) {
#pragma omp parallel for collapse(2)
  for (int i0 = 0; i0 < m; i0 += TILE)
    for (int j0 = 0; j0 < n; j0 += TILE)
      for (int k0 = 0; k0 < p; k0 += TILE)
        for (int i = i0; i < MIN(i0 + TILE, m); i++)
          for (int k = k0; k < MIN(k0 + TILE, p); k++)
            for (int j = j0; j < MIN(j0 + TILE, n); j++)
              c[i * n + j] += a[i * p + k] * b[k * n + j];
}

static float *random_array(int count) {
  float *values = malloc(sizeof(float) * count);
  for (int i = 0; i < count; i++)
    values[i] = draw(4);
  return values;
}

int main(int argc, char **argv) {
  const int m = argc > 1 ? atoi(argv[1]) : 200, n = m + 17, p = m + 45;
  float *a = random_array(m * p);
  float *b = random_array(p * n);
  float *c = random_array(m * n);

  tiled(m, n, p, a, b, c);

  for (int i = 0; i < m * n; i++)
    absorb((int64_t)c[i]);
  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(b), free(c);
  return 0;
}
