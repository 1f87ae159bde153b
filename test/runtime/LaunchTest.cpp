// Choosing devices, and what a launch checks and passes.

#include "test/runtime/Allocations.h"
#include "test/runtime/HandWritten.h"

namespace hetero::test {
namespace {

using namespace runtime;
using enum ElementType;

TEST(Devices, AMissingOneIsAnErrorThatListsTheOthers) {
  for (const char *name : {"cuda:99", "opencl:x", "tpu", ""})
    EXPECT_THAT([&] { Device::named(name); },
                failsWith(Error::Code::DeviceNotFound,
                          "device '" + std::string(name) + "'; found:\n"));
}

TEST(Devices, TheEnvironmentOverridesTheDefault) {
  setenv("HETERO_DEVICE", "host", 1);
  EXPECT_EQ(Device::best().name(), "host");
  setenv("HETERO_DEVICE", "cuda:99", 1);
  EXPECT_THAT([] { Device::best(); },
              failsWith(Error::Code::DeviceNotFound, "from HETERO_DEVICE"));
  unsetenv("HETERO_DEVICE");
}

TEST(Devices, AScoreChoosesAndRulesOut) {
  Device last = testDevices().back();
  EXPECT_EQ(Device::best([&](const DeviceInfo &info) {
              return info.name == last.name() ? 2 : 1;
            }),
            last);
  EXPECT_THAT([] { Device::best([](const DeviceInfo &) { return -1; }); },
              failsWith(Error::Code::DeviceNotFound, "score"));
}

class Launches : public testing::Test {
protected:
  auto launching(const Kernel &kernel, const std::vector<Input> &inputs,
                 const std::vector<Tensor> &outputs,
                 const LaunchOptions &options = {}) {
    return [=, this] { queue.launch(kernel, inputs, outputs, options).wait(); };
  }

  /// The bits that a kernel receives for a scalar of this type.
  std::uint64_t bitsOf(ElementType type, const Input &number) {
    HostKernel copy = [](void *const *arguments, std::int32_t, std::int32_t,
                         void *, runtime::HostPoll *) {
      *argument<std::uint64_t *>(arguments, 1) =
          argument<std::uint64_t>(arguments, 0);
    };
    Variant variant = variantOf(
        host, {{.arguments = {{Argument::Kind::Scalar}, {.buffer = 1}}}});
    variant.images[0].lookup = [&](auto &) {
      return reinterpret_cast<void *>(copy);
    };
    Tensor result(I64, {});
    queue.launch(kernelOf(host, {"copy", {{type, true}}, {{I64}}}, variant),
                 {number}, {result});
    return result.read<std::int64_t>()[0];
  }

