// Many threads, many launches and many kernels, on each device.

#include "test/runtime/Footprint.h"
#include "test/runtime/Support.h"

#include <barrier>

namespace hetero::test {
namespace {

class Endurance : public OnEachDevice {
protected:
  /// Runs `step` `count` times once it has warmed up, and expects no growth.
  void expectFlat(int count, int warmUp, const std::function<void(int)> &step) {
    for (int index = 0; index < warmUp; ++index)
      step(index);
    queue.finish();
    Footprint before = Footprint::now();
    for (int index = 0; index < count; ++index)
      step(index);
    queue.finish();
    Footprint growth = before.growth();
    std::printf("%s, %d times: %+ld bytes of heap, %+ld of code\n",
                device.name().c_str(), count, growth.heapBytes,
                growth.codeBytes);
    EXPECT_LT(growth.heapBytes, Footprint::noise() + count * leakedByDriver);
    EXPECT_LE(growth.codeBytes, 0);
  }

  std::int64_t leakedByDriver = 0; ///< Bytes to a step.
  Floats x = numbers(16), square = multiply(x, x, 4);
};

INSTANTIATE_TEST_SUITE_P(Each, Endurance,
                         testing::ValuesIn(oneDeviceOfEachApi()), testNameOf);

TEST_P(Endurance, SixteenThreadsCompileEachVariantOnce) {
  Kernel kernel = newProductOn(device);
  Tensor a = owned(x, 4);
  std::barrier start(16);
  std::vector<std::jthread> threads(16);
  for (std::size_t index = 0; index < threads.size(); ++index)
    threads[index] = std::jthread([&, index] {
      // Two classes of arguments, on a shared queue and on the threads' own.
      bool isTransposed = index % 2 == 0;
      Queue used = index % 4 < 2 ? queue : Queue(device);
      Tensor c(ElementType::F32, {4, 4});
      start.arrive_and_wait();
      for (int round = 0; round < 10; ++round) {
        Tensor in = isTransposed ? a.transposed() : a;
        used.launch(kernel, {in, in}, {isTransposed ? c.transposed() : c});
        EXPECT_EQ(c.read<float>(), square);
      }
    });
  threads.clear();
  EXPECT_EQ(runtime::compiledVariants(kernel), 2);
}

TEST_P(Endurance, LaunchesLeaveMemoryFlat) {
  Kernel kernel = productOn(device);
  Queue other(device);
  Floats result(16);
  Tensor a = owned(x, 4), b(ElementType::F32, {4, 4});
  expectFlat(100'000, 1000, [&](int index) {
    if (index % 100 != 99) {
      queue.launch(kernel, {a, a}, {b});
      return;
    }
    // Now and then: another queue, markers, and copies both ways.
    other
        .launch(kernel, {b, Tensor(x, {4, 4})}, {Tensor(result, {4, 4})},
                {.timed = true})
        .wait();
  });
  EXPECT_EQ(result, multiply(square, x, 4));
}

TEST_P(Endurance, CompilingAndDroppingLeavesMemoryFlat) {
  // PoCL keeps some types of each program in its own compiler's context.
  if (device.info().driver.starts_with("Portable Computing Language"))
    leakedByDriver = 256;
  const char *cycles = std::getenv("HETERO_TEST_CYCLES");
  expectFlat(cycles ? std::stoi(cycles) : cyclesInCi(), 5, [&](int) {
    Floats result(16);
    Tensor a(x, {4, 4});
    Queue(device).launch(newProductOn(device), {a, a},
                         {Tensor(result, {4, 4})});
    ASSERT_EQ(result, square);
  });
}

} // namespace
} // namespace hetero::test
