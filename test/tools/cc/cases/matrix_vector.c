// y = A x and z += A^T w in f32, with reduction clauses on the inner loops.
// argv[1] is the number of rows; the number of columns follows it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1222u;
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

static float *random_array(long count) {
  float *values = malloc(sizeof(float) * count);
  for (long i = 0; i < count; i++)
    values[i] = draw(6);
  return values;
}

int main(int argc, char **argv) {
  const long rows = argc > 1 ? atoi(argv[1]) : 900, cols = rows + 123;
  float *a = random_array(rows * cols);
  float *x = random_array(cols);
  float *y = random_array(rows);
  float *w = random_array(rows);
  float *z = random_array(cols);

#pragma omp parallel for
  for (long r = 0; r < rows; r++) {
    const float *line = a + r * cols;
    float dot = 0;
#pragma omp simd reduction(+ : dot)
    for (long c = 0; c < cols; c++)
      dot += line[c] * x[c];
    y[r] = dot;
  }

#pragma acc parallel loop copyin(a[0 : rows * cols], w[0 : rows])              \
    copy(z[0 : cols])
  for (long c = 0; c < cols; c++) {
    float dot = 0;
#pragma acc loop reduction(+ : dot)
    for (long r = 0; r < rows; r++)
      dot += w[r] * a[c + cols * r];
    z[c] += dot;
  }

  for (long r = 0; r < rows; r++)
    absorb((int64_t)y[r]);
  for (long c = 0; c < cols; c++)
    absorb((int64_t)z[c]);
  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(x), free(y), free(w), free(z);
  return 0;
}
