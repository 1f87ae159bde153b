// The Vulkan back end, against the limits and features that devices may have.

#include "runtime/artifact/Choose.h"
#include "runtime/vulkan/Vulkan.h"
#include "test/runtime/HandWritten.h"
#include "test/runtime/Support.h"
#include "test/runtime/fake/Adapters.h"
#include "test/runtime/fake/Control.h"

#include <numeric>
#include <sys/mman.h>

namespace hetero::test {
namespace {

using namespace runtime;
using testing::ElementsAre;
using testing::HasSubstr;
using vulkan::ComponentType;
using Words = std::vector<std::uint32_t>;

constexpr std::uint32_t kOpCapability = 2 << 16 | 17;

/// The declarations of a kernel that multiplies f16 in subgroups of 32, with
/// matrices of `size` on each side.
Words matrixDeclarations(std::uint32_t size) {
  constexpr std::uint32_t kConstant = 4 << 16 | 43, kMatrix = 7 << 16 | 4456;
  // clang-format off
  return {4 << 16 | 50, 9, 10, 32,         // The subgroup's size.
          3 << 16 | 22, 11, 16,            // f16
          kConstant, 9, 12, size,
          kConstant, 9, 13, 0,
          kConstant, 9, 14, 2,
          kMatrix, 15, 11, 0, 12, 12, 13,  // A
          kMatrix, 16, 11, 0, 12, 12, 14}; // The accumulator.
  // clang-format on
}

vulkan::MatrixProperties product(std::uint32_t m, std::uint32_t n,
                                 std::uint32_t k, ComponentType operand,
                                 ComponentType sum) {
  return {.m = m,
          .n = n,
          .k = k,
          .a = operand,
          .b = operand,
          .c = sum,
          .result = sum,
          .scope = vulkan::kSubgroupScope};
}

class FakeVulkan : public testing::Test {
protected:
  FakeVulkan() { (void)testDevices(); }

  /// The devices of a driver that has just these, which live as long as the
  /// test.
  Discovery discover(std::vector<VkPhysicalDevice_T> given) {
    kept.push_back(std::move(given));
    fake::adapters().swap(kept.back());
    Discovery found = discoverVulkan();
    fake::adapters().swap(kept.back());
    return found;
  }
  Device open(const VkPhysicalDevice_T &adapter) {
    return Handles::make<Device>(discover({adapter}).devices.at(0));
  }
  VkPhysicalDevice_T &opened() { return kept.back().front(); }

  static Kernel productWith(const Device &device, const Words &declarations) {
    Variant variant = variantOf(device, {productLaunch(0, 1, 2)});
    variant.images[0].bytes = shaderWith(declarations);
    return kernelOf(device, productSignature(), variant);
  }
  void load(const Device &device, const Words &declarations) const {
    productWith(device, declarations).prepare({a, a}, {c});
  }

