// Attention as programs write it: a product, a softmax and a product.

#include "test/device/DeviceTest.h"
#include "test/device/harness/Mlir.h"
#include "test/device/harness/Simulation.h"

#include <cmath>
#include <regex>

namespace hetero::test {
namespace {

/// Query i sees the keys from `i - behind` to `i + ahead` that are below its
/// batch's length. All of those are known only at the launch.
struct AttentionCase {
  int64_t batch = 2, queries = 149, keys = 157, depth = 32, width = 32;
  ElementType type = F16;
  int64_t behind = 1000000, ahead = 1000000;
  std::vector<double> lengths; ///< By default, all keys.
  double scale = 0.25;
  /// The scores get a soft cap, and a bias that hides every seventh row.
  bool hasBias = false;
  View view = {.guarded = false};
  std::string schedule;
};

constexpr const char *kProgram = R"(
!q = tensor<?x?xDEPTHxTYPE>
!v = tensor<?x?xWIDTHxTYPE>
!scores = tensor<?x?x?xf32>
!weights = tensor<?x?x?xTYPE>
!rows = tensor<?x?xf32>
func.func @attention(%q: !q, %k: !q, %v: !v, %lengths: tensor<?xi32>, %bias: tensor<?x?xf32>,
                     %behind: i32, %ahead: i32, %scale: f32) -> !v {
  %none = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %s = hetero.gemm %q, %k transposed : !q, !q -> !scores
      epilogue (%lengths[0], %bias, %behind, %ahead, %scale) : tensor<?xi32>, tensor<?x?xf32>, i32, i32, f32 {
  ^bb0(%product: f32, %length: i32, %term: f32, %back: i32, %forth: i32, %factor: f32):
    %scaled = arith.mulf %product, %factor : f32
    %capped = math.tanh %scaled : f32
    %biased = arith.addf %capped, %term : f32
    %row = hetero.index 1
    %column = hetero.index 2
    %i = arith.index_cast %row : index to i32
    %j = arith.index_cast %column : index to i32
    %first = arith.subi %i, %back : i32
    %last = arith.addi %i, %forth : i32
    %early = arith.cmpi slt, %j, %first : i32
    %late = arith.cmpi sgt, %j, %last : i32
    %outside = arith.ori %early, %late : i1
    %written = arith.cmpi slt, %j, %length : i32
    %hidden = arith.constant 0xFF800000 : f32
    %near = arith.select %outside, %hidden, SCORE : f32
    %score = arith.select %written, %near, %hidden : f32
    hetero.yield %score : f32
  }
  %top = hetero.reduce (%s) over [2] init (%none) : (!scores, f32) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %greater = arith.maximumf %a, %b : f32
    hetero.yield %greater : f32
  }
  %e = hetero.map (%s, %top[0, 1]) : !scores, !rows -> !scores {
  ^bb0(%score: f32, %greatest: f32):
    %below = arith.subf %score, %greatest : f32
    %power = math.exp %below : f32
    hetero.yield %power : f32
  }
  %total = hetero.reduce (%e) over [2] init (%zero) : (!scores, f32) -> !rows {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    hetero.yield %sum : f32
  }
  %p = hetero.map (%e, %total[0, 1], %top[0, 1], %none, %zero) : !scores, !rows, !rows, f32, f32 -> !weights {
  ^bb0(%power: f32, %sum: f32, %greatest: f32, %hidden: f32, %nothing: f32):
    %share = arith.divf %power, %sum : f32
    %masked = arith.cmpf oeq, %greatest, %hidden : f32
    %weight = arith.select %masked, %nothing, %share : f32
    %rounded = arith.CAST %weight : f32 to TYPE
    hetero.yield %rounded : TYPE
  }
  %o = hetero.gemm %p, %v : !weights, !v -> !v
  return %o : !v
})";

std::string mlirOf(const AttentionCase &test) {
  std::string text = kProgram;
  auto replace = [&](const char *name, const std::string &value) {
    text = std::regex_replace(text, std::regex(name), value);
  };
  replace("CAST", test.type == F32 ? "bitcast" : "truncf");
  replace("SCORE", test.hasBias ? "%biased" : "%scaled");
  replace("DEPTH", std::to_string(test.depth));
  replace("WIDTH", std::to_string(test.width));
  replace("TYPE", mlirNameOf(test.type));
  return text;
}

