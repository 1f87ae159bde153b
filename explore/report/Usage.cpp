#include "explore/report/Usage.h"

#include "explore/report/CudaQueries.h"
#include "explore/support/Text.h"
#include "runtime/Internal.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

#include <fstream>

namespace hetero::explore {
namespace {

void describeByDriver(const std::string &ptx,
                      std::vector<KernelUsage> &kernels) {
  const cuda::CudaDriver &cu = cuda::driver();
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
  namespace fs = llvm::sys::fs;
  llvm::ErrorOr<std::string> ptxas = llvm::sys::findProgramByName("ptxas");
  llvm::SmallString<128> input, log;
  if (!ptxas || fs::createTemporaryFile("hetero", "ptx", input))
    return {};
  llvm::FileRemover removeInput(input);
  if (fs::createTemporaryFile("hetero", "log", log))
    return {};
  llvm::FileRemover removeLog(log);
  if (!(std::ofstream(input.c_str()) << ptx << std::flush) ||
      llvm::sys::ExecuteAndWait(
          *ptxas, {*ptxas, "-v", "-arch", target, "-o", "/dev/null", input},
          /*Env=*/std::nullopt, {llvm::StringRef(), log.str(), log.str()}) != 0)
    return {};
  return concat(std::ifstream(log.c_str()).rdbuf());
}

/// The number that comes just before the first `unit` in `text`.
std::optional<int> numberBefore(std::string_view text, std::string_view unit) {
  std::size_t end = text.find(unit);
  if (end == std::string_view::npos)
    return std::nullopt;
  text = text.substr(0, end);
  return parseNumber<int>(text.substr(text.find_last_not_of("0123456789") + 1));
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
    Occupancy occupancy = estimateOccupancy(
        usage.threads, usage.registers.value_or(0), usage.sharedBytes, target);
    usage.blocks = occupancy.blocks;
    usage.maxThreads = occupancy.maxThreads;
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
