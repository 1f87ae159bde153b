// Trap: a sum that starts from the old value, variables read after the nest,
// and an early break. argv[1] is the number of rows; the other sizes follow it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1444u;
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

// A true C += A B, but the counters and the last sum are results too.
static void keeps_variables(int m, int n, int p, const int *a, const int *b,
                            int *c) {
  int i = -1, j = -1, k = -1, sum = -1;
#pragma omp parallel for lastprivate(i, j, k, sum)
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) {
      sum = c[i * n + j];
      for (k = 0; k < p; k++)
        sum += a[i * p + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  absorb(i), absorb(j), absorb(k), absorb(sum);
}

// Each sum stops as soon as it passes the limit.
static void stops_early(int m, int n, int p, const int *a, const int *b, int *c,
                        int limit) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      int sum = 0;
      for (int k = 0; k < p; k++) {
        sum += a[i * p + k] * b[k * n + j];
        if (sum > limit)
          break;
      }
      c[i * n + j] = sum;
    }
}

static int *random_array(int count) {
  int *values = malloc(sizeof(int) * count);
  for (int i = 0; i < count; i++)
    values[i] = draw(6);
  return values;
}

int main(int argc, char **argv) {
  const int m = argc > 1 ? atoi(argv[1]) : 130, n = m + 12, p = m + 29;
  int *a = random_array(m * p);
  int *b = random_array(p * n);
  int *c = random_array(m * n);

  keeps_variables(m, n, p, a, b, c);
  for (int i = 0; i < m * n; i++)
    absorb(c[i]);
  stops_early(m, n, p, a, b, c, 150);
  for (int i = 0; i < m * n; i++)
    absorb(c[i]);

  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(b), free(c);
  return 0;
}
