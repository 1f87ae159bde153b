// The calling thread's floating-point modes and stack, and the memory that it
// lends.

#include "test/runtime/Threads.h"

#include <cfenv>
#include <cmath>
#include <xmmintrin.h>

namespace hetero::test {
namespace {

using testing::Each;

TEST(FloatModes, OfEachLaunchHoldOnTheHost) {
  Device host = Device::named("host");
  Kernel kernel = productOn(host);
  constexpr int size = 200;
  Floats ones(2 * size, 1), terms, tiny(2 * size, 0x1p-70F);
  for (int row = 0; row < size; ++row)
    terms.insert(terms.end(), {1, 0x1p-30F});
  for (const Queue &queue : {Queue(host), Queue::wrap(host, nullptr)}) {
    // On a queue with its own thread, the modes change before the work runs.
    auto launch = [&](unsigned modes, Floats &a, Floats &b) {
      Tensor c(ElementType::F32, {size, size});
      Tensor left(a, {size, 2}), right(b, {2, size});
      unsigned usual = _mm_getcsr();
      _mm_setcsr(usual | modes);
      queue.launch(kernel, {left, right}, {c});
      _mm_setcsr(usual);
      return c.read<float>();
    };
    EXPECT_THAT(launch(_MM_ROUND_UP, terms, ones), Each(1 + 0x1p-23F));
    EXPECT_THAT(launch(0, terms, ones), Each(1));
    EXPECT_THAT(launch(_MM_FLUSH_ZERO_ON, tiny, tiny), Each(0));
    EXPECT_THAT(launch(0, tiny, tiny), Each(0x1p-139F));
  }
}

TEST(FloatModes, DoNotReachTheCompilerWhichLeavesNoFlags) {
  Device host = Device::named("host");
  Tensor a(ElementType::F32, {4, 4}), c(ElementType::F32, {4, 4});
  Kernel model = productOn(host);
  unsigned inCompiler = 0;
  Kernel kernel = runtime::makeKernel(
      host, runtime::signatureOf(model), [&](const runtime::Guard &) {
        inCompiler = _mm_getcsr();
        std::feraiseexcept(FE_OVERFLOW);
        runtime::Variant variant = runtime::variantFor(model, {a, a}, {c});
        return variant;
      });
  unsigned usual = _mm_getcsr();
  unsigned odd =
      (_MM_MASK_MASK & ~_MM_MASK_DIV_ZERO) | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON;
  _mm_setcsr(odd);
  kernel.prepare({a, a}, {c});
  unsigned afterwards = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_EQ(inCompiler & ~_MM_EXCEPT_MASK, _MM_MASK_MASK);
  EXPECT_EQ(afterwards, odd);
}

class CallerState : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(Each, CallerState,
                         testing::ValuesIn(oneDeviceOfEachApi()), testNameOf);

TEST_P(CallerState, AThreadWithASmallStackCompilesAndLaunches) {
  onSmallStack([&] {
    Floats x = numbers(std::size_t{72} * 72);
    Tensor a(x, {72, 72}), c(ElementType::F32, {72, 72});
    Queue own = isHost() ? Queue::wrap(device, nullptr) : Queue(device);
    own.launch(newProductOn(device), {a, a}, {c});
    EXPECT_EQ(c.read<float>(), multiply(x, x, 72));
  });
}

TEST_P(CallerState, AnOverlappingViewIsNotExpanded) {
  constexpr int size = 64;
  Floats signal = numbers(1024), weights = numbers(std::size_t{size} * size, 1);
  Tensor b = owned(weights, size), c(ElementType::F32, {size, size});
  queue.launch(productOn(device), {b, b}, {c});
  for (auto [down, across] : {std::pair{1, 1}, {-1, 1}, {3, -2}, {0, 1}}) {
    Tensor a(&signal[512], {size, size}, {down, across});
    CopyCounter copies;
    queue.launch(productOn(device), {a, b}, {c});
    int span = (size - 1) * (std::abs(down) + std::abs(across)) + 1;
    EXPECT_LE(copies.bytes(), span * sizeof(float));
    EXPECT_EQ(c.read<float>(), multiply(a.read<float>(), weights, size));
  }
}

} // namespace
} // namespace hetero::test
