// Formulas of several ops: the named activations, which are computed as a
// whole, and those that must be rounded op by op.

#include "check/Reference.h"
#include "check/simulate/Simulate.h"
#include "runtime/Internal.h"
#include "test/device/math/MathTest.h"
#include "test/device/math/Scalars.h"

#include <cmath>
#include <cstring>
#include <numbers>

namespace hetero::test {
namespace {

struct Named {
  const char *name;
  Expr (*build)(const Expr &);
  /// The activation is x times this.
  Exact (*gate)(Exact);
};

const std::array kActivations = {
    Named{"silu", silu, [](Exact x) { return 1 / (1 + std::exp(-x)); }},
    Named{"gelu", gelu,
          [](Exact x) {
            Exact u = std::sqrt(2 / std::numbers::pi_v<Exact>) *
                      (x + (0.044715L * x * x * x));
            return 1 / (1 + std::exp(-2 * u));
          }},
    Named{"geluErf", geluErf,
          [](Exact x) { return std::erfc(-x / std::sqrt(2.0L)) / 2; }}};

template <typename T>
std::vector<T> arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> x = {0, Limits::quiet_NaN()};
  for (T size : {Limits::infinity(), Limits::max(), T(1e30), T(1e15), T(1e-20)})
    x.insert(x.end(), {size, -size});
  for (int step = -2000; step <= 2000; ++step)
    x.insert(x.end(), {step * T(0.00493), step * T(0.0551), step * T(0.401)});
  return x;
}

Exact valueOf(const Named &named, Exact x) {
  return x == -INFINITY ? 0 : x * named.gate(x);
}

/// The table of activations in docs/numerics.md.
template <typename T>
void expectAccurate(const Named &named, const std::vector<T> &x,
                    const T *results) {
  constexpr bool kIsSingle = sizeof(T) == 4;
  Exact floor = kIsSingle ? 1e-35L : 1e-300L;
  for (std::size_t i = 0; i < x.size(); ++i) {
    Exact exact = valueOf(named, x[i]);
    Exact result = results[i];
    Exact relative = kIsSingle ? 1e-4L : 1e-12L;
    if (x[i] >= -1)
      relative = kIsSingle ? 1e-6L : 2e-15L;
    ASSERT_TRUE(std::isnan(exact)
                    ? std::isnan(result)
                    : result == exact ||
                          std::abs(result - exact) <=
                              std::max(relative * std::abs(exact),
                                       std::abs(exact) < floor ? floor : 0))
        << named.name << "(" << x[i] << ") is " << result << ", not " << exact;
  }
}

/// The activation of a column of numbers times 1.
template <typename T>
Gemm productFor(const Named &named) {
  ElementType type = elementTypeOf<T>();
  return {.a = type,
          .b = type,
          .result = type,
          .epilogue = named.build(Expr::acc())};
}

class Formulas : public MathTest {
protected:
  template <typename T>
  void check(const Named &named) {
    std::vector<T> x = arguments<T>();
    std::vector<T> results(x.size());
    T one = 1;
    ElementType type = elementTypeOf<T>();
    Queue(device)
        .launch(
            jit(device, productFor<T>(named)),
            {Tensor(x.data(), type, {x.size(), 1}), Tensor(&one, type, {1, 1})},
            {Tensor(results.data(), type, {x.size(), 1})})
        .wait();
    expectAccurate(named, x, results.data());
  }
};

TEST_P(Formulas, NamedActivationsKeepTheirTails) {
  for (const Named &named : kActivations) {
    check<float>(named);
    if (device.info().hasF64)
      check<double>(named);
  }
}

TEST_P(Formulas, SigmoidAndGate) {
  std::vector<float> x;
  for (int step = -1400; step <= 1400; ++step)
    x.push_back(static_cast<float>(step) * 0.0627F);
  const std::string one = "%one = arith.constant 1.0 : f32\n";
  std::vector<float> negated(x.size());
  std::ranges::transform(x, negated.begin(), std::negate<>());
  std::vector<float> logistic = map(one + R"(
      %e = math.exp %y : f32
      %d = arith.addf %one, %e : f32
      %r = arith.divf %x, %d : f32)",
                                    x, negated);
  std::vector<float> gate = map(one + R"(
      %t = math.tanh %x : f32
      %r = arith.addf %t, %one : f32)",
                                x, x);
  for (std::size_t index = 0; index < x.size(); ++index) {
    Exact at = x[index];
    ASSERT_LE(kSingle.ulpsBetween(logistic[index], at / (1 + std::exp(-at))),
              6 + 1.5 * std::max<Exact>(-at, 0))
        << at;
    ASSERT_LE(std::abs(gate[index] - (1 + std::tanh(at))), 0x1p-21) << at;
  }
}

