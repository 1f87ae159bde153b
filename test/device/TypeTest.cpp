// Element types: their combinations, their special values and their accuracy.

#include "test/device/DeviceTest.h"

#include <cmath>
#include <cstring>

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(ElementTypes);

TEST_P(ElementTypes, InEveryKindOfCombination) {
  const std::vector<Types> combinations = {
      kF64,
      kTf32,
      kF32x,
      kF16,
      kE4m3,
      kE5m2,
      kI32,
      {I16, I16, I32},
      // Each choice of signs has an instruction of its own.
      {U8, U8, I32},
      {U8, I8, I32},
      {I8, U8, I32},
      // A result of another width or kind than the operands.
      {F16, F16, F32},
      {BF16, BF16, F32},
      {E4M3, E4M3, F32},
      {F16, F16, BF16},
      {E4M3, E4M3, E4M3},
      {BF16, BF16, E5M2},
      {F32, F32, F16},
      {F32, F32, F64},
      {F64, F64, F32},
      {I8, I8, I8},
      {I8, I8, F32},
      // Mixed operands, either way round.
      {E4M3, E5M2, F16},
      {BF16, I8, BF16},
      {I8, F16, F32},
      {F16, U8, F32},
      {F16, E4M3, F16},
      {F16, BF16, F32},
      {F32, BF16, F32},
      {F32, F64, F64},
      {I32, I8, I32}};
  std::vector<Case> cases;
  for (const Types &types : combinations) {
    cases.push_back({kRagged, types, kLayouts[cases.size() % kLayouts.size()]});
    // The layout in which tensor cores take every type as it lies.
    if (computeCapability() != 0 && cases.back().layout != "nt")
      cases.push_back({kRagged, types, "nt"});
  }
  check(cases);
}

TEST_P(ElementTypes, RandomValuesStayWithinTheBound) {
  constexpr Shape kDeep = {75, 90, 1500, "enough terms for errors to add up"};
  std::vector<Case> cases;
  for (Types types : {kF64, kF32, kTf32, kF32x, kF16, kBf16, kE4m3, kE5m2}) {
    // A narrow result would hide an error in the sum.
    types.result = types.sum();
    cases.push_back(
        {.shape = kDeep, .types = types, .layout = "nt", .data = Data::Normal});
  }
  cases.push_back({.shape = kDeep,
                   .types = kBf16,
                   .alpha = 0.375,
                   .beta = -1.5,
                   .data = Data::Normal});
  check(cases);
}

/// The root of the mean square of the differences.
double distance(const Array &x, const Array &y) {
  double sum = 0, count = 0;
  forEachIndex(x.sizes(), [&](const Index &at) {
    sum += (x[at] - y[at]) * (x[at] - y[at]);
    ++count;
  });
  return std::sqrt(sum / count);
}

TEST_P(ElementTypes, F32xIsAsAccurateAsALoopInF32) {
  constexpr Shape kDeep = {256, 256, 2048,
                           "deep enough for truncation to drift"};
  TestProgram program =
      programOf({.shape = kDeep, .types = kF32x, .data = Data::Normal});
  const Array &a = program.inputs[0].values, &b = program.inputs[1].values;
  const Array &exact = program.results[0].operand.values;
  // The first rows are a large enough sample.
  Array loop({1, 16, kDeep.n}, [&](const Index &at) {
    float sum = 0;
    for (int64_t k = 0; k < kDeep.k; ++k)
      sum += static_cast<float>(a[{0, at[Row], k}] * b[{0, k, at[Column]}]);
    return sum;
  });

  Trial trial(Queue(device), program);
  trial.launch(kernelFor(device, program)).wait();
  EXPECT_EQ(trial.faults(), "");
  EXPECT_LE(distance(trial.result(), exact), 2 * distance(loop, exact));
}

/// A case that multiplies each of `values` by one.
Case timesOne(const Types &types, const std::vector<double> &values) {
  return {.shape = {std::ssize(values), 1, 1, "each value times one"},
          .types = types,
          .edit = [=](Array &a, Array &b, Array &) {
            a = Array(a.sizes(),
                      [&](const Index &at) { return values[at[Row]]; });
            b = Array(b.sizes(), 1);
          }};
}

std::vector<double> allValuesOf(ElementType type) {
  std::vector<double> values(std::size_t{1} << (8 * bytesOf(type)));
  for (std::size_t bits = 0; bits < values.size(); ++bits)
    values[bits] = decode(type, reinterpret_cast<const std::byte *>(&bits));
  return values;
}

TEST_P(ElementTypes, EveryNarrowFloatIsReadExactly) {
  std::vector<Case> cases;
  for (ElementType type : {F16, BF16, E4M3, E5M2}) {
    std::vector<double> values = allValuesOf(type);
    // OpenCL lets a device flush what is subnormal in f32.
    std::erase_if(values,
                  [](double value) { return std::abs(value) < 0x1p-126; });
    cases.push_back(timesOne({type, type, F32}, values));
  }
  check(cases);
}

TEST_P(ElementTypes, ResultsRoundToNearestEven) {
  std::vector<Case> cases;
  for (ElementType type : {F16, BF16, E4M3, E5M2}) {
    std::vector<double> values = {1e30, -1e30, INFINITY, NAN};
    for (double value : allValuesOf(type)) {
      if (!std::isfinite(value) || std::abs(value) < 0x1p-120)
        continue;
      // The tie above each value, and the tie's neighbours in f32.
      double half = std::ldexp(epsilonOf(type) / 2, std::ilogb(value));
      auto tie = static_cast<float>(value + std::copysign(half, value));
      values.insert(values.end(), {tie, std::nextafter(tie, 0.0F),
                                   std::nextafter(tie, 2 * tie)});
    }
    cases.push_back(timesOne({F32, F32, type}, values));
  }
  check(cases);
}

TEST_P(ElementTypes, NanAndInfinityStayInTheirRowAndColumn) {
  std::vector<Case> cases;
  for (const Types &types : {kF32, kBf16, kF16, kE5m2, kF32x})
    cases.push_back({.shape = kRagged,
                     .types = types,
                     .layout = "nt",
                     .edit = [](Array &a, Array &b, Array &) {
                       a[{0, 5, kRagged.k - 1}] = NAN;
                       a[{0, kRagged.m - 1, 0}] = INFINITY;
                       b[{0, kRagged.k - 1, kRagged.n - 1}] = -INFINITY;
                     }});
  // So small a problem would not be split by default.
  cases.push_back(cases.back());
  cases.back().schedule =
      "tile = [2, 2, 1], workers = [1, 1], split_precision = true";
  check(cases);
}

} // namespace
} // namespace hetero::test