  std::list<std::vector<VkPhysicalDevice_T>> kept;
  VkPhysicalDevice_T card = fake::usualCard();
  Floats x = numbers(64), y = Floats(64);
  Tensor a{x, {8, 8}}, c{y, {8, 8}};
};

TEST_F(FakeVulkan, DescribesItsDevices) {
  Device device = Device::named("vulkan");
  EXPECT_EQ(device.name(), "vulkan:0"); // The card, and not the integrated GPU.
  EXPECT_EQ(device.info().driver, "Fake 1.0");
  EXPECT_LE(device.info().maxBufferBytes, 512 << 20);
  TargetInfo target = targetOf(device);
  EXPECT_EQ(target.name, "vulkan");
  EXPECT_EQ(target.maxThreads, 256); // The lesser of two limits.
  EXPECT_EQ(target.sharedBytes, 32 << 10);
  EXPECT_THAT(discover({}).whyNone, HasSubstr("no driver is registered"));
}

TEST_F(FakeVulkan, ASoftwareDriverComesLastAndIsTheHostsProcessor) {
  VkPhysicalDevice_T software = fake::usualIntegratedGpu();
  software.type = VK_PHYSICAL_DEVICE_TYPE_CPU;
  Discovery found = discover({software, card});
  EXPECT_EQ(found.devices.at(0)->info.kind, DeviceInfo::Kind::Gpu);
  EXPECT_EQ(found.devices.at(1)->info.hardware,
            Device::named("host").info().hardware);
}

TEST_F(FakeVulkan, ACardThatCudaShowsTooCountsOnce) {
  std::vector<Device> distinct = Device::distinct();
  Device twin = Device::named("vulkan:0");
  EXPECT_EQ(std::ranges::count(
                distinct, twin.info().hardware,
                [](const Device &each) { return each.info().hardware; }),
            1);
  // The first of each API is the same card, and the tests may have no CUDA.
  bool hasCuda = Device::best().info().model == "Fake GPU" &&
                 Device::best().info().api == DeviceInfo::Api::Cuda;
  EXPECT_EQ(std::ranges::count(distinct, twin), hasCuda ? 0 : 1);
  // Devices that do not tell which they are all count.
  for (const char *name : {"vulkan:1", "opencl:0", "opencl:1", "host"})
    EXPECT_EQ(std::ranges::count(distinct, Device::named(name)), 1) << name;
}

TEST_F(FakeVulkan, AnUnfitDeviceIsListedWithItsProblem) {
  std::vector<VkPhysicalDevice_T> unfit(3, card);
  unfit[0].version = VK_API_VERSION_1_1;
  unfit[1].hasInt64 = false;
  unfit[2].extensions.clear();
  std::vector<std::string> problems;
  for (const auto &device : discover(unfit).devices)
    problems.push_back(device->info.problem);
  EXPECT_THAT(problems,
              ElementsAre("its driver has only Vulkan 1.1, not 1.3",
                          "it has no 64-bit integers",
                          HasSubstr("workgroup_memory_explicit_layout")));
}

TEST_F(FakeVulkan, AKernelThatNeedsMoreIsRefusedByName) {
  card.hasFloat64 = card.hasNarrowStorage = false;
  Device device = open(card);
  EXPECT_FALSE(device.info().hasF64);
  for (auto [capability, lack] : {std::pair(10U, "needs f64"),
                                  {4433U, "needs 16-bit storage"},
                                  {4448U, "needs 8-bit storage"}})
    EXPECT_THAT([&] { load(device, {kOpCapability, capability}); },
                failsWith(Error::Code::Unsupported, lack));
  EXPECT_THAT([&] { load(device, matrixDeclarations(8)); },
              failsWith(Error::Code::Unsupported, "matrices of 8x8x8 in f16"));
}

TEST_F(FakeVulkan, WhatADriverWouldCrashOnNeverReachesIt) {
  Device device = open(card);
  auto prepare = [&](const Launch &launch, const std::string &code) {
    Variant variant = variantOf(device, {launch});
    variant.images[0].bytes = code;
    kernelOf(device, productSignature(), variant).prepare({a, a}, {c});
  };
  std::string good = shaderWith({});
  for (const std::string &code :
       {std::string("no code!"), good.substr(0, good.size() - 4),
        good.substr(0, 20), shaderWith({0})})
    EXPECT_THAT([&] { prepare({}, code); },
                failsWith(Error::Code::Unsupported, "not SPIR-V for Vulkan"));
  EXPECT_THAT([&] { prepare({.kernel = "absent"}, good); },
              failsWith(Error::Code::InvalidProgram, "no kernel named absent"));
  EXPECT_THAT([&] { prepare({.threads = 512}, good); },
              failsWith(Error::Code::Unsupported, "needs 512 threads"));
}

TEST_F(FakeVulkan, TheShapeThatServesMostTypesIsTaken) {
  using enum ComponentType;
  card.extensions.emplace_back(vulkan::kBfloat16Extension);
  card.matrices = {
      product(16, 16, 16, F16, F32), product(16, 8, 8, F16, F32),
      product(16, 8, 16, F16, F32),  product(16, 8, 32, F16, F16),
      product(16, 8, 16, Bf16, F32), product(16, 8, 32, I8, I32),
      product(16, 8, 32, U8, U32),   product(64, 64, 16, F16, F32)};
  MatrixSupport taken = targetOf(open(card)).matrices.value_or(MatrixSupport());
  EXPECT_EQ(taken.subgroupThreads, 32);
  EXPECT_THAT(taken.shape, ElementsAre(16, 8));
  EXPECT_THAT(taken.depths, ElementsAre(16, 16, 32));
  EXPECT_THAT(targetOf(open(fake::usualIntegratedGpu()))
                  .matrices.value_or(taken)
                  .depths,
              ElementsAre(0, 0, 0));
}

// The card's usual subgroups have 64 threads, which 32 would not fill.
TEST_F(FakeVulkan, AModuleWithMatricesFixesTheSubgroupsOfAllItsKernels) {
  Device device = open(card);
  load(device, matrixDeclarations(16));
  EXPECT_EQ(opened().lastSubgroupSize, 32);
  load(device, {});
  EXPECT_EQ(opened().lastSubgroupSize, 0);
}

TEST_F(FakeVulkan, AnArtifactsVariantsAreSiftedByTheirMatrices) {
  std::vector<Variant> variants;
  for (const Words &declarations :
       {matrixDeclarations(8), matrixDeclarations(16), Words()})
    variants.push_back(
        {.target = "vulkan", .images = {{.bytes = shaderWith(declarations)}}});
  EXPECT_EQ(keepRunnable(variants, targetOf(Device::named("vulkan:0"))).size(),
            2);
  EXPECT_EQ(keepRunnable(variants, targetOf(Device::named("vulkan:1"))).size(),
            1);
  EXPECT_THROW(keepRunnable(variants, targetOf(Device::named("opencl:0"))),
               Error);
}

TEST_F(FakeVulkan, SubnormalsAreRequestedWhereTheDeviceHasThem) {
  for (bool hasThem : {false, true}) {
    card.keepsSubnormals = hasThem;
    load(open(card), {});
    // The capability, and the mode for each of the two kernels.
    EXPECT_EQ(std::ranges::count(opened().lastCode, 4464), hasThem ? 1 : 0);
    EXPECT_EQ(std::ranges::count(opened().lastCode, 4459), hasThem ? 2 : 0);
  }
}

TEST_F(FakeVulkan, ThePipelineCacheSavesTheBuildUnlessItIsAnotherDrivers) {
  Device device = Device::named("vulkan:0");
  Variant variant = variantOf(device, {productLaunch(0, 1, 2)});
  Image &image = variant.images[0];
  image.binary = driverBinary(device, image);
  int builds = fake::state().builds;
  kernelOf(device, productSignature(), variant).prepare({a, a}, {c});
  EXPECT_EQ(fake::state().builds, builds);
  image.binary[8] ^= 1; // Its maker.
  kernelOf(device, productSignature(), variant).prepare({a, a}, {c});
  EXPECT_EQ(fake::state().builds, builds + 1);
}

TEST_F(FakeVulkan, ManyBuffersTakeFewAllocationsAndDoNotOverlap) {
  card.maxAllocations = 4;
  Device device = open(card);
  Queue queue(device);
  std::vector<Buffer> buffers;
  for (int round = 0; round < 3; ++round) {
    // Holes of all sizes, which later buffers fill.
    std::erase_if(
        buffers, [&](const Buffer &each) { return each.bytes() / 4 % 3 == 0; });
    for (int index = 1; index <= 200; ++index)
      queue.fill(buffers.emplace_back(device, 4 * (7 * index + round)),
                 7 * index + round);
  }
  for (const Buffer &buffer : buffers) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(nativeMemory(buffer)) % 128, 0);
    std::vector<int> values(buffer.bytes() / 4);
    queue.read(buffer, values.data(), buffer.bytes()).wait();
    ASSERT_EQ(values,
              std::vector<int>(values.size(), static_cast<int>(values.size())));
  }
  auto takeLargeOnes = [&] {
    for (int index = 0; index < 4; ++index)
      buffers.emplace_back(device, 40 << 20);
  };
  EXPECT_THAT(takeLargeOnes,
              failsWith(Error::Code::OutOfMemory, "only 4 allocations"));
  buffers.clear();
  EXPECT_EQ(opened().allocations,
            2); // The queue's scratch, and the staging buffer.
}

