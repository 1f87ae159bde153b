// Faults that GEMM libraries have shipped, each tested as a whole kind.

#include "test/device/DeviceTest.h"

#include <cmath>
#include <future>

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(KnownFaults);

constexpr Shape kSplit = {24, 40, 4100, "a second kernel may finish the sum"};

void fillWithOnes(Array &a, Array &b, Array &) {
  a = Array(a.sizes(), 1);
  b = Array(b.sizes(), 1);
}

TEST_P(KnownFaults, BetaZeroDoesNotReadC) {
  auto nanInC = [](Array &a, Array &b, Array &c) {
    fillWithOnes(a, b, c);
    c = Array(c.sizes(), NAN);
  };
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    if (isFloat(types.result))
      for (const Shape &shape :
           {Shape{1, 1, 1, "one times one"}, kRagged, kSplit})
        for (Update update : {Update::Apart, Update::InPlace})
          cases.push_back({.shape = shape,
                           .types = types,
                           .alpha = 1,
                           .beta = 0,
                           .update = update,
                           .edit = nanInC});
  check(cases);
}

TEST_P(KnownFaults, AlphaZeroDoesNotReadAOrB) {
  auto nanInFactors = [](Array &a, Array &b, Array &) {
    a = Array(a.sizes(), NAN);
    b = Array(b.sizes(), NAN);
  };
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    if (isFloat(types.a))
      for (const Shape &shape : {kRagged, kSplit})
        for (double beta : {0.0, -2.0})
          cases.push_back({.shape = shape,
                           .types = types,
                           .alpha = 0,
                           .beta = beta,
                           .edit = nanInFactors});
  check(cases);
}

TEST_P(KnownFaults, AnEmptySumIsZero) {
  constexpr Shape kNoK = {149, 141, 0, "no K steps"};
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath()) {
    cases.push_back({kNoK, types});
    cases.push_back({.shape = kNoK, .types = types, .alpha = 2, .beta = -3});
  }
  cases.push_back(
      {.shape = kNoK, .types = kBf16, .staticSizes = true, .epilogue = "bias"});
  check(cases);
}

TEST_P(KnownFaults, AnEmptyResultSucceeds) {
  constexpr std::array<Shape, 4> kShapes = {{{0, 141, 157, "no rows"},
                                             {149, 0, 157, "no columns"},
                                             {0, 0, 0, "nothing at all"},
                                             {67, 41, 35, "no matrices", 0}}};
  std::vector<Case> cases;
  for (const Types &types : {kF32, kBf16})
    for (const Shape &shape : kShapes)
      cases.push_back({shape, types});
  cases.push_back({.shape = kShapes[0], .staticSizes = true});
  check(cases);
}

// CUDA's grid has only 16 bits along y and z.
TEST_P(KnownFaults, MoreThan65535BatchesOrTiles) {
  constexpr int64_t kMany = 66000;
  constexpr const char *kSmallTiles = "tile = [2, 2, 1], workers = [1, 1]";
  std::vector<Case> cases = {
      {.shape = {2 * kMany, 3, 2, "many rows of tiles"},
       .schedule = kSmallTiles},
      {.shape = {3, 2 * kMany, 2, "many columns of tiles"},
       .schedule = kSmallTiles}};
  for (const Types &types : {kF32, kBf16, kI8})
    cases.push_back({{2, 3, 4, "many batches", kMany}, types, "nt"});
  check(cases);
}

TEST_P(KnownFaults, TinyColumnMajorMatrices) {
  std::vector<Case> cases;
  for (const Types &types : {kF16, kF32, kI8})
    cases.push_back(
        Case{{2, 4, 3, "no row reaches a vector's width"}, types}.withViews(
            {.pitch = Pitch::Dense, .columnMajor = true}));
  check(cases);
}

TEST_P(KnownFaults, EachTensorMovedByOneElement) {
  constexpr Shape kAligned = {64, 64, 64, "all but the address is aligned"};
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    if (isGpu() || types.a == BF16 || types.a == F16)
      for (View Case::*tensor :
           {&Case::a, &Case::b, &Case::extras, &Case::result}) {
        Case test = {
            .shape = kAligned, .types = types, .beta = 1, .epilogue = "bias"};
        (cases.emplace_back(test.withViews(kDense)).*tensor).offset = 1;
      }
  check(cases);
}

TEST_P(KnownFaults, ResultRowsThatEndInsideAVector) {
  std::vector<Case> cases;
  for (const Types &types : {kBf16, Types{I8, I8, I8}})
    for (int64_t n : {9, 10, 12, 15})
      for (Pitch pitch : {Pitch::Dense, Pitch::Aligned})
        cases.push_back(
            {.shape = {8, n, 8, "a wide store would pass the row's end"},
             .types = types,
             .result = {pitch}});
  check(cases);
}

TEST_P(KnownFaults, KThatIsNoMultipleOfTheInstructions) {
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    for (int64_t k : {17, 24, 31})
      cases.push_back({.shape = {64, 64, k, "a sum of ones counts K"},
                       .types = types,
                       .layout = "nt",
                       .edit = fillWithOnes});
  check(cases);
}

