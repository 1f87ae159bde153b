// Prints the host's time and allocations for a warm launch. On CUDA it also
// prints the floor: the same `cuLaunchKernelEx` calls, with nothing round them.
//
//   hetero-launch-cost [DEVICE]

#include "hetero/Hetero.h"
#include "runtime/Internal.h"
#include "runtime/cuda/Driver.h"
#include "test/runtime/Allocations.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <list>
#include <utility>

using namespace hetero;
namespace cuda = runtime::cuda;

namespace {

/// A driver holds about a thousand small launches, and fewer large ones. Each
/// burst starts on an idle queue and stays far below that, so none waits for
/// room.
constexpr int kBursts = 201, kLaunchesInBurst = 16;

/// A copy of all that the runtime handed to the driver for one kernel.
class BareLaunch {
public:
  BareLaunch(const runtime::Launch &launch, const cuda::LaunchConfig &given,
             cuda::Handle function, void **arguments)
      : config(given), function(function),
        attributes(given.attributes, given.attributes + given.attributeCount),
        values(launch.arguments.size()) {
    config.attributes = attributes.data();
    for (std::size_t index = 0; index < values.size(); ++index) {
      bool isMap =
          launch.arguments[index].kind == runtime::Argument::Kind::TensorMap;
      std::memcpy(values[index].opaque.data(), arguments[index],
                  isMap ? sizeof(cuda::TensorMap) : sizeof(std::uint64_t));
      pointers.push_back(&values[index]);
    }
  }

  void operator()() {
    if (cuda::Result result = cuda::driver().LaunchKernelEx.unchecked(
            &config, function, pointers.data(), nullptr))
      throw Error(Error::Code::Driver,
                  "a bare launch failed with error " + std::to_string(result));
  }

private:
  cuda::LaunchConfig config;
  cuda::Handle function;
  std::vector<cuda::LaunchAttribute> attributes;
  std::vector<cuda::TensorMap> values; ///< Room for any argument.
  std::vector<void *> pointers;
};

/// What `launch`, which runs `variant`, asks of the driver.
std::list<BareLaunch> overhear(const runtime::Variant &variant,
                               const std::function<void()> &launch) {
  static const runtime::Launch *next = nullptr;
  static std::list<BareLaunch> heard;
  next = variant.launches.data();
  auto &entry = cuda::driver().LaunchKernelEx.unchecked;
  auto *real = entry;
  entry = [](const cuda::LaunchConfig *config, cuda::Handle function,
             void **arguments, void **) {
    heard.emplace_back(*next++, *config, function, arguments);
    return cuda::kSuccess;
  };
  launch();
  entry = real;
  return std::exchange(heard, {});
}

/// One way to launch, and what its bursts cost.
struct Way {
  const char *name;
  std::function<void()> launch;
  bool isInContext = false;
  std::vector<double> microseconds = {};
  std::size_t allocations = 0; ///< In the last burst.
};

void timeBurst(Way &way) {
  using Clock = std::chrono::steady_clock;
  way.launch(); // The first launch on an idle device costs more.
  std::size_t before = test::allocationsOnThisThread();
  Clock::time_point start = Clock::now();
  for (int count = 0; count < kLaunchesInBurst; ++count)
    way.launch();
  std::chrono::duration<double, std::micro> spent = Clock::now() - start;
  way.allocations = test::allocationsOnThisThread() - before;
  way.microseconds.push_back(spent.count() / kLaunchesInBurst);
}

void measure(const Device &device, ElementType type, int size) {
  Queue queue(device);
  auto matrix = [&] {
    Buffer buffer(device, runtime::bytesOf(type) * size * size);
    queue.fill(buffer, std::uint8_t{0});
    return Tensor(buffer, type, {size, size});
  };
  Tensor a = matrix(), b = matrix(), c = matrix();
  Kernel gemm = jit(device, Gemm::like(a, b, c));
  const runtime::Variant &variant = runtime::variantFor(gemm, {a, b}, {c});
  auto launch = [&] { queue.launch(gemm, {a, b}, {c}); };
  launch();
  queue.finish();

  std::vector<Way> ways{{"Queue::launch", launch}};
  std::list<BareLaunch> bare;
  if (device.info().api == DeviceInfo::Api::Cuda) {
    bare = overhear(variant, launch);
    auto launchBare = [&] {
      for (BareLaunch &kernel : bare)
        kernel();
    };
    ways.push_back({"Queue::launch, context current", launch, true});
    ways.push_back({"bare cuLaunchKernelEx", launchBare, true});
  }
  // The rounds are interleaved, so all ways meet the same state of the machine.
  for (int burst = 0; burst < kBursts; ++burst)
    for (Way &way : ways) {
      if (way.isInContext)
        runtime::withContext(device, [&] { timeBurst(way); });
      else
        timeBurst(way);
      queue.finish();
    }

  std::printf("%s, %s %d^3, kernels in a launch: %zu\n", device.name().c_str(),
              std::string(runtime::nameOf(type)).c_str(), size,
              variant.launches.size());
  for (Way &way : ways) {
    std::ranges::sort(way.microseconds);
    std::printf("  %-30s %5.2f us of host time per kernel (median), "
                "%zu allocations in %d launches\n",
                way.name,
                way.microseconds[kBursts / 2] /
                    static_cast<double>(variant.launches.size()),
                way.allocations, kLaunchesInBurst);
  }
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