TestProgram programOf(const AttentionCase &test) {
  auto real = [](int64_t x) { return static_cast<double>(x); };
  Array q = normals({test.batch, test.queries, test.depth}, 1, test.type);
  Array k = normals({test.batch, test.keys, test.depth}, 2, test.type);
  Array v = normals({test.batch, test.keys, test.width}, 3, test.type);
  Array lengths({test.batch, 1, 1}, [&](const Index &at) {
    return test.lengths.empty() ? real(test.keys) : test.lengths[at[Batch]];
  });
  Array bias({1, test.queries, test.keys}, [&](const Index &at) {
    return at[Row] % 7 == 6 ? -HUGE_VAL : real((at[Row] + 3 * at[Column]) % 5);
  });
  Array products = product(
      q, Array({test.batch, test.depth, test.keys}, [&](const Index &at) {
        return k[{at[Batch], at[Column], at[Row]}];
      }));
  // The scores are small, so no maximum is needed.
  Array powers(products.sizes(), [&](const Index &at) {
    double score = products[at] * test.scale;
    auto last = static_cast<int32_t>(at[Row] + test.ahead); // It may wrap.
    bool isSeen = at[Column] >= at[Row] - test.behind && at[Column] <= last &&
                  real(at[Column]) < lengths[at];
    return isSeen ? std::exp(test.hasBias ? std::tanh(score) + bias[at] : score)
                  : 0;
  });
  Array totals = product(powers, Array({1, test.keys, 1}, 1));
  auto meanOf = [&](const Array &values, double factor) {
    Array sums = product(powers, values);
    return Array(sums.sizes(), [&](const Index &at) {
      return totals[at] == 0 ? 0 : factor * sums[at] / totals[at];
    });
  };
  auto tensor = [&](const Array &values) {
    return Operand{test.type, values, {Batch, Row, Column}, test.view};
  };
  auto number = [](ElementType type, double value) {
    return Operand{type, Array({1, 1, 1}, value), {}};
  };
  double error = epsilonOf(test.type) + 200 * epsilonOf(F32);
  return {.mlir = mlirOf(test),
          .inputs = {tensor(q), tensor(k), tensor(v),
                     Operand{I32, lengths, {Batch}}, Operand{F32, bias},
                     number(I32, real(test.behind)),
                     number(I32, real(test.ahead)), number(F32, test.scale)},
          .results = {{tensor(meanOf(v, 1)), meanOf(absolute(v), error)}},
          .options = {.schedule = test.schedule}};
}

class Attention : public DeviceTest {
protected:
  void checkAll(const std::vector<AttentionCase> &cases) const {
    std::vector<TestProgram> programs;
    programs.reserve(cases.size());
    for (const AttentionCase &test : cases)
      programs.push_back(programOf(test));
    check(programs);
  }
};
HETERO_INSTANTIATE_ON_DEVICES(Attention);

// Each buffer ends where its tensor does, so that a sanitizer sees a stray
// read.
TEST_P(Attention, SkipsOnlyMaskedKeys) {
  checkAll({{},
            {.queries = 420, .keys = 420, .ahead = 0},
            {.queries = 420, .keys = 420, .behind = 70, .ahead = -3},
            {.keys = 420, .lengths = {0, 300}},
            {.ahead = INT32_MAX - 100},
            {.ahead = 0, .scale = -0.25},
            {.keys = 0}});
}

TEST_P(Attention, SplitsTheKeysOfFewQueries) {
  checkAll({{.queries = 3, .keys = 9001, .lengths = {9001, 130}},
            {.batch = 1, .queries = 3, .keys = 9001, .lengths = {0}}});
}

TEST_P(Attention, TakesAnyCodeOnTheScores) {
  checkAll(
      {{.depth = 24, .width = 40, .type = F32, .ahead = 9, .hasBias = true}});
}

TEST_P(Attention, TakesAnyLayout) {
  if (isGpu())
    checkAll({{.type = BF16, .view = {.columnMajor = true}},
              {.depth = 256, .width = 256, .ahead = 0},
              {.depth = 72, .width = 72, .view = {}}});
  checkAll({{.view = {.pitch = Pitch::Odd, .offset = 1}}});
}

void simulate(const std::string &target, std::vector<AttentionCase> cases) {
  auto programAt = [&](std::size_t index) {
    return withPlainResults(programOf(cases[index]));
  };
  expectNoFaults(
      cases.size(),
      [&](std::size_t index) {
        return faultsInSimulation({target}, programAt(index));
      },
      [&](std::size_t index) { return describe(programAt(index)); });
}

TEST(SimulatedAttention, OnHopper) {
  simulate(
      "sm_90a",
      {{.queries = 140,
        .keys = 90,
        .behind = 70,
        .ahead = 0,
        .lengths = {90, 40},
        .schedule = "tile = [128, 32, 32], instruction = wgmma"},
       {.batch = 1,
        .queries = 5,
        .keys = 90,
        .hasBias = true,
        .schedule = "tile = [64, 32, 16], instruction = wgmma, split_k = 4"}});
}

TEST(SimulatedAttention, OnACpu) {
  simulate("host", {{.queries = 21, .keys = 40, .ahead = 9, .hasBias = true},
                    {.batch = 1, .queries = 3, .keys = 70, .width = 20}});
}

TEST(SimulatedAttention, OnAmpere) {
  simulate("sm_80", {{.batch = 1, .queries = 70, .keys = 70, .ahead = 0},
                     {.batch = 1, .queries = 40, .keys = 50, .type = F32}});
}

} // namespace
} // namespace hetero::test
