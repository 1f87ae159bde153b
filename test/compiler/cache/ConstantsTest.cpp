// A program's weights are kept once, however many variants it has.

#include "compiler/aot/Aot.h"
#include "hetero/Load.h"
#include "runtime/Internal.h"
#include "runtime/artifact/Format.h"
#include "runtime/launch/ConstantPool.h"
#include "test/compiler/cache/Scratch.h"
#include "test/compiler/jit/JitTest.h"

#include <filesystem>
#include <set>

namespace hetero::test {
namespace {

constexpr std::int64_t kSize = 256;

/// `x * w * w`, where `w` is `scale` times the identity, and is stated twice.
std::string twoLayers(int scale) {
  std::string elements;
  for (std::int64_t row = 0; row < kSize; ++row)
    for (std::int64_t column = 0; column < kSize; ++column)
      elements += (column > 0 ? ","
                   : row > 0  ? "],["
                              : "") +
                  std::to_string(row == column ? scale : 0);
  std::string constant = " = arith.constant dense<[[" + elements + "]]> : !w\n";
  return "!x = tensor<?x256xi32>\n!w = tensor<256x256xi32>\n"
         "func.func @f(%x: !x) -> !x {\n%v" +
         constant + "%w" + constant +
         "%y = hetero.gemm %x, %v : !x, !w -> !x\n"
         "%z = hetero.gemm %y, %w : !x, !w -> !x\nreturn %z : !x }";
}

class Constants : public ScratchTest {
protected:
  /// Checks the result for `rows` rows, and gives the variant that computed it.
  const runtime::Variant &run(const Kernel &kernel, std::int64_t rows,
                              int scale, bool isColumnMajor = false) const {
    std::vector<std::int32_t> x(rows * kSize, 5), z(rows * kSize);
    Tensor input(x, {rows, kSize}), output(z, {rows, kSize});
    if (isColumnMajor)
      input = Tensor(x, {kSize, rows}).transposed();
    Queue(device).launch(kernel, {input}, {output}).wait();
    EXPECT_THAT(z, testing::Each(5 * scale * scale));
    return runtime::variantFor(kernel, {input}, {output});
  }

  Device device = Device::named("host");
};

TEST_F(Constants, AreKeptOnceForAllVariantsAndNotInTheCache) {
  constexpr std::size_t kWeightBytes = kSize * kSize * sizeof(std::int32_t);
  Kernel kernel = jit(device, twoLayers(3));
  std::set<const runtime::ConstantPool *> pools;
  for (std::int64_t rows : {1, 9, 130}) {
    const runtime::Variant &variant = run(kernel, rows, 3);
    pools.insert(variant.pool.get());
    ASSERT_EQ(variant.constants.size(), 1U);
    EXPECT_EQ(variant.constants.front().bytes, "");
  }
  ASSERT_EQ(pools.size(), 1U);
  EXPECT_THAT((*pools.begin())->sizes(), ElementsAre(kWeightBytes));

  std::vector<std::string> entries = namesIn(folder + "/kernels");
  EXPECT_GT(entries.size(), 1U);
  for (const std::string &name : entries)
    EXPECT_LT(std::filesystem::file_size(folder + "/kernels/" + name),
              kWeightBytes / 2);
}

TEST_F(Constants, AreKeptOnceInAnArtifactAndOnceWhenItIsLoaded) {
  runtime::Artifact artifact = aot::compile(
      Program::parse(twoLayers(3)),
      {.targets = {"host"}, .sizes = {{0, 0, {1, 600}}}, .views = {"n"}});
  EXPECT_EQ(artifact.data.size(), 1U);
  std::string file = runtime::encodeArtifact(artifact);
  Kernel kernel = load(device, std::as_bytes(std::span(file)));
  const runtime::Variant &fast = run(kernel, 600, 3);
  const runtime::Variant &general = run(kernel, 600, 3, /*isColumnMajor=*/true);
  EXPECT_NE(&fast, &general);
  EXPECT_EQ(fast.pool, general.pool);
  EXPECT_EQ(fast.constants.at(0).bytes, "");
}

TEST_F(Constants, OfAnotherProgramAreNotTakenFromTheCache) {
  run(jit(device, twoLayers(3)), 9, 3);
  std::int64_t cached = compiler::variantCounts().cached;
  run(jit(device, twoLayers(7)), 9, 7);
  EXPECT_EQ(compiler::variantCounts().cached, cached + 1);
}

TEST_F(Constants, ArePrintedWithTheirElements) {
  Program program = Program::parse(twoLayers(3));
  std::string lowered =
      program.print(compiler::Stage::Gpu, runtime::targetOf(device),
                    runtime::denseGuard(program.signature(), {{9, kSize}}));
  run(jit(device, lowered), 9, 3);
}

TEST_F(Constants, ThatNameAPoolOfTheirOwnAreRefused) {
  Program program = Program::parse(twoLayers(3));
  std::string text =
      program.print(compiler::Stage::Gpu, runtime::targetOf(device),
                    runtime::denseGuard(program.signature(), {{9, kSize}}));
  std::size_t start = text.find("dense<\"0x");
  text.replace(start, text.find('>', start) - start, "dense_resource<pooled_7");
  EXPECT_THAT([&] { return Program::parse(text); },
              refuses(Code::InvalidProgram, "has no data for"));
}

} // namespace
} // namespace hetero::test
