// The runtime's declarations of Vulkan's newer extensions agree with the
// headers that have them.

#include "runtime/vulkan/Extensions.h"

#include <gtest/gtest.h>

namespace hetero::runtime::vulkan {
namespace {

#define HETERO_EXPECT_SAME(Ours, ours, Theirs, theirs)                         \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs))

TEST(VulkanDeclarations, FeaturesMatch) {
  using Matrices = VkPhysicalDeviceCooperativeMatrixFeaturesKHR;
  EXPECT_STREQ(kMatrixExtension, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  EXPECT_EQ(MatrixFeatures().sType,
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR);
  EXPECT_EQ(sizeof(MatrixFeatures), sizeof(Matrices));
  HETERO_EXPECT_SAME(MatrixFeatures, cooperativeMatrix, Matrices,
                     cooperativeMatrix);

  using Bfloat16 = VkPhysicalDeviceShaderBfloat16FeaturesKHR;
  EXPECT_STREQ(kBfloat16Extension, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
  EXPECT_EQ(Bfloat16Features().sType,
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR);
  EXPECT_EQ(sizeof(Bfloat16Features), sizeof(Bfloat16));
  HETERO_EXPECT_SAME(Bfloat16Features, shaderBFloat16Type, Bfloat16,
                     shaderBFloat16Type);
  HETERO_EXPECT_SAME(Bfloat16Features, shaderBFloat16CooperativeMatrix,
                     Bfloat16, shaderBFloat16CooperativeMatrix);
}

TEST(VulkanDeclarations, MatrixPropertiesMatch) {
  using Theirs = VkCooperativeMatrixPropertiesKHR;
  EXPECT_EQ(MatrixProperties().sType,
            VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR);
  EXPECT_EQ(sizeof(MatrixProperties), sizeof(Theirs));
  HETERO_EXPECT_SAME(MatrixProperties, m, Theirs, MSize);
  HETERO_EXPECT_SAME(MatrixProperties, n, Theirs, NSize);
  HETERO_EXPECT_SAME(MatrixProperties, k, Theirs, KSize);
  HETERO_EXPECT_SAME(MatrixProperties, a, Theirs, AType);
  HETERO_EXPECT_SAME(MatrixProperties, b, Theirs, BType);
  HETERO_EXPECT_SAME(MatrixProperties, c, Theirs, CType);
  HETERO_EXPECT_SAME(MatrixProperties, result, Theirs, ResultType);
  HETERO_EXPECT_SAME(MatrixProperties, saturates, Theirs,
                     saturatingAccumulation);
  HETERO_EXPECT_SAME(MatrixProperties, scope, Theirs, scope);
  EXPECT_EQ(kSubgroupScope, VK_SCOPE_SUBGROUP_KHR);

  using enum ComponentType;
  for (auto [ours, theirs] : {std::pair(F16, VK_COMPONENT_TYPE_FLOAT16_KHR),
                              {F32, VK_COMPONENT_TYPE_FLOAT32_KHR},
                              {I8, VK_COMPONENT_TYPE_SINT8_KHR},
                              {I32, VK_COMPONENT_TYPE_SINT32_KHR},
                              {U8, VK_COMPONENT_TYPE_UINT8_KHR},
                              {U32, VK_COMPONENT_TYPE_UINT32_KHR},
                              {Bf16, VK_COMPONENT_TYPE_BFLOAT16_KHR}})
    EXPECT_EQ(static_cast<std::uint32_t>(ours), theirs);
}

} // namespace
} // namespace hetero::runtime::vulkan
