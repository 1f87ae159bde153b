// A nest that runs again must see what has changed since its last run.

#include "support.h"

enum { N = 24, CELLS = N * N };
static int a[CELLS], b[CELLS], c[CELLS];

static void flat(int n, const int *x, int *z) {
  // offloaded, 4 launches
#pragma omp parallel for num_threads(1)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        z[i * n + j] += x[i * n + k] * b[k * n + j];
  SHOW(z, CELLS);
}

static void by_pointer(int **x) {
  // offloaded, 2 launches
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      for (int k = 0; k < N; k++)
        c[i * N + j] += x[i][k] * b[k * N + j];
  SHOW(c, CELLS);
}

int main(void) {
  FILL(a, CELLS);
  FILL(b, CELLS);
  flat(N, a, c);
  FILL(a, CELLS);
  flat(N, a, c);
  flat(N - 1, a, c);
  flat(N, a, c);
  for (int cell = 0; cell < CELLS; cell++)
    b[cell] = cell % (N + 2) == 1;
  flat(N, c, c);

  int *rows[N];
  for (int step = 1; step <= 5; step += 4) {
    for (int i = 0; i < N; i++)
      rows[i] = a + (i * step % N) * N;
    by_pointer(rows);
  }
  return 0;
}
