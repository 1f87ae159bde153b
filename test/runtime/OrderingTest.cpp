// What waits for what, shown with host kernels that the test holds back.

#include "test/runtime/HandWritten.h"

#include <cfenv>
#include <future>
#include <latch>

#include <pthread.h>

namespace hetero::test {
namespace {

class Ordering : public testing::Test {
protected:
  /// Launches `held` on the first queue and then a launch on the second, and
  /// tells whether that one had to wait.
  bool waits(const Tensor &heldInput, const Tensor &heldOutput,
             const Tensor &input, const Tensor &output, bool byEvent = false) {
    std::latch gate(1);
    Kernel held = hostKernelCalling([&] { gate.wait(); });
    Event first = one.launch(held, {heldInput}, {heldOutput});
    Event second = two.launch(idle, {input}, {output},
                              {.after = {byEvent ? first : Event()}});
    // An independent launch finishes; a dependent one never does, until the
    // gate opens. The limit only keeps that second case short.
    auto done = std::async(std::launch::async, [&] { second.wait(); });
    bool isBlocked = done.wait_for(patience) == std::future_status::timeout;
    EXPECT_FALSE(first.isDone());
    gate.count_down();
    return isBlocked;
  }

  Tensor matrix() { return {ElementType::F32, {4, 4}}; }

  Device host = Device::named("host");
  Queue one{host}, two{host};
  Kernel idle = hostKernelCalling([] {});
  std::chrono::milliseconds patience{20};
};

TEST_F(Ordering, ConflictsAndEventsWait) {
  Tensor shared = matrix();
  EXPECT_TRUE(waits(matrix(), shared, shared, matrix()));
  EXPECT_TRUE(waits(shared, matrix(), matrix(), shared));
  EXPECT_TRUE(waits(matrix(), shared, matrix(), shared.transposed()));
  EXPECT_TRUE(waits(matrix(), matrix(), matrix(), matrix(), /*byEvent=*/true));
  Floats memory(31);
  EXPECT_TRUE(waits(matrix(), Tensor(memory, {4, 4}),
                    Tensor(&memory[15], {4, 4}), matrix()));
}

TEST_F(Ordering, IndependentLaunchesRunSideBySide) {
  patience = std::chrono::minutes(1);
  Tensor shared = matrix();
  EXPECT_FALSE(waits(shared, matrix(), shared, matrix()));
  Tensor wide(ElementType::F32, {4, 8});
  EXPECT_FALSE(
      waits(shared, wide.slice(1, 0, 8, 2), shared, wide.slice(1, 1, 8, 2)));
}

TEST_F(Ordering, NoDeviceBlocksItsCallerToWaitForAnother) {
  Floats x = numbers(16);
  for (const Device &device : testDevices()) {
    std::latch gate(1);
    Kernel held = hostKernelCalling([&] { gate.wait(); });
    Kernel product = productOn(device);
    Queue queue(device);
    Tensor a = owned(x, 4), b = owned(x, 4), c = matrix();
    one.launch(held, {a}, {b});
    Event done = queue.launch(product, {a, b}, {c});
    EXPECT_FALSE(done.isDone());
    gate.count_down();
    EXPECT_EQ(c.read<float>(), multiply(x, x, 4));
  }
}

TEST_F(Ordering, AFailureReachesAllThatDependOnIt) {
  Kernel failing =
      hostKernelCalling([] { throw Error(Error::Code::Driver, "it broke"); });
  auto itBroke = failsWith(Error::Code::Driver, "it broke");
  Tensor a = matrix(), b = matrix(), c = matrix();
  Event before = one.launch(idle, {a}, {c});
  Event failed = one.launch(failing, {a}, {b});
  EXPECT_THAT([&] { failed.wait(); }, itBroke);
  EXPECT_NO_THROW(before.wait());
  EXPECT_THAT([&] { one.finish(); }, itBroke);
  EXPECT_THAT([&] { (void)b.read<float>(); }, itBroke);
  EXPECT_NO_THROW(two.launch(idle, {c}, {a}).wait());
  EXPECT_THAT([&] { two.launch(idle, {b}, {c}).wait(); }, itBroke);
}

TEST_F(Ordering, AWrappedHostQueueRunsOnTheCallerAfterWhatItNeeds) {
  Queue caller = Queue::wrap(host, nullptr);
  std::thread::id runner;
  Kernel noting =
      hostKernelCalling([&] { runner = std::this_thread::get_id(); });
  Tensor a = matrix(), b = matrix(), c = matrix();
  EXPECT_TRUE(caller.launch(noting, {a}, {b}).isDone());
  EXPECT_EQ(runner, std::this_thread::get_id());

  bool wasWritten = false, wasSeen = false;
  Kernel slow = hostKernelCalling([&] {
    std::this_thread::sleep_for(patience);
    wasWritten = true;
  });
  one.launch(slow, {a}, {b});
  caller.launch(hostKernelCalling([&] { wasSeen = wasWritten; }), {b}, {c});
  EXPECT_TRUE(wasSeen);
  EXPECT_THAT([&] { Queue::wrap(host, &runner); }, isRefusedWith("null"));
}

void withoutNewThreads(const std::function<void()> &body) {
  // No address space has room for a stack of this size.
  pthread_attr_t usual, huge;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&huge);
  pthread_attr_setstacksize(&huge, std::size_t{1} << 60);
  pthread_setattr_default_np(&huge);
  body();
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&huge);
  pthread_attr_destroy(&usual);
}