TEST_F(FakeVulkan, ABufferFitsWhereAWholeBlockDoesNot) {
  Device device = open(card);
  fake::state().largestAllocation = 4096;
  EXPECT_NO_THROW(Buffer(device, 1024));
  EXPECT_THAT(
      [&] { Buffer(device, 5000); },
      failsWith(Error::Code::OutOfMemory, "5000 bytes on vulkan:0; free some"));
  fake::state().largestAllocation = SIZE_MAX;
}

TEST_F(FakeVulkan, ACopyLongerThanTheStagingBufferArrivesWhole) {
  Device device = open(card);
  std::vector<std::int64_t> values((9 << 20) / 8 + 1), back(values.size());
  std::iota(values.begin(), values.end(), 1);
  Buffer buffer(device, 8 * values.size());
  Queue queue(device);
  queue.write(buffer, values.data(), buffer.bytes());
  queue.read(buffer, back.data(), buffer.bytes()).wait();
  EXPECT_TRUE(values == back);
}

TEST_F(FakeVulkan, AnIntegratedGpuWorksInPlaceOrElseOnACopy) {
  VkPhysicalDevice_T integrated = fake::usualIntegratedGpu();
  for (bool takesImports : {true, false}) {
    integrated.takesImports = takesImports;
    Device device = open(integrated);
    Floats result(65);
    // Eight blocks, which take three dispatches.
    Queue(device)
        .launch(newProductOn(device), {a, a},
                {Tensor(result.data() + 1, {8, 8})})
        .wait();
    EXPECT_EQ(Floats(result.begin() + 1, result.end()), multiply(x, x, 8));
    EXPECT_EQ(opened().imports, takesImports ? 2 : 0);
  }
}