TEST_P(KnownFaults, NineColumnsOfTilesInAnyOrder) {
  std::vector<Case> cases;
  for (const char *order :
       {"group = 4", "group = 8, resident = 1", "resident = 2"})
    for (const Shape &shape :
         {Shape{9 * 16, 9 * 16, 20, "nine by nine tiles"},
          Shape{9 * 16 + 1, 9 * 16, 20, "ten rows of them"},
          Shape{3 * 16, 9 * 16, 20, "fewer rows than a group"},
          Shape{3 * 16, 9 * 16, 20, "groups end with a batch", 3}})
      cases.push_back({.shape = shape, .schedule = smallTiles(order)});
  check(cases);
}

TEST_P(KnownFaults, F32IsNeverSilentlyTf32) {
  auto identityTimesCount = [](Array &a, Array &b, Array &) {
    a = Array(a.sizes(), [](const Index &at) { return at[Row] == at[Column]; });
    b = Array(b.sizes(), [&](const Index &at) {
      return at[Row] * b.sizes()[Column] + at[Column];
    });
  };
  std::vector<Case> cases;
  for (const Shape &shape :
       {Shape{46, 46, 46, "tf32 rounds from 2049 on"},
        Shape{640, 640, 640, "large enough for tensor cores"}})
    cases.push_back(
        Case{.shape = shape, .edit = identityTimesCount}.withViews(kDense));
  check(cases);
}

// Every view here has NaN and infinity around it. These are the views whose
// loads are most tempted: their last vector lies partly outside.
TEST_P(KnownFaults, NanNextToAViewStaysOut) {
  std::vector<Case> cases;
  for (const Types &types : typesOfEachPath())
    for (const char *layout : {"nt", "tn"})
      for (int64_t over : {1, 2, 7})
        cases.push_back(
            {{144 + over, 144 + over, 144 + over, "just past a vector"},
             types,
             layout});
  check(cases);
}

TEST_P(KnownFaults, AKernelFromOneThreadRunsOnAnother) {
  TestProgram program = programOf({kRagged, kBf16});
  auto onNewThread = [](auto work) {
    return std::async(std::launch::async, work).get();
  };
  Trial first(Queue(device), program), second(Queue(device), program);
  Kernel kernel = onNewThread([&] {
    Kernel compiled = jit(device, program.mlir);
    first.launch(compiled).wait();
    return compiled;
  });
  onNewThread([&] { return second.launch(kernel); }).wait();
  EXPECT_EQ(second.faults(), "");
}

/// A square matrix on the device, whose blocks are a kernel's arguments.
class Blocks {
public:
  static constexpr int64_t kSize = 96;

  explicit Blocks(const Device &device)
      : queue(device),
        whole(queue, {F32, values}, GuardedTensor::Contents::Values) {}

  [[nodiscard]] Tensor at(int64_t row, int64_t column, int64_t rows,
                          int64_t columns) const {
    return whole.tensor()
        .slice(0, row, row + rows)
        .slice(1, column, column + columns);
  }

  Array values = integers({1, kSize, kSize}, 1);
  Queue queue;
  GuardedTensor whole;
};

TEST_P(KnownFaults, AResultThatOverlapsAnOperandIsRefused) {
  Blocks blocks(device);
  Tensor a = blocks.at(0, 0, 16, 16), b = blocks.at(40, 40, 16, 16);
  Kernel kernel = jit(device, Gemm::like(a, b, a));
  for (const Tensor &result : {a, b.transposed(), blocks.at(15, 15, 16, 16),
                               blocks.at(25, 55, 16, 16)})
    EXPECT_THAT([&] { blocks.queue.launch(kernel, {a, b}, {result}); },
                throwsError(Error::Code::InvalidArgument, "share"));
  EXPECT_EQ(blocks.whole.read().changedInside, 0);
}

// LU's trailing update: A22 -= A21 A12.
TEST_P(KnownFaults, DisjointBlocksOfOneMatrixRun) {
  constexpr int64_t kPanel = 19, kRest = Blocks::kSize - kPanel;
  Blocks blocks(device);
  Tensor trailing = blocks.at(kPanel, kPanel, kRest, kRest);
  Kernel kernel = jit(device, Gemm{.alpha = true, .c = F32});
  blocks.queue
      .launch(kernel,
              {blocks.at(kPanel, 0, kRest, kPanel),
               blocks.at(0, kPanel, kPanel, kRest), -1, 1, trailing},
              {trailing})
      .wait();

  const Array &before = blocks.values;
  Array expected(before.sizes(), [&](const Index &at) {
    double value = before[at];
    if (at[Row] >= kPanel && at[Column] >= kPanel)
      for (int64_t k = 0; k < kPanel; ++k)
        value -= before[{0, at[Row], k}] * before[{0, k, at[Column]}];
    return value;
  });
  GuardedTensor::Snapshot after = blocks.whole.read();
  EXPECT_EQ(compare(after.values, {{F32, expected}}), "");
  EXPECT_THAT(after.changedOutside, testing::IsEmpty());
}

} // namespace
} // namespace hetero::test