TEST_F(Ordering, AKernelRunsAloneIfNoTeamCanStart) {
  Floats values = numbers(16), result(16);
  Tensor a(values, {4, 4}), c(result, {4, 4});
  Kernel product = productOn(host);
  std::jthread([&] {
    withoutNewThreads([&] {
      Queue::wrap(host, nullptr).launch(product, {a, a}, {c}).wait();
    });
  }).join();
  EXPECT_EQ(result, multiply(values, values, 4));
}

TEST_F(Ordering, AQueueWhoseThreadCannotStartFailsItsWork) {
  Tensor input = matrix(), output = matrix();
  Event event;
  withoutNewThreads([&] { event = one.launch(idle, {input}, {output}); });

  auto lacksThread =
      failsWith(Error::Code::OutOfMemory, "cannot start a thread");
  EXPECT_THAT([&] { event.wait(); }, lacksThread);
  EXPECT_THAT([&] { one.finish(); }, lacksThread);
  EXPECT_THAT([&] { two.launch(idle, {output}, {matrix()}).wait(); },
              lacksThread);
  EXPECT_NO_THROW(Queue(host).launch(idle, {input}, {matrix()}).wait());
}

TEST_F(Ordering, AQueueDoesNotRoundAsItsFirstCallerDid) {
  int rounding = -1;
  Kernel noting = hostKernelCalling([&] { rounding = std::fegetround(); });
  Queue queue(host);
  std::fesetround(FE_UPWARD);
  queue.launch(noting, {matrix()}, {matrix()}).wait();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(rounding, FE_UPWARD);
  queue.launch(noting, {matrix()}, {matrix()}).wait();
  EXPECT_EQ(rounding, FE_TONEAREST);
}

TEST_F(Ordering, EachVariantCompilesOnceAndTwoAtOnce) {
  std::latch bothCompiling(2);
  std::atomic<int> compiles = 0;
  Kernel kernel = runtime::makeKernel(host, productSignature(),
                                      [&](const runtime::Guard &) {
                                        if (++compiles <= 2)
                                          bothCompiling.arrive_and_wait();
                                        return variantOf(host, {});
                                      });
  {
    std::vector<std::jthread> threads(16);
    for (std::size_t index = 0; index < threads.size(); ++index)
      threads[index] = std::jthread([&, index] {
        Tensor a = index % 2 == 0 ? matrix() : matrix().transposed();
        one.launch(kernel, {a, matrix()}, {matrix()});
      });
  }
  EXPECT_EQ(compiles, 2);
}

TEST_F(Ordering, EachHostBlockRunsOnceWithItsThreadsScratch) {
  runtime::HostKernel count = [](void *const *arguments, std::int32_t block,
                                 std::int32_t blocks, void *shared,
                                 runtime::HostPoll *) {
    auto *scratch = static_cast<volatile std::int32_t *>(shared);
    scratch[249] = block;
    std::this_thread::yield();
    if (scratch[249] == block && blocks == 1001 &&
        reinterpret_cast<std::uintptr_t>(shared) % 64 == 0)
      ++argument<float *>(arguments, 0)[block];
  };
  runtime::Variant variant = variantOf(
      host,
      {{.grid = {.axes = {{{1001}}}}, .sharedBytes = 1000, .arguments = {{}}}});
  variant.images[0].lookup = [&](auto &) {
    return reinterpret_cast<void *>(count);
  };
  Floats counts(1001);
  one.launch(kernelOf(host, {"count", {}, {{.sizes = {{1001}}}}}, variant), {},
             {Tensor(counts, {1001})});
  EXPECT_EQ(counts, Floats(1001, 1));
}

} // namespace
} // namespace hetero::test
