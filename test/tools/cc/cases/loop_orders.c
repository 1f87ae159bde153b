// An f32 product on variable-length 2-D arrays in the orders ijk, ikj and kij.
// argv[1] is the number of rows; the other sizes follow it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1111u;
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

static void order_ijk(int m, int n, int p, float a[m][p], float b[p][n],
                      float c[m][n]) {
#pragma omp parallel for collapse(2)
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0.0f;
      for (int k = 0; k < p; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
}

static void order_ikj(int m, int n, int p, float a[m][p], float b[p][n],
                      float c[m][n]) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < m; i++) {
    for (int j = 0; j < n; j++)
      c[i][j] = 0.0f;
    for (int k = 0; k < p; k++) {
      const float factor = a[i][k];
      for (int j = 0; j < n; j++)
        c[i][j] += factor * b[k][j];
    }
  }
}

// Adds to what c holds.
static void order_kij(int m, int n, int p, float a[m][p], float b[p][n],
                      float c[m][n]) {
#pragma acc kernels copyin(a[0 : m][0 : p], b[0 : p][0 : n])                   \
    copy(c[0 : m][0 : n])
  for (int k = 0; k < p; k++)
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++)
        c[i][j] = c[i][j] + b[k][j] * a[i][k];
}

static void absorb_all(int m, int n, float c[m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      absorb((int64_t)c[i][j]);
}

static void fill(int m, int n, float x[m][n]) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      x[i][j] = draw(4);
}

int main(int argc, char **argv) {
  const int m = argc > 1 ? atoi(argv[1]) : 150, n = m + 21, p = m + 6;
  float (*a)[p] = malloc(sizeof(float[m][p]));
  float (*b)[n] = malloc(sizeof(float[p][n]));
  float (*c)[n] = malloc(sizeof(float[m][n]));
  fill(m, p, a), fill(p, n, b), fill(m, n, c);

  order_ijk(m, n, p, a, b, c);
  absorb_all(m, n, c);
  fill(m, p, a);
  order_ikj(m, n, p, a, b, c);
  absorb_all(m, n, c);
  fill(p, n, b);
  order_kij(m, n, p, a, b, c);
  absorb_all(m, n, c);

  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(b), free(c);
  return 0;
}
