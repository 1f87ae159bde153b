#include "tools/hetero/explore/Hardware.h"

#include "codegen/reference/Parallel.h"
#include "runtime/Internal.h"
#include "tools/hetero/Text.h"
#include "tools/hetero/peers/Library.h"

#include <chrono>
#include <cstdio>
#include <cstring>
#include <fstream>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hetero::tool {
namespace {

bool isCuda(const std::optional<Device> &device) {
  return device && device->info().api == DeviceInfo::Api::Cuda;
}

/// The driver's queries, which the runtime has no use for. All need a current
/// context.
struct CudaQueries {
  // The values in cuda.h.
  static constexpr int kKilohertz = 13, kThreadsPerMultiprocessor = 39;
  static constexpr int kStaticShared = 1, kLocalBytes = 3, kRegisters = 4;
  static constexpr int kMaxDynamicShared = 8;

  Library library{"HETERO_LIBCUDA", {"libcuda.so.1"}};
  int (*currentDevice)(int *) = library["cuCtxGetDevice"];
  int (*deviceAttribute)(int *, int, int) = library["cuDeviceGetAttribute"];
  int (*load)(void **, const void *) = library["cuModuleLoadData"];
  int (*unload)(void *) = library["cuModuleUnload"];
  int (*find)(void **, void *, const char *) = library["cuModuleGetFunction"];
  int (*set)(void *, int, int) = library["cuFuncSetAttribute"];
  int (*get)(int *, int, void *) = library["cuFuncGetAttribute"];
  int (*occupancy)(int *, void *, int, std::size_t) =
      library["cuOccupancyMaxActiveBlocksPerMultiprocessor"];

  /// What `query` writes through its first parameter, unless it fails.
  template <typename Query, typename... Arguments>
  static std::optional<int> ask(Query query, Arguments... arguments) {
    int value = 0;
    return query(&value, arguments...) == 0 ? std::optional(value)
                                            : std::nullopt;
  }

  std::optional<int> askDevice(int attribute) const {
    return ask(deviceAttribute, attribute, ask(currentDevice).value_or(0));
  }

