// C = alpha A B + beta C in f64, column-major with leading dimensions; the
// padding must survive. argv[1] is the number of rows; the other sizes follow
// it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1148u;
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

#define AT(matrix, ld, row, col) (matrix)[(row) + (size_t)(col) * (ld)]

static void update(int m, int n, int depth, double alpha, const double *a,
                   int lda, const double *b, int ldb, double beta, double *c,
                   int ldc) {
#pragma omp target teams distribute parallel for collapse(2)                   \
    map(to : a[0 : lda * depth], b[0 : ldb * n]) map(tofrom : c[0 : ldc * n])
  for (int col = 0; col < n; col++)
    for (int row = 0; row < m; row++) {
      double dot = 0;
      for (int l = 0; l < depth; l++)
        dot += AT(a, lda, row, l) * AT(b, ldb, l, col);
      AT(c, ldc, row, col) = alpha * dot + beta * AT(c, ldc, row, col);
    }
}

static double *random_array(int count) {
  double *values = malloc(sizeof(double) * count);
  for (int i = 0; i < count; i++)
    values[i] = draw(9);
  return values;
}

int main(int argc, char **argv) {
  const int m = argc > 1 ? atoi(argv[1]) : 180, n = m / 2 + 13, depth = m + 31;
  const int lda = m + 3, ldb = depth + 8, ldc = m + 5;
  double *a = random_array(lda * depth);
  double *b = random_array(ldb * n);
  double *c = random_array(ldc * n);

  update(m, n, depth, 3, a, lda, b, ldb, -2, c, ldc);
  for (int i = 0; i < ldc * n; i++)
    absorb((int64_t)c[i]);
  // An empty sum still scales C.
  update(m, n, 0, 3, a, lda, b, ldb, 5, c, ldc);
  for (int i = 0; i < ldc * n; i++)
    absorb((int64_t)c[i]);

  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(b), free(c);
  return 0;
}
