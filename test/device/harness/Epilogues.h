// Elementwise work after a product, each as MLIR and as C++.

#ifndef HETERO_TEST_DEVICE_HARNESS_EPILOGUES_H
#define HETERO_TEST_DEVICE_HARNESS_EPILOGUES_H

#include "test/device/harness/Array.h"

#include <span>
#include <string_view>

namespace hetero::test {

/// Works in f32, or in f64 after an f64 product. On small integers every step
/// is exact, unless `isRounded`.
struct Epilogue {
  std::string_view name;
  /// The axes that each input follows. A tensor has the result's element type;
  /// an input without axes is a number of the working type.
  std::vector<std::vector<Axis>> inputs;
  /// Computes `%y` from the sum `%x` and the inputs `%in0`, `%in1`..., which
  /// all have the working type `!t`. `$row` and `$column` are those axes'
  /// numbers.
  std::string_view mlir;
  double (*reference)(double x, std::span<const double> in, const Index &at);
  bool isRounded = false;
};

const std::vector<Epilogue> &allEpilogues();
const Epilogue &epilogueNamed(std::string_view name);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_EPILOGUES_H
