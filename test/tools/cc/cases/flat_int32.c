// A square int32 product on flat arrays with a scalar sum, under OpenACC and
// then OpenMP. argv[1] is the side; 2048 is the size to time.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t seed = 1037u;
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

static void multiply_acc(int n, const int *left, const int *right, int *out) {
  const int cells = n * n;
#pragma acc enter data copyin(left[0 : cells], right[0 : cells])               \
    create(out[0 : cells])
#pragma acc data present(left[0 : cells], right[0 : cells], out[0 : cells])
  {
#pragma acc kernels loop independent
    for (int row = 0; row < n; row++) {
#pragma acc loop independent
      for (int col = 0; col < n; col++) {
        int temp = 0;
#pragma acc loop independent reduction(+ : temp)
        for (int k = 0; k < n; k++)
          temp += left[row * n + k] * right[k * n + col];
        out[row * n + col] = temp;
      }
    }
  }
#pragma acc exit data copyout(out[0 : cells])                                  \
    delete(left[0 : cells], right[0 : cells])
}

static void multiply_omp(int n, const int *left, const int *right, int *out) {
#pragma omp parallel for
  for (int row = 0; row < n; row++) {
    for (int col = 0; col < n; col++) {
      int temp = 0;
      for (int k = 0; k < n; k++)
        temp += left[row * n + k] * right[k * n + col];
      out[row * n + col] = temp;
    }
  }
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 256;
  int *a = malloc(sizeof(int) * n * n), *b = malloc(sizeof(int) * n * n);
  int *c = malloc(sizeof(int) * n * n);
  // Too wide for int8, and no sum overflows up to a side of 8192.
  for (int i = 0; i < n * n; i++)
    a[i] = draw(500);
  for (int i = 0; i < n * n; i++)
    b[i] = draw(500);

  multiply_acc(n, a, b, c);
  for (int i = 0; i < n * n; i++)
    absorb(c[i]);
  multiply_omp(n, b, a, c);
  for (int i = 0; i < n * n; i++)
    absorb(c[i]);

  printf("checksum %016" PRIx64 "\n", checksum);
  free(a), free(b), free(c);
  return 0;
}
