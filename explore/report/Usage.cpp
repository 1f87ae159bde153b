#include "explore/report/Usage.h"

#include "codegen/reference/Parallel.h"
#include "explore/report/CudaQueries.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"

#include <cstdio>
#include <cstring>
#include <fstream>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hetero::explore {
namespace {

void describeByDriver(const std::string &ptx,
                      std::vector<KernelUsage> &kernels) {
  const cuda::Driver &cu = cuda::driver();
  cuda::Handle module = nullptr;
  if (cu.ModuleLoadDataEx.unchecked(&module, ptx.c_str(), 0, nullptr,
                                    nullptr) != cuda::kSuccess)
    return;
  for (KernelUsage &usage : kernels) {
    cuda::Handle function = nullptr;
    if (cu.ModuleGetFunction.unchecked(&function, module,
                                       usage.kernel.c_str()) != cuda::kSuccess)
      continue;
    cu.FuncSetAttribute.unchecked(function, cuda::kDynamicShared,
                                  usage.sharedBytes);
    usage.blocks = askCuda(cu.OccupancyMaxActiveBlocksPerMultiprocessor,
                           function, usage.threads, usage.sharedBytes);
    usage.sharedBytes +=
        askCuda(cu.FuncGetAttribute, cuda::kStaticShared, function).value_or(0);
    usage.registers = askCuda(cu.FuncGetAttribute, cuda::kRegisters, function);
    usage.localBytes =
        askCuda(cu.FuncGetAttribute, cuda::kLocalBytes, function);
    usage.maxThreads = askCudaDevice(cuda::kResidentThreads);
    usage.source = "the CUDA driver";
  }
  cu.ModuleUnload.unchecked(module);
}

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
void estimateOccupancy(KernelUsage &usage, const runtime::TargetInfo &target) {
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
                           std::vector<KernelUsage> &kernels) {
  std::string log = runPtxas(ptx, target.name);
  for (KernelUsage &usage : kernels) {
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

} // namespace

std::vector<KernelUsage> findUsage(const runtime::Variant &variant,
                                   const runtime::TargetInfo &target,
                                   const std::optional<Device> &device) {
  std::vector<KernelUsage> kernels;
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
    runtime::withContext(*device, [&] { describeByDriver(ptx, kernels); });
  else
    describeWithoutDriver(ptx, target, kernels);
  return kernels;
}

} // namespace hetero::explore
