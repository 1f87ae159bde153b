#include "explore/report/Roof.h"

#include "compiler/support/Parallel.h"
#include "explore/report/CudaQueries.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"

#include <chrono>
#include <cmath>
#include <cstring>
#include <fstream>
#include <iomanip>

namespace hetero::explore {
namespace {

std::optional<double> processorGigahertz() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.starts_with("cpu MHz"))
      if (auto megahertz =
              parseNumber<double>(line.substr(line.rfind(' ') + 1)))
        return *megahertz / 1e3;
  return std::nullopt;
}

/// Bytes in a second that all cores read and write, by the best of a few copies
/// that no cache holds.
double measureHostBandwidth() {
  using Clock = std::chrono::steady_clock;
  constexpr std::int64_t kBytes = 128 << 20, kPiece = 1 << 20;
  std::vector<char> from(kBytes, 1), to(kBytes);
  Clock::duration least = Clock::duration::max();
  for (int turn = 0; turn < 3; ++turn) {
    Clock::time_point start = Clock::now();
    compiler::parallelFor(kBytes, kPiece, [&](auto begin, auto end) {
      std::memcpy(&to[begin], &from[begin], end - begin);
    });
    least = std::min(least, Clock::now() - start);
  }
  return 2.0 * kBytes / std::chrono::duration<double>(least).count();
}

} // namespace

Roof findRoof(const Tilings &plan, const std::optional<Device> &device) {
  constexpr double kUsualGigahertz = 1.75;
  bool isCpu = device && device->info().kind == DeviceInfo::Kind::Cpu;
  std::optional<double> gigahertz;
  if (isCpu)
    gigahertz = processorGigahertz();
  else if (device && isCuda(device))
    runtime::withContext(*device, [&] {
      if (auto kilohertz = askCudaDevice(cuda::kClockKilohertz))
        gigahertz = *kilohertz / 1e6;
    });
  double rate = 0;
  for (const Tiling &gemm : plan.gemms)
    rate = std::max(rate, gemm.peakRate);
  double clock = gigahertz.value_or(kUsualGigahertz);
  auto units = static_cast<double>(plan.target.multiprocessors);
  auto nominal = static_cast<double>(plan.target.gigabytesPerSecond) * 1e9;
  std::string compute =
      concat("The flat roof is ", units, " units of nominally ",
             std::round(rate), " multiply-adds a cycle, at ",
             gigahertz ? "the reported " : "an assumed ", std::setprecision(3),
             clock, " GHz. ");
  return {2e9 * rate * units * clock, isCpu ? measureHostBandwidth() : nominal,
          concat(rate > 0 ? compute : "", "The slope is ",
                 isCpu ? "the measured speed of a large copy"
                 : isCuda(device)
                     ? "the bandwidth that the driver reports"
                     : "the bandwidth that is usual for this target")};
}

} // namespace hetero::explore
