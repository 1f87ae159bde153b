// The ways in which C programs hold a matrix.

#include "support.h"

enum { M = 37, N = 29, P = 23 };
static float a[M * P], b[P * N], c[M * N];

// The rows are in reverse order, and unevenly spaced.
static void rows_by_pointer(int m, int n, int p) {
  float *x[M], *y[P], *z[M];
  for (int i = 0; i < m; i++) {
    x[i] = a + (i * 5 % m) * p;
    z[i] = c + (i * 7 % m) * n;
  }
  for (int k = 0; k < p; k++)
    y[k] = b + (p - 1 - k) * n;
  int i, j, k;
  // offloaded, 1 launch
#pragma acc kernels
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < p; k++)
        z[i][j] += x[i][k] * y[k][j];
  for (i = 0; i < m; i++)
    SHOW(z[i], n);
}

typedef struct {
  size_t rows, columns;
  float *data;
} Matrix;

static inline float get(Matrix matrix, size_t row, size_t column) {
  return matrix.data[row * matrix.columns + column];
}

static inline void set(Matrix *matrix, size_t row, size_t column, float value) {
  *(matrix->data + column + row * matrix->columns) = value;
}

static void structs(const Matrix *x, Matrix y, Matrix *z) {
  // offloaded, 1 launch
#pragma omp parallel
  {
#pragma omp for nowait
    for (size_t i = 0; i != x->rows; ++i)
      for (size_t j = 0; j < y.columns; ++j) {
        float sum = 0;
        for (size_t k = 0; k < x->columns; ++k)
          sum += get(*x, i, k) * get(y, k, j);
        set(z, i, j, sum);
      }
  }
  SHOW(c, M * N);
}

static float dot(const float *x, const float *y, int count, int stride) {
  float sum = 0;
  for (int k = 0; k < count; k++)
    sum += x[k] * y[k * stride];
  return sum;
}

static void one_based_with_helper(int m, int n, int p, const float *bias) {
  // offloaded, 2 launches
#pragma omp target teams distribute parallel for map(tofrom : c[0 : m * n])
  for (int i = 1; i <= m; i++)
    for (int j = 1; j <= n; j++) {
      float sum = dot(&a[(i - 1) * p], b + j - 1, p, n);
      if (bias)
        sum += bias[j - 1];
      c[(i - 1) * n + j - 1] = sum;
    }
  SHOW(c, M * N);
}

static void moving_pointers(int m, int n, int p) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < m; i++) {
    float *out = c + i * n;
    for (int j = 0; j < n; j++) {
      const float *x = a + i * p, *y = b + j;
      float sum = 0;
      for (int k = 0; k < p; k++, y += n)
        sum += *x++ * *y;
      *out++ -= sum;
    }
  }
  SHOW(c, M * N);
}

static void reduction(int count) {
  static int x[5000], y[5000];
  FILL(x, count);
  FILL(y, count);
  int total = 17;
  // offloaded, 1 launch
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < count; i++)
    total += x[i] * y[i];
  printf("%d\n", total);
}

// The sums overflow, and the factors are of both signs.
static void narrow_integers(int m, int n, int p) {
  static uint8_t x[M][P];
  static int8_t y[N][P];
  static uint32_t z[M][N];
  FILL(&x[0][0], M * P);
  FILL(&y[0][0], N * P);
  FILL(&z[0][0], M * N);
  // offloaded, 1 launch
#pragma acc parallel loop copyin(x, y) create(z)
  for (int i = m - 1; i >= 0; i--)
    for (int j = 0; j < n; j++) {
      int sum = 0;
      for (int k = 0; k < p; k++)
        sum += x[i][k] * y[j][k];
      z[i][j] += 0x7fffffffu * sum;
    }
  SHOW(&z[0][0], M * N);
}

// The blocks of one array lie between each other, and share no element.
static void trailing_update(int n, int split) {
  static double lu[48][48];
  FILL(&lu[0][0], 48 * 48);
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = split; i < n; i++)
    for (int j = split; j < n; j++)
      for (int k = 0; k < split; k++)
        lu[i][j] -= lu[i][k] * lu[k][j];
  SHOW(&lu[0][0], 48 * 48);
}

static void square(int n, const float *x, float *y) {
  // offloaded, 4 launches
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        y[i * n + j] += x[i * n + k] * x[k * n + j];
}

static void from_several_threads(int n) {
  static float results[4][P * P];
  void (*volatile function)(int, const float *, float *) = square;
  // kept: it calls a function through a pointer
#pragma omp parallel for num_threads(4)
  for (int thread = 0; thread < 4; thread++)
    function(n, a + thread, results[thread]);
  SHOW(&results[0][0], 4 * P * P);
}

int main(void) {
  FILL(a, M * P);
  FILL(b, P * N);
  FILL(c, M * N);
  rows_by_pointer(M, N, P);
  Matrix x = {M, P, a}, y = {P, N, b}, z = {M, N, c};
  structs(&x, y, &z);
  one_based_with_helper(M, N, P, NULL);
  one_based_with_helper(M, N, P, b);
  moving_pointers(M, N, P);
  reduction(5000);
  narrow_integers(M, N, P);
  trailing_update(47, 11);
  from_several_threads(P);
  return 0;
}
