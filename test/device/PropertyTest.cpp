// Seeded draws from everything that the tables vary one at a time.

#include "test/device/DeviceTest.h"
#include "test/device/harness/Epilogues.h"

#include <cstdlib>
#include <random>
#include <sstream>

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Property);

std::uint64_t numberFromEnvironment(const char *name, std::uint64_t usual) {
  const char *text = std::getenv(name);
  return text ? std::stoull(text) : usual;
}

/// Uses the engine's own numbers, which unlike the standard distributions' are
/// the same everywhere.
class Draws {
public:
  Draws(std::uint64_t seed, DeviceInfo info, int computeCapability)
      : engine(seed), info(std::move(info)), capability(computeCapability) {}

  Case drawCase() {
    Case test;
    test.types = oneOf({kF32, kF32, kBf16, kBf16, kF16, kF64, kTf32, kF32x,
                        kE4m3, kE5m2, kI8, kI32, Types{U8, I8, I32},
                        Types{BF16, I8, BF16}, Types{F16, F16, F32}});
    test.shape = {drawSize(), drawSize(), drawSize() * oneOf({1, 1, 1, 5}),
                  "drawn"};
    if (oneIn(4))
      test.shape.batch = between(1, 4);
    test.layout = kLayouts[between(0, 3)];
    test.staticSizes = oneIn(4);
    drawForm(test);
    for (View *view : {&test.a, &test.b, &test.extras, &test.result})
      *view = drawView();
    drawArithmetic(test);
    if (oneIn(3))
      test.workspace = oneOf({Workspace::Queue, Workspace::None});
    else
      test.schedule = drawSchedule(test.types);
    return test;
  }

private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine() % (high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T oneOf(std::initializer_list<T> choices) {
    return std::data(choices)[between(0, std::ssize(choices) - 1)];
  }

  /// Faults gather at tiny sizes, and around the multiples of a tile.
  int64_t drawSize() {
    if (oneIn(2))
      return between(1, oneOf({9, 70, 300}));
    int64_t multiple = oneOf({16, 32, 64, 128, 256});
    return multiple + oneOf({-1, 0, 0, 1, 8});
  }

  void drawForm(Case &test) {
    if (test.shape.batch && oneIn(2)) {
      test.form = oneOf({Form::OneA, Form::OneB});
    } else if (oneIn(8)) {
      test.form = oneOf({Form::MatrixVector, Form::VectorMatrix});
      (test.form == Form::MatrixVector ? test.shape.n : test.shape.m) = 1;
    }
  }

  View drawView() {
    if (oneIn(2))
      return {};
    return {.pitch = oneOf({Pitch::Dense, Pitch::Aligned, Pitch::Odd}),
            .columnMajor = oneIn(2),
            .offset = oneOf({0, 0, 1, 4, 16}),
            .step = oneIn(8) ? 2 : 1,
            .reversed = oneIn(8)};
  }

  void drawArithmetic(Case &test) {
    if (oneIn(3))
      test.alpha = between(-2, 2);
    if (oneIn(3)) {
      test.beta = between(-2, 2);
      test.update = oneOf({Update::Apart, Update::InPlace});
    }
    const Epilogue &epilogue =
        allEpilogues()[between(0, std::ssize(allEpilogues()) - 1)];
    bool isVector =
        test.form == Form::MatrixVector || test.form == Form::VectorMatrix;
    bool applies = (isFloat(test.types.result) || !epilogue.isRounded) &&
                   !(isVector && epilogue.mlir.find('$') != std::string::npos);
    if (applies && oneIn(2))
      test.epilogue = epilogue.name;
  }

  /// A plausible schedule. The compiler refuses some, and must run the rest.
  std::string drawSchedule(const Types &types) {
    bool splits = types.precision == Gemm::Precision::F32x || types.a == I32;
    bool hasTensorCores =
        capability >= 80 &&
        (types.a != F32 || types.precision != Gemm::Precision::Exact);
    fields.str("");
    if (info.api == DeviceInfo::Api::Host ||
        (info.kind == DeviceInfo::Kind::Cpu && oneIn(2))) {
      drawSimd();
    } else if (!hasTensorCores || oneIn(5)) {
      drawFma();
    } else {
      int64_t bytes = splits ? (types.a == I32 ? 1 : 2) : bytesOf(types.a);
      if (capability == 90 && types.a != F64 && !oneIn(3))
        drawWgmma(bytes);
      else
        drawMmaSync(bytes);
      add("vector", 16);
      add("promote", true);
      add("split_precision", splits);
      add("flush", isFloat(types.a) && oneIn(2));
    }
    add("swap", oneIn(4));
    add("split_k", oneOf({1, 1, 1, 2, 5}));
    add("group", oneOf({1, 2, 8}));
    add("resident", oneOf({0, 1}));
    add("overlap", capability >= 90 && oneIn(2));
    return fields.str();
  }

  void drawSimd() {
    int lanes = oneOf({1, 2, 4, 8, 16});
    addTile({oneOf({1, 2, 5}), oneOf({1, 2, 3})},
            {oneOf({1, 3, 6}), lanes * oneOf({1, 2})}, oneOf({1, 7, 16, 100}));
    add("instruction", "simd");
    add("vector", lanes);
    add("promote", !oneIn(3));
  }

  void drawFma() {
    std::array workers = {oneOf({1, 4, 8}), oneOf({1, 3, 8, 16})};
    addTile(workers, {oneOf({1, 2, 4}), oneOf({1, 3, 4, 8})},
            oneOf({1, 3, 4, 8}));
    add("vector", oneOf({1, 2, 4}));
    if (!oneIn(3)) {
      add("promote", true);
      add("stages", between(1, 2));
    }
  }

  void drawMmaSync(int64_t bytes) {
    std::array workers = {oneOf({1, 2}), oneOf({1, 2, 4})};
    addTile(workers, {oneOf({16, 32}), oneOf({16, 32})},
            std::max<int64_t>(oneOf({32, 64, 128}) / bytes, 8));
    add("instruction", "mma_sync");
    bool async = !oneIn(3);
    add("copy", async ? "cp_async" : "threads");
    add("pack", async);
    add("stages", async ? between(2, 4) : between(1, 2));
  }

  void drawWgmma(int64_t bytes) {
    addTile({oneOf({1, 2}), 1}, {64, oneOf({16, 32, 48, 64, 96, 128})},
            oneOf({32, 64, 128}) / bytes);
    add("instruction", "wgmma");
    add("copy", "tma");
    add("pack", true);
    add("stages", between(2, 5));
    add("cluster", oneOf({"[1, 1]", "[1, 1]", "[2, 1]", "[1, 2]"}));
    add("staging", oneOf({0, 0, 1, 2}));
    if (!oneIn(4)) {
      add("specialize", true);
      add("teams", oneOf({1, 1, 2}));
    }
  }

  void addTile(std::array<int, 2> workers, std::array<int, 2> share,
               int64_t depth) {
    fields << "tile = [" << workers[0] * share[0] << ", "
           << workers[1] * share[1] << ", " << depth << "], workers = ["
           << workers[0] << ", " << workers[1] << ']';
  }

  template <typename T>
  void add(const char *field, T value) {
    fields << ", " << field << " = " << std::boolalpha << value;
  }

  std::mt19937_64 engine;
  DeviceInfo info;
  int capability;
  std::ostringstream fields;
};

TEST_P(Property, AnyCaseIsRightOrItsScheduleIsRefused) {
  std::uint64_t seed = numberFromEnvironment("HETERO_TEST_SEED", 1);
  Draws draws(seed, device.info(), computeCapability());
  std::vector<Case> cases(
      numberFromEnvironment("HETERO_TEST_DRAWS", isGpu() ? 128 : 48));
  for (Case &test : cases)
    test = draws.drawCase();
  // Only a third have the default schedule, which is never refused.
  EXPECT_GE(check(cases, Refusals::Allow), cases.size() * 2 / 3)
      << "seed " << seed;
}

} // namespace
} // namespace hetero::test
