// Nests that look like a product, and are none, or not at every call.

#include "support.h"

#include <math.h>
#include <omp.h>

enum { N = 24, CELLS = N * N };
static int a[CELLS], b[CELLS], c[CELLS];

#define FOR_ALL(n)                                                             \
  for (int i = 0; i < (n); i++)                                                \
    for (int j = 0; j < N; j++)                                                \
      for (int k = 0; k < N; k++)
#define TERM (a[i * N + k] * b[k * N + j])

static void rows_that_coincide(void) {
  int *rows[N];
  for (int i = 0; i < N; i++)
    rows[i] = c + i / 2 * N;
  // offloaded, 0 launches
#pragma acc kernels
  FOR_ALL(N) rows[i][j] += TERM;
  SHOW(c, CELLS);
}

static void rows_that_overlap(int stride) {
  // offloaded, 0 launches
#pragma acc kernels
  FOR_ALL(N) c[i * stride + j] += TERM;
  SHOW(c, CELLS);
}

static void factor_in_the_output(const int *factor, unsigned *out) {
  // offloaded, 0 launches
#pragma acc kernels
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      unsigned sum = 0;
      for (int k = 0; k < N; k++)
        sum += TERM;
      out[i * N + j] = *factor * sum;
    }
  SHOW(out, CELLS);
}

// The first sum is 0, which ends the loop over j.
static void bound_in_the_output(const int *zeros, int *out) {
  out[0] = N;
  // offloaded, 0 launches
#pragma acc kernels
  for (int i = 0; i < N; i++)
    for (int j = 0; j < out[0]; j++) {
      int sum = 0;
      for (int k = 0; k < N; k++)
        sum += zeros[i * N + k] * b[k * N + j];
      out[i * N + j] = sum;
    }
  SHOW(out, CELLS);
}

// The comparison is unsigned, so the loop over k is empty.
static void bound_that_wraps(int first, unsigned end) {
  // offloaded, 0 launches
#pragma omp parallel for
  for (int i = 1; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = first; k < end; k++)
        c[i * N + j] += a[i * N + k] * b[(k + 1) * N + j];
  SHOW(c, CELLS);
}

static void too_small(int n) {
  // offloaded, 0 launches
#pragma omp parallel for
  FOR_ALL(n) c[i * N + j] += TERM;
  SHOW(c, CELLS);
}

static void what_the_compiler_sees(void) {
  // kept: no sum of products
#pragma omp parallel for
#ifdef __clang__
  FOR_ALL(N) c[i * N + j] += TERM;
#else
  FOR_ALL(N) c[i * N + j] += a[i * N + k];
#endif
  SHOW(c, CELLS);
}

static void variables(void) {
  int row = -1, sum = 0;
  // kept: 'row' may be read after the nest
#pragma acc kernels
  for (row = 0; row < N; row++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        c[row * N + j] += a[row * N + k] * b[k * N + j];
  printf("%d\n", row);

  // kept: 'sum' passes from one iteration to the next
#pragma omp parallel for firstprivate(sum) num_threads(2)
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      for (int k = 0; k < N; k++)
        sum += TERM;
      c[i * N + j] = sum;
    }
  SHOW(c, CELLS);

  // kept: the array or object 'c' is private
#pragma omp parallel for firstprivate(c)
  FOR_ALL(N) c[i * N + j] += TERM;
  SHOW(c, CELLS);

  int calls = 1;
  // kept: the clause 'num_threads' may have a side effect
#pragma omp parallel for num_threads(calls++)
  FOR_ALL(N) c[i * N + j] += TERM;
  printf("%d\n", calls);
}

static void effects(const int *missing) {
  // kept: it calls 'omp_get_num_threads'
#pragma omp parallel for num_threads(2)
  FOR_ALL(N) c[i * N + j] += TERM * omp_get_num_threads();

  // kept: its data decide whether it touches 'missing'
#pragma omp parallel for
  FOR_ALL(N) c[i * N + j] += a[i * N + k] > 100 ? missing[j] : TERM;

  // kept: a kernel's 'tanh' may differ
#pragma omp parallel for
  FOR_ALL(N) c[i * N + j] += 1e6 * tanh(0.01 * TERM);

  volatile int *port = c;
  // kept: it uses volatile memory
#pragma omp parallel for
  FOR_ALL(N) port[i * N + j] += TERM;
  SHOW(c, CELLS);
}

int main(void) {
  static const int zeros[CELLS];
  FILL(a, CELLS);
  FILL(b, CELLS);
  FILL(c, CELLS);
  rows_that_coincide();
  rows_that_overlap(N - 1);
  factor_in_the_output(c + 100, (unsigned *)c);
  FILL(c, CELLS);
  bound_in_the_output(zeros, c);
  bound_that_wraps(-1, N - 1);
  too_small(2);
  too_small(-5);
  what_the_compiler_sees();
  variables();
  effects(NULL);
  return 0;
}
