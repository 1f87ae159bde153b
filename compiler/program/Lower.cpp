// The front end lets through only what the passes and LLVM are known to take.
// IR from between two passes may have been edited into anything, so it is tried
// in a process of its own.

#include "compiler/program/Lower.h"

#include "codegen/Backend.h"
#include "compiler/isolate/Isolate.h"
#include "compiler/program/ReadLaunches.h"
#include "compiler/program/Resume.h"
#include "compiler/program/RunPasses.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/HeteroOps.h"
#include "dialects/hetero/Limits.h"
#include "dialects/tile/TileOps.h"
#include "passes/Pipelines.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

void runPipeline(Session &session, OwningModule &module,
                 const CompileOptions &options) {
  bool isUsual = options.pipeline.empty();
  if (!options.plugins.empty() || (isUsual && hasInternalForms(*module))) {
    runSteps(session, module, listSteps(*module, options), options);
    return;
  }
  auto build = [&](OpPassManager &manager) {
    if (isUsual)
      passes::buildLoweringPipeline(manager);
    else
      parsePipeline(options.pipeline, manager);
  };
  runPasses(session, module, build,
            isUsual ? Scrutiny::VerifyAtEnd : Scrutiny::VerifyEach);
}

std::vector<std::string> lowerJob(ArrayRef<StringRef> arguments) {
  Session session;
  OwningModule module = readBack(session, arguments[0]);
  runPipeline(session, module, {.pipeline = arguments[1].str()});
  // Only a crash counts here, since the pipeline may stop early on purpose.
  runtime::Variant variant;
  (void)readLaunches(entryOf(*module), variant);
  return {};
}

/// Gives the image's format, as a character, and its bytes.
std::vector<std::string> imageJob(ArrayRef<StringRef> arguments) {
  Session session;
  OwningModule module = readBack(session, arguments[0]);
  runtime::Image image = session.take(codegen::emitImage(*module, arguments[1]),
                                      Error::Code::Unsupported);
  return {std::string(1, static_cast<char>(image.format)),
          std::move(image.bytes)};
}

/// Runs `job` on `module` and `option`, with some time for each kernel that
/// `entry` has.
std::vector<std::string> runOnCopy(Session &session, ModuleOp module,
                                   func::FuncOp entry, Job job,
                                   StringRef option, int64_t secondsEach) {
  int64_t kernels = llvm::count_if(
      entry.getOps(),
      llvm::IsaPred<ir::AttentionOp, ir::GemmOp, ir::MapOp, ir::ReduceOp,
                    ir::FusedOp, tile::KernelOp, func::CallOp, tile::LaunchOp>);
  int64_t seconds = secondsEach * std::max<int64_t>(kernels, 1);
  JobOutcome outcome =
      runIsolated(job, {toBytecode(session, module), option}, seconds);
  if (outcome.ending != Ending::Returned)
    session.check(emitError(entry.getLoc())
                      << "compiling @" << entry.getName() << " "
                      << describeEnding(outcome.ending, seconds),
                  Error::Code::Unsupported);
  return std::move(outcome.results);
}

bool isForSpirv(ModuleOp module) {
  auto target = module->getAttrOfType<ir::TargetAttr>(ir::kTargetAttrName);
  return target && llvm::is_contained(
                       {ir::Target::Kind::SpirvGpu, ir::Target::Kind::SpirvCpu},
                       target.getValue().kind);
}

/// `module` holds all or some of the kernels that `entry` launches.
runtime::Image imageOfKernels(Session &session, ModuleOp module,
                              func::FuncOp entry, const CompileOptions &options,
                              bool isResumed) {
  // LLVM's SPIR-V back end takes one module at a time in a process, and never
  // frees some kilobytes of each: see codegen/spirv/Serialize.cpp.
  if (!isResumed && !isForSpirv(module))
    return session.take(codegen::emitImage(module, options.processor),
                        Error::Code::Unsupported);
  // A slow machine is no reason to refuse what the front end has accepted.
  constexpr int64_t kPatience = 100;
  std::vector<std::string> image =
      runOnCopy(session, module, entry, imageJob, options.processor,
                ir::kMaxKernelSeconds * (isResumed ? 1 : kPatience));
  return {.format = static_cast<runtime::Image::Format>(image.at(0).at(0)),
          .bytes = std::move(image.at(1))};
}

} // namespace

void lower(Session &session, OwningModule &module,
           const CompileOptions &options, bool isResumed) {
  // With plugins, the passes run in `hetero-opt` anyway.
  if (isResumed && options.plugins.empty())
    runOnCopy(session, *module, entryOf(*module), lowerJob, options.pipeline,
              ir::kMaxKernelSeconds);
  runPipeline(session, module, options);
}

runtime::Image makeImage(Session &session, ModuleOp module,
                         const CompileOptions &options, bool isResumed) {
  return imageOfKernels(session, module, entryOf(module), options, isResumed);
}

/// In a module with cooperative matrices, Vulkan wants every kernel to have
/// whole subgroups. So the kernels that do not go in a second one.
void addImages(Session &session, ModuleOp module, const CompileOptions &options,
               bool isResumed, runtime::Variant &variant) {
  ir::Target target =
      session.take(ir::findTarget(module), Error::Code::Internal);
  llvm::StringSet<> apart;
  if (target.subgroupThreads > 0 &&
      module.walk([](tile::CoopMmaOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    for (runtime::Launch &launch : variant.launches)
      if (launch.threads % target.subgroupThreads != 0) {
        apart.insert(launch.kernel);
        launch.image = 1;
      }
  if (apart.empty())
    return variant.images.push_back(
        makeImage(session, module, options, isResumed));

  for (bool isApart : {false, true}) {
    OwningModule part(module.clone());
    for (auto caller : llvm::make_early_inc_range(part->getOps<func::FuncOp>()))
      caller.erase();
    part->walk([&](gpu::GPUFuncOp kernel) {
      if (apart.contains(kernel.getName()) != isApart)
        kernel.erase();
    });
    variant.images.push_back(
        imageOfKernels(session, *part, entryOf(module), options, isResumed));
  }
}

} // namespace hetero::compiler
