// (A B) C in f64 inside one OpenACC data region; the host never needs the
// intermediate. argv[1] is the number of rows; the other sizes follow it.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1185u;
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

static void chain(int m, int p, int q, int n, const double *restrict a,
                  const double *restrict b, const double *restrict c,
                  double *restrict ab, double *restrict out) {
#pragma acc data copyin(a[0 : m * p], b[0 : p * q], c[0 : q * n])              \
    create(ab[0 : m * q]) copyout(out[0 : m * n])
  {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < m; i++)
      for (int j = 0; j < q; j++) {
        double sum = 0.0;
#pragma acc loop reduction(+ : sum)
        for (int k = 0; k < p; k++)
          sum += a[i * p + k] * b[k * q + j];
        ab[i * q + j] = sum;
      }

#pragma acc parallel loop gang
    for (int i = 0; i < m; i++) {
#pragma acc loop vector
      for (int j = 0; j < n; j++) {
        out[i * n + j] = 0.0;
#pragma acc loop seq
        for (int k = 0; k < q; k++)
          out[i * n + j] += ab[i * q + k] * c[k * n + j];
      }
    }
  }
}

static double *random_array(int count) {
  double *values = malloc(sizeof(double) * count);
  for (int i = 0; i < count; i++)
    values[i] = draw(5);
  return values;
}

int main(int argc, char **argv) {
  const int m = argc > 1 ? atoi(argv[1]) : 160, p = m + 9, q = m / 2 + 35,
            n = m + 18;
  double *a = random_array(m * p);
  double *b = random_array(p * q);
  double *c = random_array(q * n);
  double *ab = random_array(m * q);
  double *out = random_array(m * n);

  chain(m, p, q, n, a, b, c, ab, out);
  for (int i = 0; i < m * n; i++)
    absorb((int64_t)out[i]);

  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(b), free(c), free(ab), free(out);
  return 0;
}