TEST_P(Formulas, ProductAndSumAreRoundedApart) {
  // The square is 1 + 2^-11 + 2^-24, whose last term only an fma would keep.
  std::vector<float> x = {1 + 0x1p-12F};
  std::vector<float> y = {-(1 + 0x1p-11F)};
  EXPECT_EQ(
      map("%p = arith.mulf %x, %x : !T\n %r = arith.addf %p, %y : !T", x, y),
      std::vector<float>{0});
}

// At these arguments an FMA cancels, so that a device which rounds its product
// would be 50 to 500 ulp off.
TEST_P(Formulas, FunctionsNeedNoFusedProduct) {
  struct Sample {
    std::string op;
    float x, y;
    double exact;
  };
  for (const auto &[op, x, y, exact] : std::vector<Sample>{
           {"exp %x", -83.20617F, 0, std::exp(double{-83.20617F})},
           {"exp2 %x", -94.09647F, 0, std::exp2(double{-94.09647F})},
           {"erfc %x", 8.499308F, 0, std::erfc(double{8.499308F})},
           {"acos %x", 0.99987835F, 0, std::acos(double{0.99987835F})},
           {"powf %x, %y", 0.9999916F, 9403538,
            std::pow(double{0.9999916F}, 9403538)}})
    EXPECT_NEAR(map<float>("%r = math." + op + " : f32", {x}, {y})[0], exact,
                exact * 0x1p-20)
        << op;
}

// Mesa would take the one conversion to undo the other.
TEST_P(Formulas, ATruncationIsNotUndone) {
  if (!device.info().hasF64)
    GTEST_SKIP() << "the device has no f64";
  std::vector<double> x = {0.1, 1e300};
  EXPECT_EQ(map(R"(%n = arith.truncf %x : f64 to f32
                   %r = arith.extf %n : f32 to f64)",
                x, x),
            (std::vector<double>{0.1F, INFINITY}));
}

TEST_P(Formulas, AnFmaSurvivesItsProductsOverflow) {
  if (!device.info().hasF64)
    GTEST_SKIP() << "the device has no f64";
  EXPECT_EQ(map<double>(R"(%z = arith.negf %x : !T
                           %r = math.fma %x, %y, %z : !T)",
                        {0x1p1023}, {2.5}),
            std::vector<double>{0x1.8p1023});
}

TEST_P(Formulas, IntegerPowerKeepsItsSign) {
  std::vector<float> x = {-1, -2, -0.5F};
  EXPECT_EQ(map(R"(%n = arith.constant 16777217 : i32
                   %r = math.fpowi %x, %n : f32, i32)",
                x, x),
            (std::vector<float>{-1, -INFINITY, 0}));
}

HETERO_MATH_SUITE(Formulas);

simulate::ArrayArgument columnOf(const std::vector<float> &values) {
  reference::Sizes sizes = {std::ssize(values), 1};
  reference::Array array(ElementType::F32, sizes);
  std::memcpy(array.data(), values.data(), array.bytes());
  return {array, {sizes, {1, 1}}};
}

TEST(WithoutDevice, EveryStageOfTheSimulatorKeepsTheActivations) {
  std::vector<float> x = {-INFINITY, -9, -7, -5, -0.5F, 0, 3, INFINITY, NAN};
  for (const Named &named : kActivations)
    for (const char *target : {"sm_90a", "host"}) {
      auto program = compiler::Program::describe(productFor<float>(named));
      simulate::runEachPass(
          program, {.name = target},
          runtime::denseGuard(program.signature(),
                              {Extents{x.size(), 1}, Extents{1, 1}}),
          {}, {columnOf(x), columnOf({1})},
          [&](const simulate::PassOutcome &outcome) {
            SCOPED_TRACE(outcome.pass);
            ASSERT_EQ(outcome.fault, "");
            expectAccurate(
                named, x,
                reinterpret_cast<const float *>(outcome.results.at(0).data()));
          });
    }
}

TEST(WithoutDevice, TheReferenceBoundsTheActivationsClosely) {
  std::vector<float> x = {-9, -7, -5, -0.75F, 3, -INFINITY};
  simulate::ArrayArgument a = columnOf(x), b = columnOf({1});
  for (const Named &named : kActivations) {
    auto program = compiler::Program::describe(productFor<float>(named));
    reference::Bounds bounds =
        reference::Reference(program, {a.layout, b.layout})
            .evaluate({a.array, b.array})
            .at(0);
    std::vector<double> low(x.size()), high(x.size());
    bounds.low.load(0, low);
    bounds.high.load(0, high);
    for (std::size_t i = 0; i < x.size(); ++i) {
      Exact exact = valueOf(named, x[i]);
      EXPECT_TRUE(low[i] <= exact && exact <= high[i] &&
                  high[i] - low[i] < (0.01 * std::abs(exact)) + 1e-34)
          << named.name << "(" << x[i] << ") in " << low[i] << " to "
          << high[i];
    }
  }
}

} // namespace
} // namespace hetero::test
