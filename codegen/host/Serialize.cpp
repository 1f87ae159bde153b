#include "codegen/host/Serialize.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

#include <mutex>

using namespace mlir;

namespace hetero::codegen {
namespace {

/// The micro-kernel arrives vectorised and unrolled. The loop vectoriser is
/// here for the scalar loops round it: epilogues, casts and strided copies.
constexpr StringLiteral kPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "reassociate,loop-mssa(loop-rotate,licm,simple-loop-unswitch<nontrivial>),"
    "simplifycfg,instcombine<no-verify-fixpoint>,loop(indvars,loop-deletion),"
    "gvn,loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),adce)";

void initializeBackEnd() {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

std::string hostFeatures() {
  llvm::SubtargetFeatures features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    features.AddFeature(feature.getKey(), feature.getValue());
  return features.getString();
}

llvm::Expected<std::shared_ptr<llvm::orc::LLJIT>> link(StringRef object) {
  // Kernels have no initialisers. They may call `memcpy`, or `fma` on an old
  // processor, which the JIT finds in this process.
  auto jit = llvm::orc::LLJITBuilder()
                 .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit.takeError();
  // The default reporter prints. A failed look-up tells the caller.
  (*jit)->getExecutionSession().setErrorReporter(llvm::consumeError);
  if (llvm::Error error =
          (*jit)->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;
  return std::shared_ptr<llvm::orc::LLJIT>(std::move(*jit));
}

} // namespace

FailureOr<std::string> serializeToObject(Operation *module, const ir::Target &,
                                         Output output) {
  initializeBackEnd();
  return compile(module,
                 {.triple = llvm::sys::getProcessTriple(),
                  .processor = llvm::sys::getHostCPUName().str(),
                  .features = hostFeatures(),
                  .passes = kPasses.str()},
                 output);
}

LogicalResult loadObject(runtime::Image &image, Location loc) {
  initializeBackEnd();
  auto jit = link(image.bytes);
  if (!jit)
    return emitError(loc) << "cannot load the host kernels: "
                          << llvm::toString(jit.takeError());
  image.lookup = [jit = std::move(*jit)](const std::string &name) -> void * {
    auto address = llvm::expectedToOptional(jit->lookup(name));
    return address ? address->toPtr<void *>() : nullptr;
  };
  return success();
}

} // namespace hetero::codegen
