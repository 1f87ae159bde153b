// Loading and running artifacts, in a program that has no compiler.

#include "hetero/Load.h"
#include "linear.h"
#include "runtime/Internal.h"
#include "runtime/artifact/Format.h"
#include "runtime/artifact/LinkObject.h"
#include "test/runtime/Allocations.h"
#include "test/runtime/Support.h"
#include "test/runtime/artifact/Golden.h"

#include <elf.h>
#include <thread>

namespace hetero::test {
namespace {

using namespace runtime;
using enum Error::Code;

Device host() { return Device::named("host"); }

/// The host, and the OpenCL devices that are CPUs.
/// Those that the files of these tests have code for.
std::vector<Device> processors() {
  std::vector<Device> devices = Device::all();
  std::erase_if(devices, [](const Device &device) {
    return device.info().kind != DeviceInfo::Kind::Cpu ||
           device.info().api == DeviceInfo::Api::Vulkan ||
           !device.info().problem.empty();
  });
  const char *ci = std::getenv("CI");
  EXPECT_GE(devices.size(), ci && ci == std::string("true") ? 2 : 1);
  return devices;
}

Kernel loadText(const Device &device, const std::string &file) {
  return load(device, std::as_bytes(std::span(file)));
}

/// Runs golden/layers.mlir, with the first weight row-major or not.
void expectLayersRight(const Kernel &kernel, bool transposes) {
  Floats x = numbers(16, 1);
  Floats w = numbers(16, 2);
  Floats v = numbers(16, 3);
  Floats y(16);
  Tensor weight(w, {4, 4}, transposes ? Extents{1, 4} : Extents{4, 1});
  Queue(kernel.device())
      .launch(kernel, {Tensor(x, {4, 4}), weight, Tensor(v, {4, 4}), 2},
              {Tensor(y, {4, 4})})
      .wait();
  Floats expected = multiply(multiply(x, weight.read<float>(), 4), v, 4);
  for (std::size_t index = 0; index < expected.size(); ++index)
    expected[index] = 2 * expected[index] + static_cast<float>(index % 4 + 1);
  EXPECT_EQ(y, expected) << kernel.device().name();
}

TEST(Load, AFileOfVersion1Runs) {
  for (const Device &device : processors()) {
    Kernel kernel = loadFile(device, goldenPath("layers-v1.hetero"));
    expectLayersRight(kernel, /*transposes=*/false);
    expectLayersRight(kernel, /*transposes=*/true);
  }
}

TEST(Load, AFileOfVersion2Runs) {
  Floats x = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  for (const Device &device : processors()) {
    Kernel kernel = loadFile(device, goldenPath("views-v2.hetero"));
    auto run = [&](const Tensor &input) {
      Tensor y(ElementType::F32, kernel.outputSizes(0, {input}));
      Queue(device).launch(kernel, {input}, {y}).wait();
      return y.read<float>();
    };
    EXPECT_EQ(run(Tensor(x, {2, 2, 4})),
              (Floats{2, 4, 6, 10, 12, 14, 18, 20, 22, 26, 28, 30}));
    EXPECT_EQ(run(Tensor(x, {2, 2, 4}, {4, 8, 1})),
              (Floats{2, 4, 6, 18, 20, 22, 10, 12, 14, 26, 28, 30}));
    EXPECT_THAT([&] { run(Tensor(ElementType::F32, {101, 1, 4})); },
                isRefusedWith("too many rows"));
  }
}

TEST(Load, AViewCannotLeaveItsBuffer) {
  Artifact artifact = decodeArtifact(readGolden("views-v2.hetero"));
  for (Variant &variant : artifact.variants)
    for (BufferView &view : variant.views)
      view.offsets.back().constant += 1;
  Kernel kernel = loadText(host(), encodeArtifact(artifact));
  EXPECT_THAT(
      [&] {
        kernel.prepare({Tensor(ElementType::F32, {2, 2, 4})},
                       {Tensor(ElementType::F32, {12})});
      },
      isRefusedWith("a view reaches outside its tensor"));
}

TEST(Load, TheBytesNeedNotOutliveTheKernel) {
  std::string file = readGolden("layers-v1.hetero");
  Kernel kernel = loadText(host(), file);
  std::ranges::fill(file, 0);
  expectLayersRight(kernel, /*transposes=*/false);
}

TEST(Load, ThreadsShareAKernelFromItsFirstLaunch) {
  Kernel kernel = loadFile(host(), goldenPath("layers-v1.hetero"));
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread)
    threads.emplace_back(expectLayersRight, kernel, thread % 2 == 0);
}

TEST(Load, ErrorsNameTheFile) {
  auto loading = [](const char *name) {
    return [=] { loadFile(host(), goldenPath(name)); };
  };
  EXPECT_THAT(loading("missing"),
              isRefusedWith("missing: cannot read it: No such file"));
  EXPECT_THAT(loading(""), isRefusedWith("Is a directory"));
  EXPECT_THAT(loading("layers.mlir"),
              failsWith(InvalidProgram, "layers.mlir: this is not a Hetero"));
  EXPECT_THAT(loading("hopper-v1.hetero"),
              failsWith(Unsupported, ", only for sm_90a; add x86-64"));
  EXPECT_THAT([] { load(host(), {}); }, failsWith(InvalidProgram, "not a"));
}

TEST(Load, ArgumentsThatNoVariantTakesAreRefused) {
  Artifact artifact = decodeArtifact(readGolden("layers-v1.hetero"));
  std::erase_if(artifact.variants, [](const Variant &variant) {
    return !variant.guard.mayUseWorkspace;
  });
  Kernel kernel = loadText(host(), encodeArtifact(artifact));
  expectLayersRight(kernel, /*transposes=*/false);
  EXPECT_THAT([&] { expectLayersRight(kernel, /*transposes=*/true); },
              failsWith(Unsupported, "no variant for host that takes these"));
}

TEST(Load, AnEmbeddedKernelRuns) {
  constexpr std::int64_t n = 37;
  for (const Device &device : processors()) {
    Floats x = numbers(n * n, 1);
    Floats w = numbers(n * n, 2);
    Floats bias(n);
    Floats y(n * n);
    Queue(device)
        .launch(embedded::linear(device),
                {Tensor(x, {n, n}), Tensor(w, {n, n}), Tensor(bias, {n})},
                {Tensor(y, {n, n})})
        .wait();
    EXPECT_EQ(y, multiply(x, w, n)) << device.name();
  }
}

TEST(Load, SizesThatShareAVariantShareItsCode) {
  Kernel kernel = loadFile(host(), goldenPath("layers-v1.hetero"));
  Tensor weight(ElementType::F32, {4, 4});
  auto variantAt = [&](int rows) {
    return &variantFor(kernel,
                       {Tensor(ElementType::F32, {rows, 4}), weight, weight, 1},
                       {Tensor(ElementType::F32, {rows, 4})});
  };
  EXPECT_EQ(variantAt(2), variantAt(5000));
}

TEST(Load, AWarmChoiceAllocatesNothing) {
  Kernel kernel = loadFile(host(), goldenPath("layers-v1.hetero"));
  Tensor x(ElementType::F32, {4, 4});
  Tensor y(ElementType::F32, {4, 4});
  std::size_t start = allocationsOnThisThread();
  kernel.prepare({x, x, x, 1}, {y});
  std::size_t warm = allocationsOnThisThread();
  EXPECT_GT(warm, start);
  kernel.prepare({x, x, x, 1}, {y});
  EXPECT_EQ(allocationsOnThisThread(), warm);
}

Image goldenObject() {
  Artifact artifact = decodeArtifact(readGolden("layers-v1.hetero"));
  return std::ranges::find(artifact.variants, "x86-64", &Variant::target)
      ->images.at(0);
}

auto linking(std::string bytes) {
  return [bytes = std::move(bytes)] {
    Image image{Image::Format::Object, bytes};
    linkObject(image);
  };
}

TEST(LinkObject, AnObjectMayCallOnlyKnownFunctions) {
  std::string bytes = goldenObject().bytes;
  std::size_t name = bytes.find("floorf");
  ASSERT_NE(name, std::string::npos);
  EXPECT_THAT(linking(bytes.replace(name, 6, "strlen")),
              failsWith(InvalidProgram, "it calls 'strlen'"));
}

TEST(LinkObject, DamagedTablesAreRefusedOrHarmless) {
  std::string bytes = goldenObject().bytes;
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), sizeof(header));
  EXPECT_THAT(linking(bytes.substr(0, bytes.size() - 1)),
              failsWith(InvalidProgram, "the host image is malformed"));
  int refused = 0;
  for (std::size_t at = header.e_shoff; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(~damaged[at]);
    try {
      linking(damaged)();
    } catch (const Error &error) {
      EXPECT_EQ(error.code(), InvalidProgram) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

} // namespace
} // namespace hetero::test