  void describe(const std::string &ptx, std::vector<Usage> &kernels) const {
    void *module = nullptr;
    if (load(&module, ptx.c_str()) != 0)
      return;
    for (Usage &usage : kernels) {
      void *function = nullptr;
      if (find(&function, module, usage.kernel.c_str()) != 0)
        continue;
      set(function, kMaxDynamicShared, usage.sharedBytes);
      usage.blocks = ask(occupancy, function, usage.threads, usage.sharedBytes);
      usage.sharedBytes += ask(get, kStaticShared, function).value_or(0);
      usage.registers = ask(get, kRegisters, function);
      usage.localBytes = ask(get, kLocalBytes, function);
      usage.maxThreads = askDevice(kThreadsPerMultiprocessor);
      usage.source = "the CUDA driver";
    }
    unload(module);
  }
};

/// What `ptxas -v` says; nothing if it is missing or fails.
std::string runPtxas(const std::string &ptx, const std::string &target) {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;
  File input(std::tmpfile(), std::fclose), log(std::tmpfile(), std::fclose);
  if (!input || !log || std::fputs(ptx.c_str(), input.get()) < 0 ||
      std::fflush(input.get()) != 0)
    return {};
  std::array<std::string, 6> words = {
      "ptxas", "-v",        "-arch=" + target,
      "-o",    "/dev/null", concat("/dev/fd/", fileno(input.get()))};
  std::array<char *, words.size() + 1> arguments{};
  std::ranges::transform(words, arguments.begin(),
                         [](std::string &word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, fileno(log.get()), stream);
  pid_t child = 0;
  int status = posix_spawnp(&child, "ptxas", &actions, nullptr,
                            arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status != 0 || waitpid(child, &status, 0) != child || status != 0)
    return {};
  return concat(std::ifstream(concat("/dev/fd/", fileno(log.get()))).rdbuf());
}

/// The number that comes just before the first `unit` in `text`.
std::optional<int> numberBefore(std::string_view text, std::string_view unit) {
  std::size_t end = text.find(unit);
  if (end == std::string_view::npos)
    return std::nullopt;
  text = text.substr(0, end);
  return parseNumber<int>(text.substr(text.find_last_not_of("0123456789") + 1));
}

/// By the CUDA programming guide's table of compute capabilities: a quarter of
/// the 65,536 registers serves a quarter of the warps, in steps of 8 a thread,
/// and each block costs 1 KiB of shared memory beyond its own.
void estimateOccupancy(Usage &usage, const runtime::TargetInfo &target) {
  constexpr int kWarp = 32, kQuarter = 16384, kReserved = 1024;
  int chip = std::stoi(target.name.substr(std::strlen("sm_")));
  bool isLarge = chip == 80 || chip == 90 || chip == 100 || chip == 103;
  int maxThreads = chip == 75 ? 1024 : isLarge ? 2048 : 1536;
  std::int64_t warps = reference::divideUp(usage.threads, kWarp);
  std::int64_t blocks = std::min<std::int64_t>(
      {isLarge ? 32 : 16, maxThreads / kWarp / warps,
       (target.sharedBytes + kReserved) / (usage.sharedBytes + kReserved)});
  if (usage.registers > 0) {
    std::int64_t perWarp =
        reference::divideUp(usage.registers.value_or(1), 8) * 8 * kWarp;
    blocks = std::min(blocks, kQuarter / perWarp * 4 / warps);
  }
  usage.blocks = static_cast<int>(blocks);
  usage.maxThreads = maxThreads;
}

void describeWithoutDriver(const std::string &ptx,
                           const runtime::TargetInfo &target,
                           std::vector<Usage> &kernels) {
  std::string log = runPtxas(ptx, target.name);
  for (Usage &usage : kernels) {
    std::size_t start = log.find("entry function '" + usage.kernel + "'");
    if (start != std::string::npos) {
      std::string_view rest = std::string_view(log).substr(start);
      usage.registers = numberBefore(rest, " registers");
      usage.localBytes = numberBefore(rest, " bytes stack frame");
      usage.source = "ptxas";
    }
    estimateOccupancy(usage, target);
  }
}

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
    reference::parallelFor(kBytes, kPiece, [&](auto begin, auto end) {
      std::memcpy(&to[begin], &from[begin], end - begin);
    });
    least = std::min(least, Clock::now() - start);
  }
  return 2.0 * kBytes / std::chrono::duration<double>(least).count();
}

} // namespace

std::vector<Usage> findUsage(const runtime::Variant &variant,
                             const runtime::TargetInfo &target,
                             const std::optional<Device> &device) {
  std::vector<Usage> kernels;
  kernels.reserve(variant.launches.size());
  for (const runtime::Launch &launch : variant.launches)
    kernels.push_back({.kernel = launch.kernel,
                       .threads = launch.threads,
                       .sharedBytes = launch.sharedBytes,
                       .source = "the planner"});
  if (kernels.empty() ||
      variant.images.front().format != runtime::Image::Format::Ptx)
    return kernels;
  const std::string &ptx = variant.images.front().bytes;
  if (device && isCuda(device))
    runtime::withContext(*device,
                         [&] { CudaQueries().describe(ptx, kernels); });
  else
    describeWithoutDriver(ptx, target, kernels);
  return kernels;
}

Roof findRoof(const codegen::Plan &plan, const std::optional<Device> &device) {
  constexpr double kUsualGigahertz = 1.75;
  bool isCpu = device && device->info().kind == DeviceInfo::Kind::Cpu;
  std::optional<double> gigahertz;
  if (isCpu)
    gigahertz = processorGigahertz();
  else if (device && isCuda(device))
    runtime::withContext(*device, [&] {
      if (auto kilohertz = CudaQueries().askDevice(CudaQueries::kKilohertz))
        gigahertz = *kilohertz / 1e6;
    });
  double rate = 0;
  for (const codegen::Tiling &gemm : plan.gemms)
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

} // namespace hetero::tool
