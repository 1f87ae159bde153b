// What views cost: kernels, workspace, and the speed that alignment allows.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

constexpr const char *kLinear = R"(!x = tensor<?x?x192xbf16>
    !y = tensor<?x?x128xbf16>
    func.func @f(%x: !x, %w: tensor<128x128xbf16>) -> !y {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %batch = tensor.dim %x, %c0 : !x
      %tokens = tensor.dim %x, %c1 : !x
      %count = arith.muli %batch, %tokens : index
      %rows = tensor.collapse_shape %x [[0, 1], [2]] : !x into tensor<?x192xbf16>
      %a = tensor.extract_slice %rows[0, 64] [%count, 128] [1, 1]
          : tensor<?x192xbf16> to tensor<?x128xbf16>
      %h = hetero.gemm %a, %w
          : tensor<?x128xbf16>, tensor<128x128xbf16> -> tensor<?x128xbf16>
      %split = tensor.expand_shape %h [[0, 1], [2]]
          output_shape [%batch, %tokens, 128] : tensor<?x128xbf16> into !y
      %y = math.absf %split : !y
      return %y : !y
    })";

runtime::Guard guardOf(const Program &program) {
  return runtime::denseGuard(program.signature(),
                             {Extents{8, 512, 192}, Extents{128, 128}});
}

TEST(ViewCost, IsNoKernelAndLeavesTma) {
  Program program = Program::parse(kLinear);
  runtime::Variant variant = program.compile(
      {.name = "sm_90a"}, guardOf(program),
      {.schedule =
           "tile = [128, 128, 64], instruction = wgmma, workers = [2, 1], "
           "vector = 8, promote = true, stages = 4, copy = tma"});
  EXPECT_THAT(variant.launches, SizeIs(1));
  EXPECT_THAT(variant.temporaries, SizeIs(0));
  EXPECT_THAT(variant.images.front().bytes, HasSubstr("cp.async.bulk.tensor"));
}

TEST(ViewCost, IsOneCopyForEachArgumentWhoseAxesAreNotNested) {
  Program program = Program::parse(kLinear);
  runtime::Guard guard = guardOf(program);
  auto launches = [&] {
    return program.compile({.name = "host"}, guard).launches;
  };
  guard.views.front().joins = false;
  EXPECT_THAT(launches(), SizeIs(2));
  guard.views.back().joins = false;
  EXPECT_THAT(launches(), SizeIs(3));
}

TEST(ViewCost, AMenuFollowsAProductOfSizes) {
  Program program = Program::parse(kLinear);
  std::vector<compiler::MenuEntry> menu = program.menu(
      {.name = "sm_90a"}, guardOf(program), {}, {.samples = {{8, 512}}});
  std::array<std::int64_t, 2> sizes = {3, 100};
  ASSERT_THAT(menu.front().estimates, Not(testing::IsEmpty()));
  EXPECT_EQ(menu.front().estimates.front().shape.at(sizes).m, 300);
}

TEST(Workspace, IsSharedByLifetime) {
  // Large and small temporaries alternate, and two are live at a time.
  std::string text = "func.func @f(%v0: tensor<64x32xf32>, "
                     "%up: tensor<32x1024xf32>, %down: tensor<1024x32xf32>) -> "
                     "tensor<64x32xf32> {\n";
  for (int layer = 0; layer < 4; ++layer) {
    std::string own = std::to_string(layer);
    text += "%h" + own + " = hetero.gemm %v" + own +
            ", %up : tensor<64x32xf32>, tensor<32x1024xf32> -> "
            "tensor<64x1024xf32>\n";
    text += "%v" + std::to_string(layer + 1) + " = hetero.gemm %h" + own +
            ", %down : tensor<64x1024xf32>, tensor<1024x32xf32> -> "
            "tensor<64x32xf32>\n";
  }
  text += "return %v4 : tensor<64x32xf32> }";
  Kernel kernel = jit(Device::named("host"), text,
                      {.schedule = "tile = [1, 1, 1], workers = [1, 1]"});
  auto floats = [](const Extents &sizes) {
    return Tensor(ElementType::F32, sizes);
  };
  EXPECT_EQ(kernel.workspaceBytes(
                {floats({64, 32}), floats({32, 1024}), floats({1024, 32})},
                {floats({64, 32})}),
            64 * (1024 + 32) * sizeof(float));
}

} // namespace
} // namespace hetero::test
