#include "codegen/vulkan/Validator.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVEnums.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Target/SPIRV/SPIRVBinaryUtils.h"
#include "spirv-tools/libspirv.h"

#include <dlfcn.h>

using namespace mlir;

namespace hetero::codegen {
namespace {

#define HETERO_SPIRV_TOOLS_FUNCTIONS(X)                                        \
  X(ContextCreate)                                                             \
  X(ContextDestroy)                                                            \
  X(ValidateBinary)                                                            \
  X(BinaryToText)                                                              \
  X(BinaryParse)                                                               \
  X(TextDestroy)                                                               \
  X(DiagnosticDestroy)

/// The functions of one copy of SPIRV-Tools.
struct SpirvToolsLibrary {
  SpirvToolsLibrary() {
    const char *path = std::getenv("HETERO_SPIRV_TOOLS");
    if (!path || *path == '\0')
      return;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define HETERO_FIND(name)                                                      \
  if (library && problem.empty())                                              \
    name = reinterpret_cast<decltype(name)>(dlsym(library, "spv" #name));      \
  if ((!library || !(name)) && problem.empty())                                \
    problem = dlerror();
    HETERO_SPIRV_TOOLS_FUNCTIONS(HETERO_FIND)
#undef HETERO_FIND
  }

#define HETERO_DECLARE(name) decltype(&spv##name) name = spv##name;
  HETERO_SPIRV_TOOLS_FUNCTIONS(HETERO_DECLARE)
#undef HETERO_DECLARE
  std::string problem;
};

class ShaderInspector {
public:
  static FailureOr<ShaderInspector> open(Location loc) {
    static const SpirvToolsLibrary library;
    if (!library.problem.empty())
      return emitError(loc)
             << "cannot load the library that HETERO_SPIRV_TOOLS names: "
             << library.problem;
    return ShaderInspector(library);
  }

  /// Whether it can parse the capabilities, with which a module starts.
  bool knows(ArrayRef<uint32_t> words) const {
    size_t end = spirv::kHeaderWordCount;
    while (end < words.size() &&
           words[end] ==
               spirv::getPrefixedOpcode(2, spirv::Opcode::OpCapability))
      end += 2;
    return explain([&](spv_diagnostic *diagnostic) {
             return tools.BinaryParse(context.get(), nullptr, words.data(), end,
                                      nullptr, nullptr, diagnostic);
           })
        .empty();
  }

  /// Gives the message of a `call` that fails, or nothing.
  std::string explain(function_ref<spv_result_t(spv_diagnostic *)> call) const {
    spv_diagnostic diagnostic = nullptr;
    bool isGood = call(&diagnostic) == SPV_SUCCESS;
    std::string message = isGood       ? ""
                          : diagnostic ? diagnostic->error
                                       : "no reason is given";
    tools.DiagnosticDestroy(diagnostic);
    return message;
  }

  const SpirvToolsLibrary &tools;
  std::shared_ptr<spv_context_t> context;

private:
  explicit ShaderInspector(const SpirvToolsLibrary &tools)
      : tools(tools),
        context(tools.ContextCreate(SPV_ENV_VULKAN_1_3), tools.ContextDestroy) {
  }
};

/// The module with each type of matrix as a structure of one element, each
/// matrix that an instruction makes as an undefined one, and bf16 as an empty
/// structure.
SmallVector<uint32_t> withoutMatrices(ArrayRef<uint32_t> words) {
  using enum spirv::Opcode;
  using spirv::Capability;
  SmallVector<uint32_t> plain(words.take_front(spirv::kHeaderWordCount));
  auto append = [&](spirv::Opcode opcode, ArrayRef<uint32_t> operands) {
    plain.push_back(spirv::getPrefixedOpcode(operands.size() + 1, opcode));
    llvm::append_range(plain, operands);
  };
  for (words = words.drop_front(spirv::kHeaderWordCount); !words.empty();
       words = words.drop_front(words.front() >> 16)) {
    auto opcode = static_cast<spirv::Opcode>(words.front() & 0xffff);
    ArrayRef<uint32_t> operands = words.slice(1, (words.front() >> 16) - 1);
    bool isNewCapability =
        opcode == OpCapability &&
        llvm::is_contained({Capability::CooperativeMatrixKHR,
                            Capability::BFloat16TypeKHR,
                            Capability::BFloat16CooperativeMatrixKHR},
                           static_cast<Capability>(operands[0]));
    if (opcode == OpTypeCooperativeMatrixKHR)
      append(OpTypeStruct, operands.take_front(2));
    else if (opcode == OpTypeFloat && operands.size() > 2)
      append(OpTypeStruct, operands.take_front(1));
    else if (opcode == OpCooperativeMatrixLoadKHR ||
             opcode == OpCooperativeMatrixMulAddKHR)
      append(OpUndef, operands.take_front(2));
    else if (!isNewCapability && opcode != OpCooperativeMatrixStoreKHR)
      append(opcode, operands);
  }
  return plain;
}

} // namespace

LogicalResult validateShaders(ArrayRef<uint32_t> words, Location loc) {
  FailureOr<ShaderInspector> inspector = ShaderInspector::open(loc);
  if (failed(inspector))
    return failure();
  SmallVector<uint32_t> plain;
  if (!inspector->knows(words))
    words = plain = withoutMatrices(words);
  std::string problem = inspector->explain([&](spv_diagnostic *diagnostic) {
    return inspector->tools.ValidateBinary(
        inspector->context.get(), words.data(), words.size(), diagnostic);
  });
  if (!problem.empty())
    return emitError(loc) << "the kernels' SPIR-V is not valid: " << problem;
  return success();
}

FailureOr<std::string> disassembleShaders(ArrayRef<uint32_t> words,
                                          Location loc) {
  FailureOr<ShaderInspector> inspector = ShaderInspector::open(loc);
  if (failed(inspector))
    return failure();
  if (!inspector->knows(words))
    return std::string();
  spv_text text = nullptr;
  std::string problem = inspector->explain([&](spv_diagnostic *diagnostic) {
    return inspector->tools.BinaryToText(
        inspector->context.get(), words.data(), words.size(),
        SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES |
            SPV_BINARY_TO_TEXT_OPTION_INDENT,
        &text, diagnostic);
  });
  if (!problem.empty())
    return emitError(loc) << "cannot disassemble SPIR-V: " << problem;
  std::string copy(text->str, text->length);
  inspector->tools.TextDestroy(text);
  return copy;
}

} // namespace hetero::codegen
