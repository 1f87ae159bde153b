// The ways in which C programs write loops, tiles and triangles.

#include "support.h"

#include <math.h>
#include <sys/mman.h>

enum { SIDE = 48, CELLS = SIDE * SIDE };
static int a[CELLS], b[CELLS], c[CELLS];

static void tiles_of_any_size(int n, int size) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i0 = 0; i0 < n; i0 += size)
    for (int k0 = 0; k0 < n; k0 += size) {
      int last = k0 + size;
      if (last > n)
        last = n;
      for (int i = i0; i < i0 + size && i < n; i++)
        for (int k = k0; k < last; k++)
          for (int j = 0; j < n; j++)
            c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
  SHOW(c, CELLS);
}

static void numbered_blocks(int n) {
  int blocks = (n + 15) / 16;
  // offloaded, 1 launch
#pragma omp parallel for
  for (int block = 0; block < blocks; block++)
    for (int j0 = 0; j0 < n; j0 += 8)
      for (int i = block * 16; i < fmin(block * 16 + 16, n); i++)
        for (int jj = 0; jj < 8; jj++) {
          if (j0 + jj >= n)
            continue;
          for (int k = 0; k < n; k++)
            c[i * n + j0 + jj] += a[i * n + k] * b[k * n + j0 + jj];
        }
  SHOW(c, CELLS);
}

// With no minimum, the last tile is whole and goes beyond n.
static void whole_tiles(int n) {
  // offloaded, 1 launch
#pragma acc parallel loop
  for (int i0 = 0; i0 < n; i0 += 8)
    for (int i = i0; i < i0 + 8; i++)
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
          c[i * n + j] += a[i * n + k] * b[k * n + j];
  SHOW(c, CELLS);
}

// Each row of the result ends where a page that may not be touched begins.
static void ragged_triangle(int n) {
  long page = 65536;
  char *pages =
      mmap(NULL, 2 * n * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int *rows[SIDE];
  for (int i = 0; i < n; i++) {
    mprotect(pages + 2 * i * page, page, PROT_READ | PROT_WRITE);
    rows[i] = (int *)(pages + (2 * i + 1) * page) - i;
  }
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j < i) {
        int sum = 0;
        for (int k = 0; k < n; k++)
          sum += a[i * n + k] * a[j * n + k];
        rows[i][j] = sum;
      }
  for (int i = 0; i < n; i++)
    SHOW(rows[i], i);
}

static void upper_factor(int n) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = i; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
  SHOW(c, CELLS);
}

static void packed_triangle(int n) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        c[i * (i + 1) / 2 + j] += a[i * n + k] * b[j * n + k];
  SHOW(c, CELLS);
}

static void collapsed_by_hand(int n, int cells) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int cell = 0; cell < cells; cell++) {
    int i = cell / n, j = cell % n, sum = 0;
    for (int k = 0; k < n; k++)
      sum += a[i * n + k] * b[k * n + j];
    c[cell] += sum;
  }
  SHOW(c, CELLS);
}

int main(void) {
  FILL(a, CELLS);
  FILL(b, CELLS);
  FILL(c, CELLS);
  tiles_of_any_size(43, 10);
  numbered_blocks(43);
  whole_tiles(43);
  ragged_triangle(43);
  upper_factor(43);
  packed_triangle(43);
  collapsed_by_hand(43, 30 * 43);
  collapsed_by_hand(43, 30 * 43 + 5); // The last row is short.
  return 0;
}