  Device host = Device::named("host");
  Queue queue{host};
  Kernel product = productOn(host);
  Floats values = numbers(16);
  Tensor a{values, {4, 4}};
  Tensor c{F32, {4, 4}};
};

TEST_F(Launches, WrongArgumentsAreShownBesideTheRightOnes) {
  EXPECT_THAT(
      launching(product, {a}, {c}),
      isRefusedWith("takes 2 inputs and 1 outputs, but was given 1 and 1"));
  EXPECT_THAT(launching(product, {a, Tensor(F16, {4, 4})}, {c}),
              isRefusedWith("input 1 of product must be a tensor of ?x?xf32, "
                            "but is a tensor of 4x4xf16"));
  EXPECT_THAT(launching(product, {a, a}, {Tensor(F32, {16})}),
              isRefusedWith("output 0 of product must be a tensor of ?x?xf32"));
  EXPECT_THAT(launching(product, {a, 2}, {c}),
              isRefusedWith("but is the number 2"));
  EXPECT_THAT(launching(product, {a, a.slice(0, 0, 3)}, {c}),
              isRefusedWith("3x4xf32: axis 0 must have size 4, like axis 1 of "
                            "input 0 (4x4xf32)"));
  Kernel bytes = kernelOf(host, {"bytes", {{I8, false, {{4}}}}}, {});
  EXPECT_THAT(launching(bytes, {Tensor(U8, {4})}, {}),
              isRefusedWith("4xi8, but is a tensor of 4xu8"));
  EXPECT_THAT(launching(bytes, {Tensor(I8, {5})}, {}),
              isRefusedWith("axis 0 must have size 4"));
  EXPECT_EQ(compiledVariants(product), 0);
}

TEST_F(Launches, OverlappingOutputsAreRefused) {
  Floats other(32);
  EXPECT_THAT(launching(product, {a, c}, {c}),
              isRefusedWith("output 0 of product overlaps input 1"));
  EXPECT_THAT(launching(product, {Tensor(other, {4, 4}), a},
                        {Tensor(&other[15], {4, 4})}),
              isRefusedWith("overlaps input 0"));
  EXPECT_THAT(launching(product, {a, a}, {Tensor(other, {4, 4}, {0, 1})}),
              isRefusedWith("overlaps itself"));
  EXPECT_THAT(
      launching(product, {a, a}, {Tensor(std::as_const(other), {4, 4})}),
      isRefusedWith("const memory"));
}

TEST_F(Launches, OnlyTheVerySameViewRunsInPlace) {
  Signature signature = productSignature();
  signature.outputs[0].inPlaceInputs = {0};
  signature.outputs[0].updatedInput = 0;
  Kernel kernel = kernelOf(host, signature, {});
  EXPECT_NO_THROW(launching(kernel, {c, a}, {c})());
  EXPECT_NO_THROW(launching(kernel, {c, a}, {})());
  EXPECT_THAT(launching(kernel, {c, a}, {c.transposed()}),
              isRefusedWith("the very same view"));
  EXPECT_THAT(launching(kernel, {c, c}, {c}), isRefusedWith("input 1"));
}

TEST_F(Launches, NumbersTakeTheParametersType) {
  EXPECT_EQ(bitsOf(F32, 1), 0x3f800000);
  EXPECT_EQ(bitsOf(BF16, 1.00390625), 0x3f80);
  EXPECT_EQ(bitsOf(I64, INT64_MAX), INT64_MAX);
  EXPECT_EQ(bitsOf(I8, -2.0) & 0xff, 0xfe);
  EXPECT_THAT([&] { bitsOf(I8, 128); },
              isRefusedWith("a scalar i8, but is the number 128"));
  EXPECT_THAT([&] { bitsOf(U8, -1); }, isRefusedWith("the number -1"));
  EXPECT_THAT([&] { bitsOf(I32, 0.5); }, isRefusedWith("the number 0.5"));
  EXPECT_THAT([&] { bitsOf(F32, a); }, isRefusedWith("but is a tensor"));
}

TEST_F(Launches, AGridPastTheLimitIsRefused) {
  Launch launch{.grid = {.axes = {{{.constant = 1 << 29}}, {{.input = 0}}}}};
  Kernel kernel = kernelOf(host, productSignature(), variantOf(host, {launch}));
  EXPECT_THAT(launching(kernel, {a, a}, {c}),
              failsWith(Error::Code::Unsupported, "than the 2147483647"));
}

TEST_F(Launches, AWorkspaceIsQueriedAndMayBeTheCallers) {
  Kernel kernel = twoProductsOn(host);
  Floats once = multiply(values, values, 4);
  std::size_t bytes = kernel.workspaceBytes({a, a}, {c});
  EXPECT_EQ(bytes, 4 * 128);

  Buffer buffer(host, 128 + bytes);
  queue.fill(buffer, -1.0F);
  queue.launch(kernel, {a, a}, {c}, {.workspace = buffer.slice(128, bytes)});
  EXPECT_EQ(c.read<float>(), multiply(once, values, 4));
  EXPECT_EQ(Tensor(buffer, F32, {4, 4}, {1, 32}, 32).read<float>(), once);

  queue.launch(kernel, {a, a}, {c}, {.workspace = buffer.slice(0, bytes - 1)});
  EXPECT_EQ(c.read<float>(), once);
  EXPECT_THAT(launching(kernel, {a, a}, {Tensor(buffer, F32, {4, 4})},
                        {.workspace = buffer}),
              isRefusedWith("the workspace overlaps output 0"));
}

TEST_F(Launches, TemporariesOfOneSlotShareMemory) {
  Variant variant{.temporaries = {{F32, {{3}, {40}}, 1, 0},
                                  {I8, {{100}}, 0, 0},
                                  {F64, {}, -1, 1}}};
  Kernel kernel = kernelOf(host, productSignature(), variant);
  EXPECT_EQ(kernel.workspaceBytes({a, a}, {c}), 3 * 256 + 128);
}

TEST_F(Launches, AFailedCompileIsTriedAgain) {
  int attempts = 0;
  Kernel kernel = makeKernel(host, productSignature(), [&](const Guard &) {
    if (++attempts == 1)
      throw Error(Error::Code::InvalidProgram, "no luck");
    return variantOf(host, {productLaunch(0, 1, 2)});
  });
  EXPECT_THAT(launching(kernel, {a, a}, {c}),
              failsWith(Error::Code::InvalidProgram, "no luck"));
  queue.launch(kernel, {a, a}, {c});
  EXPECT_EQ(c.read<float>(), multiply(values, values, 4));
}

TEST_F(Launches, AWarmLaunchAllocatesNothing) {
  Kernel kernel = twoProductsOn(host);
  std::size_t cold = allocationsOnThisThread();
  queue.launch(kernel, {a, a}, {c}).wait();
  std::size_t warm = allocationsOnThisThread();
  for (int count = 0; count < 100; ++count)
    queue.launch(kernel, {a, a}, {c}).wait();
  EXPECT_GT(warm, cold);
  EXPECT_EQ(allocationsOnThisThread(), warm);
}

TEST_F(Launches, ARememberedPlanServesOnlyArgumentsLikeItsOwn) {
  std::vector<Guard> guards;
  Kernel kernel = makeKernel(host, productSignature(), [&](const Guard &guard) {
    guards.push_back(guard);
    return variantOf(host, {productLaunch(0, 1, 2)});
  });
  Buffer buffer(host, 256);
  auto at = [&](int offset) { return Tensor(buffer, F32, {4, 4}, {}, offset); };
  for (int offset : {0, 4, 1, 8, 2}) {
    at(offset).write(values);
    queue.launch(kernel, {at(offset), a}, {c});
    EXPECT_EQ(c.read<float>(), multiply(values, values, 4));
  }
  ASSERT_EQ(guards.size(), 2);
  EXPECT_TRUE(guards[0].views[0].aligned);
  EXPECT_FALSE(guards[1].views[0].aligned);

  queue.launch(kernel, {at(0).transposed(), a}, {c});
  EXPECT_EQ(guards.back().views[0].unitAxis, 0);
  EXPECT_THAT(launching(kernel, {at(0), a}, {at(4)}),
              isRefusedWith("overlaps"));
  EXPECT_THAT(launching(kernel, {at(0).slice(0, 0, 3), a}, {c}),
              isRefusedWith("must have size 3"));
}

TEST_F(Launches, ANewKernelInheritsNoPlanFromADeadOne) {
  int runs = 0;
  for (int round = 1; round <= 40; ++round) {
    queue.launch(hostKernelCalling([&runs, round] { runs = round; }), {a}, {c})
        .wait();
    EXPECT_EQ(runs, round);
  }
}

} // namespace
} // namespace hetero::test
