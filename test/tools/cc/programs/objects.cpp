// Objects that a nest makes and copies, and library calls in it.

#include "support.h"

#include <cmath>
#include <cstring>

namespace {

constexpr int kSide = 27, kCount = kSide * kSide;
float a[kCount], b[kCount], c[kCount];

struct Row {
  float *data;
  float &operator[](int j) const { return data[j]; }
};

struct Column : Row {
  Column(float *first, int stride) : Row{first}, stride(stride) {}
  float operator[](int i) const { return data[i * stride] * sign; }
  int stride;
  float sign = -1;
};

struct View {
  float *data;
  int side;
  Row operator[](int i) const { return {data + i * side}; }
  Column column(int j) const { return Column(data + j, side); }
};

float termOf(Row row, Column column, int k) { return row[k] * column[k]; }

void rowsByValue(View x, View y, View z) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < z.side; ++i) {
    Row row = x[i];
    for (int j = 0; j < z.side; ++j)
      for (int k = 0; k < z.side; ++k)
        z[i][j] += termOf(row, y.column(j), k);
  }
  SHOW(c, kCount);

  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < z.side; ++i) {
    Row row = x[i], copy = row;
    copy.data += 1; // The original stays where it is.
    for (int j = 0; j < z.side; ++j)
      for (int k = 0; k < z.side - 1; ++k)
        z[i][j] += row[k] * y[j][k] * copy[0];
  }
  SHOW(c, kCount);
}

void copyingLambdas(int n) {
  int stride = n;
  auto at = [=](int i, int j) { return i * n + j; };
  auto old = [=](int i, int j) { return i * stride + j; };
  stride = 0;
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      for (int k = 0; k < n; ++k)
        c[at(i, j)] += a[at(i, k)] * b[at(k, j)];
  // kept: has copied a variable which may change
#pragma omp parallel for
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      for (int k = 0; k < n; ++k)
        c[at(i, j)] += a[old(i, k)] * b[at(k, j)];
  SHOW(c, kCount);
}

void libraryCalls(int n) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    std::memset(c + i * n, 0, n * sizeof(float));
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j)
        c[i * n + j] = std::fma(a[i * n + k], b[k * n + j], c[i * n + j]);
  }
  SHOW(c, kCount);

  // kept: it calls 'memset'
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    std::memset(c + i * n, 0, n); // Only a quarter of the row.
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
  SHOW(c, kCount);
}

} // namespace

int main() {
  FILL(a, kCount);
  FILL(b, kCount);
  rowsByValue({a, kSide}, {b, kSide}, {c, kSide});
  copyingLambdas(kSide);
  libraryCalls(kSide);
}
