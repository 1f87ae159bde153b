// Containers, accessors and templates.

#include "layer.h"
#include "support.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <memory>
#include <vector>

namespace {

template <typename T>
class Matrix {
public:
  Matrix(size_t rows, size_t columns)
      : rows(rows), columns(columns), cells(new T[rows * columns]) {
    FILL(cells, rows * columns);
  }
  T &operator()(size_t row, size_t column) {
    assert(row < rows && column < columns);
    return cells[column * rows + row];
  }
  T operator()(size_t row, size_t column) const {
    return cells[column * rows + row];
  }

  void assignProduct(const Matrix &a, const Matrix &b) {
    // offloaded, 2 launches
#pragma omp parallel for
    for (size_t i = 0; i < rows; ++i)
      for (size_t j = 0; j < columns; ++j) {
        T sum{};
        for (size_t k = 0; k < a.columns; ++k)
          sum += a(i, k) * b(k, j);
        (*this)(i, j) = std::max(sum, T(0));
      }
    SHOW(cells, rows * columns);
  }

private:
  size_t rows, columns;
  std::unique_ptr<T[]> cells;
};

template <typename T>
void multiplyMatrices() {
  Matrix<T> a(31, 17), b(17, 22), c(31, 22);
  c.assignProduct(a, b);
}

using Grid = std::vector<std::vector<float>>;

Grid makeGrid(size_t rows, size_t columns) {
  Grid grid(rows, std::vector<float>(columns));
  for (auto &row : grid)
    FILL(row, columns);
  return grid;
}

void multiplyGrids(const Grid &a, const Grid &b, Grid &c) {
  // offloaded, 1 launch
#pragma omp parallel for
  for (size_t i = 0; i < a.size(); ++i) {
    auto &out = c.at(i);
    for (size_t k = 0; k < a[i].size(); ++k)
      for (size_t j = 0; j < b[0].size(); ++j)
        out.at(j) += a[i][k] * b[k][j];
  }
  for (auto &row : c)
    SHOW(row, row.size());
}

template <int Side>
void squareWithLambda() {
  static std::array<int, Side * Side> x, y;
  FILL(x, x.size());
  int stride = Side;
  auto place = [&](int row, int column) { return row * stride + column; };
  // offloaded, 2 launches
#pragma acc parallel loop
  for (int i = 0; i < Side; ++i)
    for (int j = 0; j < Side; ++j)
      for (int k = 0; k < Side; ++k)
        y[place(i, j)] += x[place(i, k)] * x[place(k, j)];
  SHOW(y, y.size());
}

} // namespace

int main() {
  multiplyMatrices<double>();
  multiplyMatrices<int>();

  Grid a = makeGrid(25, 19), b = makeGrid(19, 21), c = makeGrid(25, 21);
  multiplyGrids(a, b, c);
  a[7].resize(3); // Ragged rows are left to the loop.
  multiplyGrids(a, b, c);

  squareWithLambda<20>();
  squareWithLambda<24>();

  std::vector<float> x(900), y(900);
  FILL(x, 900);
  Layer{30, 3}.apply(x.data(), x.data(), y.data());
  SHOW(y, 900);

  puts(R"(
#define NOT a macro
#include <nothing.h>
#pragma omp parallel for
)");
}
