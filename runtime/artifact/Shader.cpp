#include "runtime/artifact/Shader.h"

#include "runtime/support/Errors.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

namespace hetero::runtime {
namespace {

// From the SPIR-V specification, and from SPV_KHR_cooperative_matrix.
constexpr std::uint32_t kSpirvMagic = 0x07230203;
constexpr std::size_t kSpirvHeaderWords = 5;
constexpr std::uint32_t kShaderCapability = 1;
constexpr std::uint32_t kDenormPreserveMode = 4459, kRoundingRteMode = 4462;
constexpr std::uint32_t kMatrixUseA = 0, kMatrixUseAccumulator = 2;

enum class SpirvOpcode : std::uint16_t {
  EntryPoint = 15,
  ExecutionMode = 16,
  Capability = 17,
  TypeInt = 21,
  TypeFloat = 22,
  Constant = 43,
  SpecConstant = 50,
  Function = 54,
  TypeCooperativeMatrix = 4456,
};

using SpirvOperands = std::span<const std::uint32_t>;

[[noreturn]] void refuseShader() {
  fail(Error::Code::Unsupported, "the code is not SPIR-V for Vulkan");
}

std::uint32_t operandAt(SpirvOperands operands, std::size_t index) {
  if (index >= operands.size())
    refuseShader();
  return operands[index];
}

std::uint32_t firstWordOf(SpirvOpcode opcode, std::uint32_t operands) {
  return (operands + 1) << 16 | static_cast<std::uint32_t>(opcode);
}

/// Follows the declarations that lead to the types of cooperative matrices.
class MatrixFinder {
public:
  void visit(SpirvOpcode opcode, SpirvOperands operands) {
    auto at = [&](std::size_t index) { return operandAt(operands, index); };
    if (opcode == SpirvOpcode::Constant) {
      constants[at(1)] = at(2);
    } else if (opcode == SpirvOpcode::SpecConstant) {
      // The compiler states the size of a subgroup in the only one.
      found.subgroupThreads = at(2);
    } else if (opcode == SpirvOpcode::TypeFloat) {
      // bf16 has an operand that names its encoding.
      elements[at(0)] = operands.size() > 2 ? 1 : 0;
    } else if (opcode == SpirvOpcode::TypeInt) {
      elements[at(0)] = 2;
    } else if (opcode == SpirvOpcode::TypeCooperativeMatrix) {
      std::int64_t rows = constants[at(3)], columns = constants[at(4)];
      if (constants[at(5)] == kMatrixUseA)
        found.depths[elements[at(1)]] = columns;
      else if (constants[at(5)] == kMatrixUseAccumulator)
        found.shape = {rows, columns};
    }
  }

  MatrixSupport found;

private:
  std::map<std::uint32_t, std::uint32_t> constants;
  /// For each type, its place in `MatrixSupport::depths`.
  std::map<std::uint32_t, std::size_t> elements;
};

} // namespace

Shader::Shader(std::string_view bytes) : words(bytes.size() / 4) {
  if (bytes.size() % 4 != 0 || words.size() < kSpirvHeaderWords)
    refuseShader();
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[0] != kSpirvMagic)
    refuseShader();

  MatrixFinder finder;
  for (std::size_t at = kSpirvHeaderWords; at < words.size();) {
    auto opcode = static_cast<SpirvOpcode>(words[at] & 0xffff);
    std::size_t length = words[at] >> 16;
    if (length == 0 || length > words.size() - at)
      refuseShader();
    SpirvOperands operands = std::span(words).subspan(at + 1, length - 1);
    at += length;
    if (opcode == SpirvOpcode::Function)
      break;
    finder.visit(opcode, operands);
    if (opcode == SpirvOpcode::Capability)
      capabilities.push_back(operandAt(operands, 0));
    if (opcode == SpirvOpcode::EntryPoint) {
      std::uint32_t id = operandAt(operands, 1);
      std::string_view rest(reinterpret_cast<const char *>(operands.data() + 2),
                            4 * (operands.size() - 2));
      std::string_view name = rest.substr(0, rest.find('\0'));
      if (name == rest)
        refuseShader();
      kernels.push_back({id, std::string(name)});
      afterEntryPoints = at;
    }
  }
  if (std::ranges::count(capabilities, kShaderCapability) == 0)
    refuseShader();
  matrices = finder.found;
}

bool Shader::uses(ShaderCapability capability) const {
  return std::ranges::count(capabilities,
                            static_cast<std::uint32_t>(capability)) != 0;
}

std::string Shader::findLack(const MatrixSupport &given) const {
  constexpr std::array kNames{"f16", "bf16", "i8"};
  for (std::size_t type = 0; type < kNames.size(); ++type)
    if (std::int64_t depth = matrices.depths[type];
        depth != 0 &&
        (depth != given.depths[type] || matrices.shape != given.shape ||
         matrices.subgroupThreads != given.subgroupThreads))
      return concat("needs cooperative matrices of ", matrices.shape[0], "x",
                    matrices.shape[1], "x", depth, " in ", kNames[type],
                    " for subgroups of ", matrices.subgroupThreads,
                    ", which the device lacks");
  return {};
}

std::vector<std::uint32_t>
Shader::codeWith(const std::vector<FloatControl> &controls) const {
  if (kernels.empty())
    return words;
  SpirvOperands old = words;
  std::vector<std::uint32_t> code;
  auto append = [&](SpirvOperands part) {
    code.insert(code.end(), part.begin(), part.end());
  };
  append(old.first(kSpirvHeaderWords));
  for (ShaderCapability capability :
       {ShaderCapability::DenormPreserve, ShaderCapability::RoundingModeRte})
    if (std::ranges::count(controls, capability, &FloatControl::capability))
      append(std::array{firstWordOf(SpirvOpcode::Capability, 1),
                        static_cast<std::uint32_t>(capability)});
  append(old.first(afterEntryPoints).subspan(kSpirvHeaderWords));
  for (const EntryPoint &kernel : kernels)
    for (auto [capability, bits] : controls)
      append(std::array{firstWordOf(SpirvOpcode::ExecutionMode, 3), kernel.id,
                        capability == ShaderCapability::DenormPreserve
                            ? kDenormPreserveMode
                            : kRoundingRteMode,
                        bits});
  append(old.subspan(afterEntryPoints));
  return code;
}

} // namespace hetero::runtime