TEST_F(FakeVulkan, PagesThatCannotBeWrittenAreCopied) {
  constexpr std::size_t kPage = 4096;
  void *page = mmap(nullptr, kPage, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::ranges::copy(x, static_cast<float *>(page));
  ASSERT_EQ(mprotect(page, kPage, PROT_READ), 0);
  {
    Device device = open(fake::usualIntegratedGpu());
    Tensor constant(static_cast<const float *>(page), {8, 8});
    Queue(device)
        .launch(newProductOn(device), {constant, constant}, {c})
        .wait();
  }
  munmap(page, kPage);
  EXPECT_EQ(y, multiply(x, x, 8));
  EXPECT_EQ(opened().imports, 1); // The result.
}

TEST_F(FakeVulkan, TimesSurviveTheClocksWrapping) {
  Device device = open(card);
  Queue queue(device);
  Kernel kernel = newProductOn(device);
  Tensor in(Buffer(device, 256), ElementType::F32, {8, 8}),
      out(ElementType::F32, {8, 8});
  for (int round = 0; round < 3; ++round)
    EXPECT_DOUBLE_EQ(
        queue.launch(kernel, {in, in}, {out}, {.timed = true}).seconds(), 2e-3);
}

TEST_F(FakeVulkan, TheCallersObjectsCannotBeWrapped) {
  Device device = Device::named("vulkan:0");
  EXPECT_THAT([&] { Buffer::wrap(device, x.data(), 4); },
              isRefusedWith("did not allocate"));
  EXPECT_THAT([&] { Queue::wrap(device, x.data()); },
              isRefusedWith("cannot wrap a VkQueue"));
}

} // namespace
} // namespace hetero::test
