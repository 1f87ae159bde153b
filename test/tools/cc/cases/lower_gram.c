// The lower triangle of G = 2 G + X X^T on fixed-size global arrays; the rest
// of G must survive. argv[1] is the number of rows in use, at most 2048.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1259u;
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

enum { CAPACITY = 2048, FEATURES = 300 };
static float samples[CAPACITY][FEATURES];
static float gram[CAPACITY][CAPACITY];

static void update_lower(int n) {
  int i, j, f;
#pragma omp parallel for private(j, f) schedule(dynamic, 8)
  for (i = 0; i < n; i++)
    for (j = 0; j <= i; j++) {
      gram[i][j] *= 2;
      for (f = 0; f < FEATURES; f++)
        gram[i][j] += samples[i][f] * samples[j][f];
    }
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 230;
  if (n > CAPACITY)
    return 2;
  for (int i = 0; i < n; i++) {
    for (int f = 0; f < FEATURES; f++)
      samples[i][f] = draw(5);
    for (int j = 0; j < n; j++)
      gram[i][j] = draw(5);
  }

  update_lower(n);

  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      absorb((int64_t)gram[i][j]);
  printf("checksum %016" PRIx64 "\n", checksum);
  return 0;
}
