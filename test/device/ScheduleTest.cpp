// Schedules that are written by hand, so that every field and instruction runs
// whatever the heuristic prefers; and pipelines that leave a pass out.

#include "runtime/Internal.h"
#include "test/device/DeviceTest.h"

#include <set>
#include <sstream>

namespace hetero::test {
namespace {

HETERO_DEVICE_SUITE(Schedules);

constexpr Shape kTorn = {277, 283, 331, "whole and cut tiles on every axis"};
constexpr Shape kWhole = {256, 512, 256, "whole tiles, and whole clusters"};

struct ScheduleCase {
  std::array<int64_t, 3> tile;
  std::array<int64_t, 2> workers;
  std::string fields;
  Types types;
  std::string_view epilogue;
};

std::string scheduleOf(const ScheduleCase &plan, const std::string &common) {
  std::ostringstream text;
  text << "tile = [" << plan.tile[0] << ", " << plan.tile[1] << ", "
       << plan.tile[2] << "], workers = [" << plan.workers[0] << ", "
       << plan.workers[1] << ']';
  for (const std::string &fields : {common, plan.fields})
    if (!fields.empty())
      text << ", " << fields;
  return text.str();
}

/// A shape in which each persistent block takes two or three tiles.
Shape crowdedShape(const ScheduleCase &plan, const DeviceInfo &info) {
  constexpr int64_t kRows = 23;
  bool doubled = plan.fields.find("resident = 2") != std::string::npos ||
                 plan.fields.find("teams = 2") != std::string::npos;
  int64_t tiles = info.computeUnits * (doubled ? 24 : 12) / 5;
  int64_t missing = plan.tile[1] < 8 ? 0 : 8;
  return {kRows * plan.tile[0] - 5,
          (tiles / kRows + 2) * plan.tile[1] - missing, 3 * plan.tile[2] + 8,
          "several tiles for each persistent block"};
}

/// Each plan runs in all four layouts. The first `thorough` ones, which move
/// data in different ways, take both shapes in each; the rest take them in
/// turn.
std::vector<Case> casesOf(const std::vector<ScheduleCase> &plans,
                          std::size_t thorough, const std::string &common,
                          const DeviceInfo &info) {
  std::vector<Case> cases;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const ScheduleCase &plan = plans[i];
    auto add = [&](const Shape &shape, const char *layout) {
      cases.push_back({.shape = shape,
                       .types = plan.types,
                       .layout = layout,
                       .epilogue = plan.epilogue,
                       .schedule = scheduleOf(plan, common)});
    };
    for (std::size_t j = 0; j < kLayouts.size(); ++j) {
      bool torn = (i + j + j / 2) % 2 == 0;
      add(torn ? kTorn : kWhole, kLayouts[j]);
      if (i < thorough)
        add(torn ? kWhole : kTorn, kLayouts[j]);
    }
    if (plan.fields.find("resident") != std::string::npos)
      add(crowdedShape(plan, info), "nt");
    if (scheduleOf(plan, common).find("tma") != std::string::npos)
      add({plan.tile[0] - 27, std::max<int64_t>(plan.tile[1] - 5, 1), 331,
           "fewer lines than a tile, so that TMA's boxes are "
           "clipped"},
          "nt");
  }
  return cases;
}

TEST_P(Schedules, Fma) {
  if (isHost())
    GTEST_SKIP() << "the host runs a block on one thread";
  std::vector<ScheduleCase> plans = {
      {{32, 64, 8}, {8, 16}, "vector = 4, promote = true, stages = 2", kF32},
      {{32, 32, 4}, {8, 8}, "vector = 4", kI32},
      {{32, 16, 8}, {8, 4}, "promote = true", kBf16},
      {{24, 40, 5}, {8, 5}, "vector = 2, promote = true, stages = 2", kF64},
      {{16, 32, 8},
       {4, 8},
       "vector = 4, promote = true, swap = true",
       kF32,
       "causal mask"},
      {{16, 16, 8},
       {8, 8},
       "promote = true, stages = 2, split_k = 3",
       kF16,
       "bias"},
      {{16, 16, 4},
       {8, 8},
       "promote = true, stages = 2, group = 4, resident = 2",
       kI8},
      {{16, 16, 4}, {8, 8}, "promote = true, split_precision = true", kI32},
      {{4, 16, 4}, {1, 1}, "vector = 4, pack = true", kF32},
  };
  const std::string ring =
      "vector = 4, promote = true, pack = true, stages = 3";
  if (computeCapability() >= 80)
    plans.push_back({{64, 64, 16}, {16, 16}, ring + ", copy = cp_async", kF32});
  if (hasWgmma())
    // The second is large enough for its K step to be a loop.
    for (std::array<int64_t, 3> tile : {std::array<int64_t, 3>{64, 64, 16},
                                        std::array<int64_t, 3>{160, 128, 32}})
      plans.push_back({tile,
                       {16, 16},
                       ring + ", copy = tma, specialize = true, resident = 1",
                       kF32});
  check(casesOf(plans, 2, "", device.info()));
}

TEST_P(Schedules, CoopMatrix) {
  std::optional<runtime::MatrixSupport> matrices =
      runtime::targetOf(device).matrices;
  if (!matrices || matrices->depths[0] == 0)
    GTEST_SKIP() << "the device has no cooperative matrices";
  std::vector<ScheduleCase> plans = {
      {{64, 32, 32}, {2, 2}, "", kF16},
      {{32, 32, 16}, {1, 2}, "stages = 2, swap = true", kF16, "causal mask"},
      {{64, 16, 32}, {2, 1}, "flush = true, split_k = 3", kE4m3, "bias"},
      {{32, 16, 16}, {1, 1}, "group = 4, resident = 2", kF16}};
  if (matrices->depths[1] != 0)
    plans.insert(plans.end(), {{{128, 192, 64}, {2, 4}, "", kBf16, "bias"},
                               {{64, 64, 32},
                                {2, 2},
                                "split_precision = true, flush = true",
                                kF32x}});
  if (matrices->depths[2] != 0)
    plans.insert(plans.end(),
                 {{{32, 32, 64}, {1, 2}, "", kI8},
                  {{32, 32, 32}, {1, 2}, "split_precision = true", kI32}});
  check(casesOf(plans, 1,
                "instruction = coop_matrix, vector = 16, promote = true",
                device.info()));
}

TEST_P(Schedules, Simd) {
  if (!hasSimd())
    GTEST_SKIP() << "simd needs a CPU";
  const std::vector<ScheduleCase> plans = {
      {{24, 64, 32}, {4, 4}, "vector = 8, promote = true", kF32},
      {{16, 32, 8}, {4, 2}, "vector = 16", kBf16},
      {{15, 12, 7},
       {3, 2},
       "vector = 2, promote = true, swap = true",
       kF64,
       "causal mask"},
      {{8, 16, 64},
       {2, 2},
       "vector = 4, promote = true, split_k = 3",
       kE4m3,
       "bias"},
      {{8, 8, 16}, {2, 4}, "promote = true, group = 4, resident = 1", kI8},
  };
  check(casesOf(plans, 1, "instruction = simd", device.info()));
}

TEST_P(Schedules, SimdWithoutPacking) {
  if (!hasSimd())
    GTEST_SKIP() << "simd needs a CPU";
  const std::vector<ScheduleCase> plans = {
      // Vectors run along K.
      {{16, 1, 120}, {4, 1}, "vector = 8, resident = 2", kF32, "bias"},
      {{6, 4, 48}, {2, 1}, "vector = 8, promote = true, swap = true", kBf16},
      {{1, 1, 46}, {1, 1}, "vector = 4, split_k = 3, resident = 32", kF64},
      {{4, 6, 64}, {2, 2}, "vector = 16", kI8},
      // B is streamed.
      {{1, 192, 8}, {1, 3}, "vector = 8, resident = 1", kF32, "bias"},
      {{3, 48, 8}, {1, 3}, "vector = 8, swap = true, split_k = 2", kBf16},
  };
  check(casesOf(plans, 1, "instruction = simd", device.info()));
}

TEST_P(Schedules, MmaSync) {
  if (computeCapability() < 80)
    GTEST_SKIP() << "mma_sync needs sm_80";
  const std::string async = "copy = cp_async, pack = true, stages = 3";
  std::vector<ScheduleCase> plans = {
      {{128, 128, 32}, {2, 2}, async, kBf16},
      {{64, 64, 32}, {2, 2}, "stages = 2", kF16},
      {{64, 64, 16}, {2, 2}, async, kTf32},
      {{64, 128, 64}, {2, 4}, async, kI8},
      {{32, 32, 16}, {2, 2}, "stages = 1", {BF16, I8, F32}},
      {{64, 32, 32}, {2, 2}, "stages = 2", {U8, I8, I32}},
      {{64, 64, 64}, {2, 2}, async + ", flush = true", kE4m3},
      {{64, 16, 64},
       {4, 1},
       async + ", swap = true, split_k = 3",
       kF16,
       "scales"},
      {{32, 64, 32},
       {1, 4},
       async + ", group = 4, resident = 2",
       kBf16,
       "residual"},
      {{64, 64, 32},
       {2, 2},
       async + ", split_precision = true, flush = true",
       kF32x},
      {{64, 64, 64}, {2, 2}, async + ", split_precision = true", kI32},
  };
  if (computeCapability() >= 90)
    plans.push_back({{64, 64, 16}, {2, 2}, async + ", overlap = true", kF64});
  if (hasWgmma()) {
    const std::string tma =
        "copy = tma, pack = true, stages = 3, specialize = true";
    plans.push_back({{64, 64, 64}, {2, 2}, tma + ", staging = 1", kBf16});
    // K is permuted in the first, and too short for that in the second.
    plans.push_back({{64, 96, 32}, {4, 2}, tma + ", resident = 1", kF64});
    plans.push_back({{32, 32, 8}, {2, 2}, tma, kF64});
  }
  check(casesOf(plans, 2, "instruction = mma_sync, vector = 16, promote = true",
                device.info()));
}

TEST_P(Schedules, Wgmma) {
  if (!hasWgmma())
    GTEST_SKIP() << "wgmma needs sm_90a";
  const std::string tma = "copy = tma, pack = true, stages = 4";
  const std::string roles = tma + ", specialize = true";
  const std::string staged = roles + ", staging = 2";
  const std::vector<ScheduleCase> plans = {
      {{128, 256, 64},
       {2, 1},
       staged + ", resident = 1, group = 8, cluster = [2, 1], overlap = true",
       kBf16},
      {{64, 64, 64}, {1, 1}, tma, kF16},
      {{64, 64, 32}, {1, 1}, "stages = 2", kBf16},
      {{128, 128, 64}, {1, 1}, staged + ", resident = 1, teams = 2", kF16},
      {{64, 128, 64},
       {1, 1},
       staged + ", resident = 1, teams = 2, cluster = [1, 2]",
       kBf16,
       "bias, gelu"},
      {{128, 128, 64},
       {2, 1},
       roles + ", staging = 1, cluster = [2, 2]",
       {BF16, BF16, F32}},
      // Narrow tiles, whose buffers have the narrower swizzles.
      {{64, 32, 32}, {1, 1}, roles + ", resident = 2", kBf16},
      {{64, 16, 16},
       {1, 1},
       roles + ", swap = true, split_k = 3",
       kF16,
       "scales"},
      {{64, 128, 16}, {1, 2}, roles, kF16},
      {{192, 192, 64}, {3, 1}, roles + ", staging = 1", kBf16},
      {{128, 128, 64}, {2, 2}, staged, kBf16, "residual"},
      {{128, 128, 128}, {2, 1}, staged + ", flush = true, resident = 1", kE4m3},
      {{64, 64, 64}, {1, 1}, roles + ", flush = true", {E5M2, E4M3, F32}},
      {{128, 128, 128}, {2, 1}, staged, {U8, I8, I32}},
      {{128, 128, 32}, {2, 1}, staged, kTf32},
      {{128, 128, 64},
       {2, 1},
       staged + ", split_precision = true, flush = true",
       kF32x},
      {{128, 128, 128},
       {2, 1},
       staged + ", split_precision = true, split_k = 2",
       kI32},
  };
  check(casesOf(plans, 2, "instruction = wgmma, vector = 16, promote = true",
                device.info()));
}

/// The usual pipeline, less the passes that `omitted` lists.
std::string pipelineWithout(const std::set<std::string> &omitted) {
  std::string pipeline = "hetero-select-schedule";
  for (std::string pass :
       {"split-precision", "pack", "split-k", "tile", "order-tiles", "promote",
        "pipeline", "specialize", "vectorize", "map-to-gpu"})
    if (!omitted.contains(pass))
      pipeline += ",hetero-" + pass;
  return pipeline;
}

constexpr const char *kFma =
    "tile = [32, 32, 8], workers = [8, 8], vector = 4, promote = true, "
    "stages = 2, group = 4, resident = 1";
constexpr const char *kSimd =
    "tile = [24, 32, 40], workers = [4, 2], instruction = simd, vector = 8, "
    "promote = true, group = 4, resident = 1";
constexpr const char *kMmaSync =
    "tile = [64, 64, 32], workers = [2, 2], instruction = mma_sync, "
    "vector = 8, promote = true, stages = 3, copy = cp_async, pack = true, "
    "group = 4, resident = 1";
constexpr const char *kWgmma =
    "tile = [128, 128, 64], workers = [2, 1], instruction = wgmma, vector = 8, "
    "promote = true, stages = 4, copy = tma, specialize = true, staging = 2, "
    "group = 4, resident = 1, cluster = [2, 1]";

TEST_P(Schedules, StayRightWhenAPassIsLeftOut) {
  std::vector<Case> cases;
  auto add = [&](const char *schedule, const std::set<std::string> &omitted) {
    cases.push_back({.shape = kTorn,
                     .types = kBf16,
                     .schedule = schedule,
                     .pipeline = pipelineWithout(omitted)});
  };
  const char *plain = isHost() ? kSimd : kFma;
  add(plain, {"promote"});
  add(plain, {"order-tiles", "promote", "pipeline", "specialize"});
  for (const char *omitted : {"order-tiles", "pipeline", "specialize"}) {
    add(plain, {omitted});
    if (computeCapability() >= 80)
      add(kMmaSync, {omitted});
    if (hasWgmma())
      add(kWgmma, {omitted});
  }
  check(cases);
}

TEST_P(Schedules, ThatCannotBeMetAreRefused) {
  auto running = [&](const char *schedule) {
    return [=, this] {
      (void)faultsOf(device,
                     programOf({.shape = kRagged, .schedule = schedule}));
    };
  };
  EXPECT_THAT(running("tile = [30, 32, 4], workers = [8, 8]"),
              throwsError(Error::Code::InvalidProgram, "workers"));
  EXPECT_THAT(
      running("instruction = fma, tile = [256, 256, 1], workers = [128, 128]"),
      throwsError(Error::Code::InvalidProgram, "16384 threads"));
}

} // namespace
} // namespace hetero::test
