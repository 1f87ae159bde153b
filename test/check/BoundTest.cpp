// The error bound admits what correct devices compute, and little else.

#include "check/reference/Formats.h"
#include "explore/workload/Arguments.h"
#include "test/check/Simulated.h"

#include <gmock/gmock.h>

namespace hetero::explore {
namespace {

using reference::Bounds;
using reference::compare;

struct Trial {
  Trial(const std::string &type, std::int64_t size, std::int64_t depth)
      : workload(makeWorkload({size, size, depth, 1, type, "nt"})),
        inputs(workload.makeInputs()) {}

  Bounds bounds() const {
    return workload.makeReference(std::nullopt).evaluate(inputs).front();
  }
  Array run(const SimulatedDevice &device) const {
    return device.multiply(inputs[0], inputs[1], workload.outputs[0].type);
  }

  template <typename Change>
  void change(int input, const Change &function) {
    std::vector<double> values(inputs[input].count());
    inputs[input].load(0, values);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = function(values[i], i % inputs[input].sizes()[1]);
    inputs[input].store(0, values);
  }

  Workload workload;
  std::vector<Array> inputs;
};

struct Case {
  const char *name;
  const char *type;
  std::int64_t size;
  std::int64_t depth;
  SimulatedDevice device;
};

class Bound : public testing::TestWithParam<Case> {
protected:
  Trial trial{GetParam().type, GetParam().size, GetParam().depth};
  SimulatedDevice device = GetParam().device;
};

TEST_P(Bound, AdmitsTheDeviceAndCatchesFaults) {
  Bounds bounds = trial.bounds();
  Array result = trial.run(device);
  EXPECT_EQ(compare(result, bounds).message, "");
  EXPECT_EQ(compare(result, bounds).unbounded, 0);

  double value = 0;
  result.load(5, {&value, 1});
  double deviation = std::sqrt(GetParam().depth);
  result.store(5, std::array{value + (deviation / 16)});
  EXPECT_EQ(compare(result, bounds).wrong, 1);

  device.dropped = GetParam().depth / 3;
  EXPECT_GT(compare(trial.run(device), bounds).wrong, 0);
}

TEST_P(Bound, AdmitsTheDeviceWhenErrorsPileUp) {
  for (int input : {0, 1})
    trial.change(input, [](double, std::int64_t) { return 0.3; });
  EXPECT_EQ(compare(trial.run(device), trial.bounds()).message, "");
}

TEST_P(Bound, AdmitsTheDeviceWhenSumsRiseAndFall) {
  std::int64_t half = GetParam().depth / 2;
  trial.change(0, [](double x, std::int64_t) { return std::fabs(x); });
  trial.change(1, [&](double x, std::int64_t k) {
    return k < half ? std::fabs(x) : -std::fabs(x);
  });
  EXPECT_EQ(compare(trial.run(device), trial.bounds()).message, "");
}

INSTANTIATE_TEST_SUITE_P(
    Devices, Bound,
    testing::Values(
        Case{"ShallowF32", "f32", 300, 3, {}}, Case{"F32", "f32", 64, 1000, {}},
        Case{"MillionF32", "f32", 4, 1000000, {}},
        Case{"F16", "f16", 32, 4096, {.step = 16}},
        Case{"DeepBf16", "bf16", 8, 65536, {.step = 16}},
        Case{"Tf32", "tf32", 32, 4096, {.step = 8, .operandBits = 10}},
        Case{"F32x", "f32x", 32, 4096, {.step = 8, .operandBits = 21}},
        Case{"Fp8",
             "e4m3",
             24,
             8192,
             {.step = 32, .accumulatorBits = 13, .flush = 128}}),
    [](const auto &info) { return info.param.name; });

TEST(Bounds, RefuseTf32WhereF32WasAskedFor) {
  Trial trial("f32", 16, 4096);
  EXPECT_GT(compare(trial.run({.operandBits = 10}), trial.bounds()).wrong, 128);
}

TEST(Bounds, RefuseFp8SumsThatAreNeverFlushed) {
  Trial trial("e4m3", 24, 8192);
  Array result = trial.run({.step = 32, .accumulatorBits = 13});
  EXPECT_GT(compare(result, trial.bounds()).wrong, 0);
}

TEST(Bounds, AreExactForIntegersThatWrap) {
  Trial trial("i32", 19, 300);
  const auto *a = reinterpret_cast<std::uint32_t *>(trial.inputs[0].data());
  const auto *b = reinterpret_cast<std::uint32_t *>(trial.inputs[1].data());
  Array result(ElementType::I32, {19, 19});
  auto *c = reinterpret_cast<std::uint32_t *>(result.data());
  for (int at = 0; at < result.count(); ++at) {
    c[at] = 0;
    for (int k = 0; k < 300; ++k)
      c[at] += a[(at / 19 * 300) + k] * b[(at % 19 * 300) + k];
  }
  EXPECT_EQ(compare(result, trial.bounds()).message, "");
  ++c[20];
  EXPECT_THAT(
      compare(result, trial.bounds()).message,
      testing::StartsWith("1 of 361 elements are wrong; the first, at [1, 1]"));
}

TEST(Bounds, CatchAResultThatWasNeverWritten) {
  for (const char *type : {"f64", "bf16", "i8"}) {
    Trial trial(type, 5, 7);
    Arguments arguments(trial.workload, Queue(Device::best()));
    arguments.write(trial.inputs);
    arguments.reset();
    EXPECT_EQ(compare(arguments.readResults()[0], trial.bounds()).wrong, 25);
  }
}

TEST(Bounds, AreMuchTheSameFromTheNaiveKernel) {
  for (const char *type : {"bf16", "f32", "u8"}) {
    SCOPED_TRACE(type);
    Workload workload = makeWorkload({33, 17, 65, 2, type, "tt", "bias_relu"});
    std::vector<reference::ArrayLayout> layouts = {
        {{2, 33, 65}, {33 * 65, 1, 33}},
        {{2, 65, 17}, {65 * 17, 1, 65}},
        {{17}, {1}}};
    std::vector<Array> inputs = workload.makeInputs();
    Bounds onHost = workload.makeReference(std::nullopt).evaluate(inputs)[0];
    Bounds onDevice =
        reference::Reference(workload.program, layouts, Device::best(), 0)
            .evaluate(inputs)[0];
    // Those from the device allow for the naive kernel's error too.
    EXPECT_EQ(compare(onHost.low, onDevice).message, "");
    EXPECT_EQ(compare(onHost.high, onDevice).message, "");
    EXPECT_LT(compare(onDevice.high, onHost).excess, 1e-3);
  }
}

TEST(Arguments, EverySetGivesTheSameResult) {
  constexpr int kSets = 5;
  Trial trial("i32", 9, 11);
  Queue queue(Device::best());
  Kernel kernel = trial.workload.program.kernel(queue.device());
  Arguments arguments(trial.workload, queue, kSets);
  arguments.write(trial.inputs);
  for (int set = 0; set < kSets; ++set) {
    arguments.launch(kernel, set);
    Array result(ElementType::I32, {9, 9});
    arguments.output(0).tensor(set).read(result.data(), result.bytes());
    EXPECT_EQ(compare(result, trial.bounds()).message, "") << set;
  }
}

TEST(Formats, AgreeWithTheRuntimeOnEveryValueAndEveryTie) {
  using enum ElementType;
  for (ElementType type : {F16, BF16, E4M3, E5M2}) {
    reference::withFormat(type, [&]<typename Format>(Format) {
      using Bits = Format::Bits;
      int mismatches = 0;
      for (int pattern = 0; pattern < 1 << (8 * runtime::bytesOf(type));
           ++pattern) {
        auto bits = static_cast<Bits>(pattern);
        double value = Format::decode(bits);
        double theirs = runtime::loadElement(type, &bits);
        mismatches += std::isnan(theirs) ? !std::isnan(value) : value != theirs;
        double tie = (value + Format::decode(static_cast<Bits>(bits + 1))) / 2;
        for (double x :
             {value, tie, tie * (1 + 1e-12), tie * (1 - 1e-12), 3 * value}) {
          runtime::storeElement(type, x, &bits);
          mismatches += !std::isnan(x) && Format::encode(x) != bits;
        }
      }
      EXPECT_EQ(mismatches, 0) << runtime::nameOf(type);
      EXPECT_TRUE(std::isnan(Format::decode(Format::encode(reference::kNaN))));
    });
  }
}

} // namespace
} // namespace hetero::explore
