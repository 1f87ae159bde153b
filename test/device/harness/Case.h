// One matrix product to test, as a row of a table.

#ifndef HETERO_TEST_DEVICE_HARNESS_CASE_H
#define HETERO_TEST_DEVICE_HARNESS_CASE_H

#include "test/device/harness/Trial.h"

namespace hetero::test {

struct Shape {
  int64_t m, n, k;
  /// The fault that this shape is meant to bring out.
  std::string_view reason;
  std::optional<int64_t> batch;
};

struct Types {
  ElementType a = F32, b = F32, result = F32;
  Gemm::Precision precision = Gemm::Precision::Exact;

  /// f32, f64 or i32.
  [[nodiscard]] ElementType sum() const;
};

inline constexpr Types kF64 = {F64, F64, F64};
inline constexpr Types kF32 = {F32, F32, F32};
inline constexpr Types kTf32 = {F32, F32, F32, Gemm::Precision::Tf32};
inline constexpr Types kF32x = {F32, F32, F32, Gemm::Precision::F32x};
inline constexpr Types kF16 = {F16, F16, F16};
inline constexpr Types kBf16 = {BF16, BF16, BF16};
inline constexpr Types kE4m3 = {E4M3, E4M3, BF16};
inline constexpr Types kE5m2 = {E5M2, E5M2, BF16};
inline constexpr Types kI8 = {I8, I8, I32};
inline constexpr Types kI32 = {I32, I32, I32};

inline constexpr std::array kLayouts = {"nn", "nt", "tn", "tt"};

/// Which axes the operands leave out.
enum class Form : std::uint8_t {
  Matrices,
  OneA,         ///< The whole batch shares one A.
  OneB,         ///< The whole batch shares one B.
  MatrixVector, ///< N is 1, and neither B nor the result has that axis.
  VectorMatrix, ///< The same for M.
};

enum class Data : std::uint8_t {
  /// Small floats, and integers of their type's whole range. Any order of
  /// summing gives the same result, which must come back exactly.
  Integers,
  /// Normal floats, whose sums must be within `relativeBoundOf`.
  Normal,
};

/// How the result is stored: beside C, or over it.
enum class Update : std::uint8_t { Apart, InPlace };

struct Case {
  Shape shape;
  Types types;
  /// For A and B, `n` or `t`: whether the op takes it `transposed`.
  std::string_view layout = "nn";
  Form form = Form::Matrices;
  bool staticSizes = false;
  /// `extras` is for C and for the epilogue's inputs.
  View a, b, extras, result;
  std::optional<double> alpha, beta;
  Update update = Update::Apart;
  std::string_view epilogue;
  Data data = Data::Integers;
  /// Changes the values before the right result is worked out.
  std::function<void(Array &a, Array &b, Array &c)> edit;
  std::string schedule, pipeline;
  Workspace workspace = Workspace::Poisoned;

  /// A copy with this view for every tensor.
  [[nodiscard]] Case withViews(const View &view) const;
};

/// The ends of a grouped product, which may be any numbers.
struct Groups {
  std::vector<int64_t> ends;
  ElementType type = I32;
};

/// The error allowed in a sum of `k` products, over the sum of their
/// magnitudes: `(8 + sqrt(k)) * epsilon` of the accumulator type. tf32 adds
/// 2^-9 for its operands' rounding, and so do two fp8 operands, because tensor
/// cores sum those with fewer bits.
double relativeBoundOf(const Types &types, int64_t k);

std::string describe(const Case &test);
TestProgram programOf(const Case &test);
/// For a case of two matrices. B gets a matrix for each group.
TestProgram programOf(const Case &test, const Groups &groups);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_CASE_H
