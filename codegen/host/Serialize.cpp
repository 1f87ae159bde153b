#include "codegen/host/Serialize.h"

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

} // namespace

FailureOr<std::string> serializeToObject(Operation *module, StringRef processor,
                                         OutputKind output) {
  initializeBackEnd();
  bool isNative = processor.empty();
  return compile(
      module,
      {.triple = llvm::sys::getProcessTriple(),
       .processor = (isNative ? llvm::sys::getHostCPUName() : processor).str(),
       .features = isNative ? hostFeatures() : "",
       .passes = kPasses.str(),
       .fileType = output == OutputKind::Assembly
                       ? llvm::CodeGenFileType::AssemblyFile
                       : llvm::CodeGenFileType::ObjectFile},
      output);
}

} // namespace hetero::codegen
