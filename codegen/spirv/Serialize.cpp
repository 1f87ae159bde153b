#include "codegen/spirv/Serialize.h"

#include "mlir/IR/Diagnostics.h"
#include "spirv-tools/libspirv.hpp"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/TargetSelect.h"

#include <cstring>
#include <mutex>

using namespace mlir;

namespace hetero::codegen {
namespace {

/// The driver optimises again, for hardware that it knows. These passes only
/// make its input smaller. InstCombine is left out on purpose: it invents
/// intrinsics and integer widths that the back end would abort on.
constexpr StringLiteral kPasses =
    "function(sroa,early-cse,instsimplify,loop-mssa(licm),early-cse,adce)";

/// The back end merges two integer casts in a row into a mask, whose type it
/// then gets wrong. A `freeze` between them prevents that, and is only a copy.
void separateCasts(llvm::Module &module) {
  auto isCast = llvm::IsaPred<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>;
  for (llvm::Function &function : module)
    for (llvm::Instruction &cast : llvm::instructions(function))
      if (isCast(&cast) && isCast(cast.getOperand(0)))
        cast.setOperand(0, new llvm::FreezeInst(cast.getOperand(0), "",
                                                cast.getIterator()));
}

void initializeBackEnd() {
  LLVMInitializeSPIRVTargetInfo();
  LLVMInitializeSPIRVTarget();
  LLVMInitializeSPIRVTargetMC();
  LLVMInitializeSPIRVAsmPrinter();
}

/// SPIRV-Tools on one binary, with its messages kept for a diagnostic.
struct Inspector {
  explicit Inspector(StringRef binary)
      : tools(SPV_ENV_OPENCL_2_2), words(binary.size() / sizeof(uint32_t)) {
    std::memcpy(words.data(), binary.data(), words.size() * sizeof(uint32_t));
    tools.SetMessageConsumer([this](spv_message_level_t, const char *,
                                    const spv_position_t &,
                                    const char *text) { messages += text; });
  }

  spvtools::SpirvTools tools;
  std::vector<uint32_t> words;
  std::string messages;
};

FailureOr<std::string> runBackEnd(Operation *module, OutputKind output) {
  static std::once_flag initialized;
  std::call_once(initialized, initializeBackEnd);
  // This back end keeps the state of a module in a static variable, and
  // never clears the labels in it: a later kernel would get an earlier one's
  // (https://github.com/llvm/llvm-project/issues/160613). Keeping them apart
  // leaks a little, so the JIT runs this in a process that ends with the job.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  return compile(module,
                 {.triple = "spirv64v1.2-unknown-unknown",
                  .passes = kPasses.str(),
                  .prepare = separateCasts,
                  .level = llvm::CodeGenOptLevel::None,
                  .remembersAddresses = true},
                 output);
}

} // namespace

FailureOr<std::string> serializeToSpirv(Operation *module, const ir::Target &,
                                        OutputKind output) {
  FailureOr<std::string> binary = runBackEnd(module, output);
  if (failed(binary) || (output == OutputKind::Code &&
                         failed(validateSpirv(*binary, module->getLoc()))))
    return failure();
  return binary;
}

LogicalResult validateSpirv(StringRef binary, Location loc) {
  Inspector inspector(binary);
  if (!inspector.tools.Validate(inspector.words))
    return emitError(loc) << "the kernels' SPIR-V is not valid: "
                          << inspector.messages;
  return success();
}

FailureOr<std::string> disassembleSpirv(StringRef binary, Location loc) {
  Inspector inspector(binary);
  std::string text;
  if (!inspector.tools.Disassemble(inspector.words, &text,
                                   SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES |
                                       SPV_BINARY_TO_TEXT_OPTION_INDENT))
    return emitError(loc) << "cannot disassemble SPIR-V: "
                          << inspector.messages;
  return text;
}

} // namespace hetero::codegen
