// The file format: what is written comes back, and what is wrong is refused.

#include "runtime/artifact/Format.h"
#include "test/runtime/Support.h"

namespace hetero::test {
namespace {

using namespace runtime;
using enum Error::Code;

/// Has something in every kind of record.
Artifact sample() {
  Size rows{.input = 0, .axis = 0};
  Parameter matrix{.type = ElementType::BF16, .sizes = {rows, {64}}};
  Parameter result = matrix;
  result.inPlaceInputs = {0};
  result.updatedInput = 0;
  result.sizeChecks = {
      {{"", {.input = 0}}, {"", {.input = 1, .axis = -1}}, {"", {2}}, {"*"}}};
  using enum Argument::Kind;
  Launch launch{.kernel = "k",
                .grid = {{{rows, 128}}, 2},
                .threads = 384,
                .cluster = 2,
                .sharedBytes = 200'000,
                .isDependentLaunch = true,
                .arguments = {{Stride, 2, 1},
                              {Scalar, 1},
                              {TensorMap,
                               5,
                               0,
                               {{1, 0},
                                {64, 8},
                                128,
                                true,
                                TensorMapRecipe::Clipping::ToRemainder}}}};
  Variant variant{
      .target = "sm_90a",
      .guard = {{{1, true, true}, {}, {0, true}}, {{0, 0, 9, 16}}, false},
      .images = {{.bytes = std::string("co\0de", 5), .binary = "\xff"}},
      .constants = {{ElementType::I16, {2}, "abcd"},
                    {ElementType::I8, {3}, "", 0}},
      .temporaries = {{ElementType::F32, {rows, {64}}, 1, 0}},
      .launches = {launch},
      .needsF64 = true};
  return {{"f", {matrix, {.isScalar = true}}, {result}}, {variant}, {"xyz"}};
}

auto decoding(std::string file) {
  return [file = std::move(file)] { decodeArtifact(file); };
}

TEST(Format, EveryFieldComesBack) {
  Artifact before = sample();
  Artifact after = decodeArtifact(encodeArtifact(before));
  EXPECT_EQ(encodeArtifact(after), encodeArtifact(before));
  // A field that is never written would pass that, so look at each as well.
  const Parameter &result = after.signature.outputs.at(0);
  EXPECT_EQ(std::tie(after.signature.name, result.type, result.sizes,
                     result.inPlaceInputs, result.updatedInput),
            std::tuple("f", ElementType::BF16, before.signature.inputs[0].sizes,
                       std::vector{0}, 0));
  const Variant &variant = after.variants.at(0);
  EXPECT_EQ(std::tie(variant.target, variant.needsF64, variant.guard),
            std::tuple("sm_90a", true, before.variants[0].guard));
  EXPECT_EQ(variant.images.at(0).bytes, std::string("co\0de", 5));
  EXPECT_EQ(variant.images.at(0).binary, "\xff");
  EXPECT_EQ(variant.constants.at(0).bytes, "abcd");
  EXPECT_EQ(after.data.at(variant.constants.at(1).data), "xyz");
  EXPECT_EQ(variant.temporaries.at(0).unitAxis, 1);
  const Launch &launch = variant.launches.at(0);
  EXPECT_EQ(std::tie(launch.grid.axes.at(0).tile, launch.grid.resident,
                     launch.threads, launch.cluster, launch.sharedBytes,
                     launch.isDependentLaunch, launch.arguments.at(0).axis),
            std::tuple(128, 2, 384, 2, 200'000, true, 1));
  const TensorMapRecipe &map = launch.arguments.at(2).recipe;
  EXPECT_EQ(std::tie(map.axes, map.box, map.swizzleBytes, map.roundToTf32,
                     map.clipping),
            std::tuple(std::vector{1, 0}, std::vector{64, 8}, 128, true,
                       TensorMapRecipe::Clipping::ToRemainder));
}

TEST(Format, SignsAndSizeChecksComeBack) {
  Artifact before = sample();
  before.signature.outputs[0].type = ElementType::I8;
  before.signature.outputs[0].takesEitherSign = true;
  Parameter result =
      decodeArtifact(encodeArtifact(before)).signature.outputs.at(0);
  EXPECT_TRUE(result.takesEitherSign);
  EXPECT_EQ(result.sizeChecks.at(0).at(1).size,
            (SizeOperand{.input = 1, .axis = -1}));
  EXPECT_EQ(result.sizeChecks.at(0).at(3).op, "*");
}

TEST(Format, EveryTruncationAndFlippedBitIsRefused) {
  std::string file = encodeArtifact(sample());
  for (std::size_t at = 0; at < file.size(); ++at) {
    EXPECT_THAT(decoding(file.substr(0, at)), failsWith(InvalidProgram, ""));
    for (int bit = 0; bit < 8; ++bit) {
      std::string damaged = file;
      damaged[at] = static_cast<char>(damaged[at] ^ (1 << bit));
      EXPECT_THAT(decoding(damaged), failsWith(InvalidProgram, ""));
    }
  }
  EXPECT_THAT(decoding(file + "x"), failsWith(InvalidProgram, "too long"));
  EXPECT_THAT(decoding(file.substr(0, 30)),
              failsWith(InvalidProgram, "cut short: it has 30 bytes"));
  EXPECT_THAT(decoding("func.func @f()"),
              failsWith(InvalidProgram, "not a Hetero artifact"));
}

TEST(Format, ANewerVersionIsNamed) {
  EXPECT_THAT(decoding(sealArtifact("anything", 3)),
              failsWith(Unsupported, "version 3, from a newer Hetero"));
}

TEST(Format, FieldsFromALaterReleaseAreSkipped) {
  // A signature of "f" with no arguments or assertions, and two more bytes; no
  // variants, no data, and then one more field.
  std::string body("\x0e\x02"
                   "f\0\0\0??\0\0?",
                   11);
  EXPECT_EQ(decodeArtifact(sealArtifact(body)).signature.name, "f");
}

TEST(Format, AGoodChecksumDoesNotExcuseABadBody) {
  std::string file = encodeArtifact(sample());
  std::string body(unsealArtifact(file));
  for (std::size_t size = 0; size < body.size(); ++size)
    EXPECT_THAT(decoding(sealArtifact(body.substr(0, size))),
                failsWith(InvalidProgram, "is malformed"));
  EXPECT_THAT(decoding(sealArtifact("\xfe\xff\xff\xff\xff\x01")),
              failsWith(InvalidProgram, "where 0 bytes remain"));
  EXPECT_THAT(decoding(sealArtifact(std::string(11, '\xff'))),
              failsWith(InvalidProgram, "more than 64 bits"));
}

/// An artifact with a name for each of its parts.
struct Parts {
  Artifact artifact = sample();
  Parameter &input = artifact.signature.inputs[0];
  Parameter &output = artifact.signature.outputs[0];
  Variant &variant = artifact.variants[0];
  Guard &guard = variant.guard;
  Constant &constant = variant.constants[0];
  Temporary &temporary = variant.temporaries[0];
  Launch &launch = variant.launches[0];
  Argument &argument = launch.arguments[0];
  TensorMapRecipe &map = launch.arguments[2].recipe;
};

#define EXPECT_REFUSED(edit, words)                                            \
  do {                                                                         \
    Parts parts;                                                               \
    parts.edit;                                                                \
    expectRefused(parts.artifact, words);                                      \
  } while (false)

void expectRefused(const Artifact &artifact, const char *words) {
  EXPECT_THAT(decoding(encodeArtifact(artifact)),
              failsWith(InvalidProgram, words));
}

TEST(Format, FormulasAndViewsAreChecked) {
  Formula unfinished = {{"", {2}}, {"*"}};
  Formula ofScalar = {{"", {.input = 1, .axis = -1}}};
  EXPECT_REFUSED(temporary.sizes[1].formula = unfinished, "a formula does not");
  EXPECT_REFUSED(output.sizes[1].formula = ofScalar, "depends on a scalar");
  EXPECT_REFUSED(input.sizes[1].formula = ofScalar, "its size is a formula");
  EXPECT_REFUSED(artifact.signature.assertions.push_back({unfinished}),
                 "assertion 0: its condition");
  auto views = [](int buffer, int along) {
    return std::vector<BufferView>{{buffer, {{{1}, along}}, {{0}, {0}}}};
  };
  EXPECT_REFUSED(variant.views = views(6, 0), "the buffer is 6");
  EXPECT_REFUSED(variant.views = views(3, 0), "do not suit buffer 3");
  EXPECT_REFUSED(variant.views = views(0, 2), "the buffer's axis is 2");
}

// NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange)

TEST(Format, EveryIndexOfTheSignatureAndTheGuardsIsChecked) {
  EXPECT_REFUSED(input.type = ElementType{11}, "input 0: the element type is");
  EXPECT_REFUSED(input.sizes.resize(9), "the rank is 9, outside 0 to 8");
  EXPECT_REFUSED(input.isScalar = true, "a scalar has sizes");
  EXPECT_REFUSED(input.sizes[1].constant = -1, "a size is -1");
  EXPECT_REFUSED(output.sizes[0].input = 2, "output 0: the input of a size");
  EXPECT_REFUSED(output.sizes[0].input = 1, "the axis of a size is 0");
  EXPECT_REFUSED(output.sizes[0].axis = -1, "the axis of a size is -1");
  EXPECT_REFUSED(output.isScalar = true, "output 0: it is a scalar");
  EXPECT_REFUSED(output.inPlaceInputs[0] = 2, "an in-place input is 2");
  EXPECT_REFUSED(output.takesEitherSign = true, "its type is not i8");
  EXPECT_REFUSED(output.sizeChecks[0].pop_back(), "a size check");
  EXPECT_REFUSED(output.sizeChecks[0][3].op = "?", "a size check");
  EXPECT_REFUSED(output.sizeChecks[0][3].op = "select", "a size check");
  EXPECT_REFUSED(output.sizeChecks[0][0].size.axis = 2, "a size check");
  EXPECT_REFUSED(output.sizeChecks[0][1].size.input = 0, "a size check");
  EXPECT_REFUSED(output.updatedInput = 2, "the updated input is 2");
  EXPECT_REFUSED(output.updatedInput = 1, "the updated input is a scalar");
  EXPECT_REFUSED(guard.views.pop_back(), "2 views for 3 arguments");
  EXPECT_REFUSED(guard.views[2].unitAxis = 2, "unit axis of a view is 2");
  EXPECT_REFUSED(guard.ranges[0].axis = 2, "range 0: the axis of a size");
  EXPECT_REFUSED(guard.ranges[0].max = 8, "the end is 8, outside 9 to");
}

TEST(Format, EveryIndexOfTheBuffersIsChecked) {
  EXPECT_REFUSED(variant.images[0].format = Image::Format{3}, "format is 3");
  EXPECT_REFUSED(constant.sizes[0] = 3, "4 bytes do not match");
  EXPECT_REFUSED(constant.sizes.assign(2, -1), "a size is -1");
  // The product is 0 in 64 bits.
  EXPECT_REFUSED(constant = (Constant{.sizes = {1 << 30, 1 << 30, 1 << 30}}),
                 "0 bytes do not match");
  EXPECT_REFUSED(constant.data = 1, "the data index is 1");
  EXPECT_REFUSED(constant = parts.variant.constants[1], "has the same data");
  EXPECT_REFUSED(temporary.sizes[0].input = 7, "temporary 0: the input of");
  EXPECT_REFUSED(temporary.unitAxis = -1, "the unit axis is -1");
  EXPECT_REFUSED(temporary.slot = 1 << 30, "the slot is 1073741824");
}

TEST(Format, EveryIndexOfTheLaunchesIsChecked) {
  EXPECT_REFUSED(launch.image = 1, "variant 0: launch 0: the image is 1");
  EXPECT_REFUSED(launch.kernel.clear(), "the kernel's name");
  EXPECT_REFUSED(launch.threads = 0, "the number of threads is 0");
  EXPECT_REFUSED(launch.cluster = 0, "the cluster is 0");
  EXPECT_REFUSED(launch.sharedBytes = -1, "the shared memory is -1");
  EXPECT_REFUSED(launch.grid.resident = -1, "resident blocks is -1");
  EXPECT_REFUSED(launch.grid.axes[0].tile = 0, "grid axis 0: the tile is 0");
  EXPECT_REFUSED(launch.grid.axes[0].tile = INT64_MAX, "the tile is");
  EXPECT_REFUSED(launch.grid.axes[0].size.axis = 2, "the axis of a size is 2");
  EXPECT_REFUSED(argument.kind = Argument::Kind{6}, "the kind is 6");
  EXPECT_REFUSED(argument.buffer = 6, "the buffer is 6, but there are 6");
  EXPECT_REFUSED(argument.buffer = 1, "buffer 1 is a scalar");
  EXPECT_REFUSED(argument.kind = Argument::Kind::Scalar, "is not a scalar");
  EXPECT_REFUSED(argument.axis = 2, "argument 0: the axis is 2");
  EXPECT_REFUSED(map.axes.resize(6), "the tensor map's rank is 6");
  EXPECT_REFUSED(map.axes.resize(1), "the tensor map's rank is 1, outside 2");
  EXPECT_REFUSED(map.box.pop_back(), "a box of rank 1");
  EXPECT_REFUSED(map.axes[1] = 2, "an axis of the tensor map is 2");
  EXPECT_REFUSED(map.box[0] = 257, "a size of the box is 257");
  EXPECT_REFUSED(map.swizzleBytes = 16, "the swizzle is 16");
}

// NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)

} // namespace
} // namespace hetero::test
