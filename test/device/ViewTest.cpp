// Where tensors lie: strides, offsets, batches, vectors and very long reaches.

#include "test/device/DeviceTest.h"

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Views);

TEST_P(Views, OfEveryKindOnEveryTensor) {
  constexpr std::array<View, 7> kViews = {{
      {.columnMajor = true},
      {.pitch = Pitch::Odd},
      {.pitch = Pitch::Odd, .columnMajor = true, .offset = 3},
      {.offset = 16}, // Aligned for vectors, but not for a cache line.
      {.step = 2},    // No axis has unit stride.
      {.reversed = true},
      {.pitch = Pitch::Dense, .columnMajor = true},
  }};
  std::vector<Case> cases;
  for (const Types &types : {kF32, kBf16, kI8})
    for (const View &view : kViews)
      cases.push_back(Case{
          .shape = kRagged, .types = types, .beta = 2, .epilogue = "residual"}
                          .withViews(view));
  check(cases);
}

TEST_P(Views, ThatDisagreeWithTheResult) {
  constexpr View kColumnMajor = {.columnMajor = true};
  std::vector<Case> cases;
  for (const Types &types : {kF32, kBf16}) {
    Case base = {
        .shape = kEven, .types = types, .beta = 1, .epilogue = "residual"};
    cases.emplace_back(base).result = kColumnMajor;
    cases.emplace_back(base).extras = kColumnMajor;
    cases.emplace_back(base).extras = {.shared = true};
  }
  check(cases);
}

TEST_P(Views, Batches) {
  constexpr Shape kBatch = {67, 41, 35, "ragged matrices back to back", 5};
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath()) {
    Case base = {.shape = kBatch, .types = types, .layout = "nt"};
    cases.push_back(base);
    cases.emplace_back(base).b.shared = true;
    if (types.a != BF16 && (types.a != F32 || !isGpu()))
      continue;
    cases.push_back(base.withViews(kDense));
    cases.push_back(base.withViews({.columnMajor = true}));
    cases.emplace_back(base).a.shared = true;
    cases.emplace_back(base).form = Form::OneA;
    cases.emplace_back(base).form = Form::OneB;
    cases.emplace_back(base).shape = {24, 16, 3000, "a batch with a long K", 2};
  }
  check(cases);
}

TEST_P(Views, MatrixVectorProducts) {
  constexpr Shape kColumn = {301, 1, 1031, "a ragged matrix times a vector"};
  constexpr Shape kRow = {1, 301, 1031, "a vector times a ragged matrix"};
  std::vector<Case> cases;
  for (const Types &types : {kF32, kBf16})
    for (const char *layout : {"nn", "tt"}) {
      cases.push_back({kColumn, types, layout, Form::MatrixVector});
      cases.push_back({kRow, types, layout, Form::VectorMatrix});
    }
  cases.push_back(Case{.shape = kColumn,
                       .types = kI8,
                       .form = Form::MatrixVector,
                       .alpha = 3,
                       .beta = -1}
                      .withViews({.step = 3}));
  cases.push_back({.shape = {1, 77, 130, "one vector times a batch", 3},
                   .types = kF16,
                   .form = Form::VectorMatrix,
                   .epilogue = "bias"});
  check(cases);
}

// Most of each buffer is never touched, so it takes no real memory on a CPU.
TEST_P(Views, OffsetsPast32Bits) {
  constexpr int64_t kPastSigned = (int64_t{1} << 31) / 8 * 9;
  constexpr int64_t kPastUnsigned = (int64_t{1} << 32) / 8 * 9;
  constexpr Shape kRows = {40, 48, 40, "the last rows lie out of 32-bit reach"};
  constexpr Shape kTwo = {40, 48, 40, "a single stride exceeds 32 bits", 2};
  constexpr Types kBytes = {I8, I8, I8};

  // A GPU does set the memory aside, so only a few cases run at once.
  auto atOnce = static_cast<std::size_t>(
      std::max<int64_t>(device.info().memoryBytes / 2 / kPastUnsigned, 1));
  int64_t reach = device.info().maxBufferBytes > kPastUnsigned + (1 << 20)
                      ? kPastUnsigned
                      : kPastSigned;
  std::vector<Case> cases;
  for (View Case::*tensor :
       {&Case::a, &Case::b, &Case::extras, &Case::result}) {
    Case base = {.shape = kRows, .types = kBytes, .beta = 1};
    cases.emplace_back(base).*tensor = {.reach = reach};
    cases.emplace_back(base).*
        tensor = {.pitch = Pitch::Odd, .columnMajor = true, .reach = reach};
    base.shape = kTwo;
    cases.emplace_back(base).*tensor = {.reach = reach};
  }
  std::size_t ran = 0;
  for (std::span rest = cases; !rest.empty();) {
    std::span some = rest.first(std::min(atOnce, rest.size()));
    ran += check(std::vector(some.begin(), some.end()));
    rest = rest.subspan(some.size());
  }
  if (ran == 0 && !HasFailure())
    GTEST_SKIP() << "a buffer may have only " << device.info().maxBufferBytes
                 << " bytes";
}

} // namespace
} // namespace hetero::test
