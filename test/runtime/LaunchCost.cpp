// Prints the host's time and allocations for a warm launch.
//
//   hetero-launch-cost [DEVICE]

#include "hetero/Hetero.h"
#include "runtime/Internal.h"
#include "test/runtime/Allocations.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

using namespace hetero;

namespace {

void measure(const Device &device, ElementType type, int size) {
  // Bursts stay short of what a driver can hold, so no launch waits for room.
  constexpr int bursts = 51, launches = 100;
  Queue queue(device);
  auto matrix = [&] {
    Buffer buffer(device, runtime::bytesOf(type) * size * size);
    queue.fill(buffer, std::uint8_t{0});
    return Tensor(buffer, type, {size, size});
  };
  Tensor a = matrix(), b = matrix(), c = matrix();
  Kernel gemm = jit(device, Gemm::like(a, b, c));
  std::size_t kernels = runtime::variantFor(gemm, {a, b}, {c}).launches.size();

  using Clock = std::chrono::steady_clock;
  std::vector<double> microseconds(bursts);
  std::size_t allocations = 0;
  for (double &each : microseconds) {
    std::size_t before = test::allocationsOnThisThread();
    Clock::time_point start = Clock::now();
    for (int count = 0; count < launches; ++count)
      queue.launch(gemm, {a, b}, {c});
    each =
        std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    allocations = test::allocationsOnThisThread() - before;
    queue.finish();
  }
  std::ranges::sort(microseconds);
  std::printf("%s, %s %d^3: %.2f us of host time per kernel (median; %zu to a "
              "launch), %zu allocations in the last %d launches\n",
              device.name().c_str(), runtime::nameOf(type).data(), size,
              microseconds[bursts / 2] / launches / kernels, kernels,
              allocations, launches);
}

} // namespace

int main(int argc, char **argv) try {
  Device device = argc > 1 ? Device::named(argv[1]) : Device::best();
  int size = device.info().kind == DeviceInfo::Kind::Gpu ? 1024 : 32;
  measure(device, ElementType::F32, size);
  measure(device, ElementType::BF16, size);
} catch (const Error &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
