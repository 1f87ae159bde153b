#include "codegen/vulkan/Serialize.h"

#include "codegen/vulkan/Validator.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/SPIRV/Serialization.h"

#include <cstring>

using namespace mlir;

namespace hetero::codegen {

static spirv::ModuleOp shadersOf(Operation *module) {
  return *module->getRegion(0).getOps<spirv::ModuleOp>().begin();
}

void registerShaderDialect(DialectRegistry &registry) {
  registry.insert<spirv::SPIRVDialect>();
}

FailureOr<std::string> serializeToVulkan(Operation *module, const ir::Target &,
                                         OutputKind output) {
  if (output != OutputKind::Code)
    return emitError(module->getLoc())
           << "the target vulkan does not go through LLVM";
  spirv::ModuleOp shaders = shadersOf(module);
  SmallVector<uint32_t> words;
  // A program whose results are all empty has no kernel, and no valid module.
  bool isEmpty = shaders.getOps<spirv::FuncOp>().empty();
  if (failed(verify(shaders)) || failed(spirv::serialize(shaders, words)) ||
      (!isEmpty && failed(validateShaders(words, module->getLoc()))))
    return failure();
  return std::string(reinterpret_cast<const char *>(words.data()),
                     words.size_in_bytes());
}

FailureOr<std::string> printVulkan(Operation *module, StringRef binary) {
  SmallVector<uint32_t> words(binary.size() / sizeof(uint32_t));
  std::memcpy(words.data(), binary.data(), words.size_in_bytes());
  FailureOr<std::string> text = disassembleShaders(words, module->getLoc());
  if (succeeded(text) && text->empty())
    llvm::raw_string_ostream(*text) << shadersOf(module) << '\n';
  return text;
}

} // namespace hetero::codegen
