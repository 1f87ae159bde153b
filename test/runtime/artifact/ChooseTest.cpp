// The choice of a variant, for devices that need not be present.

#include "runtime/artifact/Choose.h"
#include "test/runtime/Support.h"

namespace hetero::test {
namespace {

using namespace runtime;
using testing::ElementsAre;

constexpr ViewClass kAny{};
constexpr ViewClass kRows{1};
constexpr ViewClass kAlignedRows{1, true};
constexpr ViewClass kWholeRows{1, true, true};
constexpr ViewClass kWholeColumns{0, true, true};

Variant variantFor(const char *target, int sharedBytes = 0, int threads = 1) {
  return {.target = target,
          .launches = {{.threads = threads, .sharedBytes = sharedBytes}}};
}

std::vector<std::string> targetsKept(std::vector<Variant> variants,
                                     const TargetInfo &device) {
  std::vector<std::string> targets;
  for (const Variant &variant : keepRunnable(std::move(variants), device))
    targets.push_back(variant.target);
  return targets;
}

TEST(Choose, AGuardThatClaimsLessAlsoServes) {
  std::array chain{kAny, kRows, kAlignedRows, kWholeRows};
  for (std::size_t assumed = 0; assumed < chain.size(); ++assumed)
    for (std::size_t actual = 0; actual < chain.size(); ++actual)
      EXPECT_EQ(subsumes(chain[assumed], chain[actual]), assumed <= actual);
  EXPECT_TRUE(subsumes(kAny, kWholeColumns));
  EXPECT_FALSE(subsumes(kRows, kWholeColumns));
  EXPECT_FALSE(subsumes(kWholeRows, kWholeColumns));
}

TEST(Choose, SizesDecideOnlyAmongVariantsThatAreRight) {
  std::vector<Variant> variants{
      {.guard = {{kWholeRows}, {{0, 0, 0, 8}}}},
      {.guard = {{kWholeRows}, {{0, 0, 0, 512}}}},
      {.guard = {{kRows}, {{0, 0, 0, 64}}}},
  };
  auto choose = [&](ViewClass view, std::int64_t min, std::int64_t max) {
    return chooseVariant(variants, {{view}, {{0, 0, min, max}}});
  };
  EXPECT_EQ(choose(kWholeRows, 0, 8), 0);
  EXPECT_EQ(choose(kWholeRows, 9, 16), 1);
  EXPECT_EQ(choose(kAlignedRows, 0, 8), 2);
  EXPECT_EQ(choose(kRows, 513, 1024), 2);
  EXPECT_EQ(choose(kWholeColumns, 0, 8), std::nullopt);
}

TEST(Choose, WithNoRoomAVariantWithoutTemporariesRuns) {
  std::vector<Variant> variants{
      {.guard = {{kRows}}, .temporaries = {{}, {}}},
      {.guard = {{kWholeRows}}},
      {.guard = {{kAny}, {}, false}, .temporaries = {{}}},
  };
  EXPECT_EQ(chooseVariant(variants, {{kWholeRows}, {}, true}), 0);
  EXPECT_EQ(chooseVariant(variants, {{kWholeRows}, {}, false}), 1);
  EXPECT_EQ(chooseVariant(variants, {{kRows}, {}, false}), 2);
}

TEST(Choose, EachTargetRunsOnItsOwnDevicesAndLaterOnes) {
  std::vector<const char *> names{
      "sm_75",        "sm_80",        "sm_90",     "sm_90a",    "sm_100",
      "sm_75-opencl", "sm_90-opencl", "spirv-gpu", "spirv-cpu", "x86-64",
      "x86-64-v3",    "x86-64-v4",    "host",      "sm_90z",    "gfx942"};
  auto codeFor = [&](const char *device) {
    std::string list;
    for (const char *code : names)
      list += runsOn(code, device) ? code + std::string(" ") : "";
    return list;
  };
  EXPECT_EQ(codeFor("sm_75"), "sm_75 ");
  EXPECT_EQ(codeFor("sm_89"), "sm_75 sm_80 ");
  EXPECT_EQ(codeFor("sm_90a"), "sm_75 sm_80 sm_90 sm_90a ");
  EXPECT_EQ(codeFor("sm_120"), "sm_75 sm_80 sm_90 sm_100 ");
  EXPECT_EQ(codeFor("sm_86-opencl"), "sm_75-opencl ");
  EXPECT_EQ(codeFor("spirv-cpu"), "spirv-gpu spirv-cpu ");
  EXPECT_EQ(codeFor("x86-64"), "x86-64 ");
  EXPECT_EQ(codeFor("x86-64-v3"), "x86-64 x86-64-v3 ");
  EXPECT_EQ(codeFor("x86-64-v4"), "x86-64 x86-64-v3 x86-64-v4 ");
}

TEST(Choose, TheHostsLevelIsOneThatItHas) {
  std::string level = artifactTargetOf({"host"});
  EXPECT_EQ(level == "x86-64-v4", __builtin_cpu_supports("avx512vl") != 0);
  EXPECT_EQ(level == "x86-64", __builtin_cpu_supports("avx2") == 0);
}

TEST(Choose, SpirvOfTheOtherKindIsALastResort) {
  TargetInfo cpu{"spirv-cpu"};
  EXPECT_THAT(
      targetsKept({variantFor("spirv-gpu"), variantFor("spirv-cpu")}, cpu),
      ElementsAre("spirv-cpu"));
  EXPECT_THAT(targetsKept({variantFor("spirv-gpu")}, cpu),
              ElementsAre("spirv-gpu"));
}

TEST(Choose, OnlyASoftwareDriverTakesItsOwnVulkanCode) {
  std::vector both{variantFor("vulkan"), variantFor("vulkan-cpu")};
  TargetInfo software{.name = "vulkan", .simdBytes = 32};
  EXPECT_THAT(targetsKept(both, {"vulkan"}), ElementsAre("vulkan"));
  EXPECT_THAT(targetsKept(both, software), ElementsAre("vulkan-cpu"));
  EXPECT_THAT(targetsKept({both[0]}, software), ElementsAre("vulkan"));
}

TEST(Choose, VariantsBeyondTheDevicesLimitsAreLeftOut) {
  TargetInfo device{.name = "sm_89", .sharedBytes = 1000, .maxThreads = 256};
  EXPECT_THAT(targetsKept({variantFor("sm_86", 1001), variantFor("sm_80", 1000),
                           variantFor("sm_75", 0, 512)},
                          device),
              ElementsAre("sm_80"));
}

TEST(Choose, WhenNothingFitsTheErrorSaysWhy) {
  auto expectRefusal = [](std::vector<Variant> variants,
                          const TargetInfo &device, const char *words) {
    EXPECT_THAT([&] { keepRunnable(variants, device); },
                failsWith(Error::Code::Unsupported, words));
  };
  expectRefusal(
      {variantFor("sm_80"), variantFor("sm_80"), variantFor("spirv-gpu")},
      {.name = "sm_90", .throughOpenCL = true},
      "no code for sm_90-opencl, only for sm_80, spirv-gpu; add sm_90-opencl");
  expectRefusal({}, {"sm_75"}, "no code for sm_75; add");
  expectRefusal({variantFor("spirv-gpu", 2000)},
                {.name = "spirv-gpu", .sharedBytes = 1000},
                "needs 2000 bytes of shared memory, and the device has 1000");
  expectRefusal({{.target = "spirv-gpu", .needsF64 = true}},
                {.name = "spirv-gpu", .hasF64 = false}, "needs f64");
}

} // namespace
} // namespace hetero::test
