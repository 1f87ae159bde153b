// Whatever can change the code changes the key.

#include "compiler/cache/Key.h"

#include <gmock/gmock.h>

#include <set>

namespace hetero::cache {
namespace {

struct Ingredients : Origin, VariantRequest {};
using Change = void (*)(Ingredients &);

std::string keyWith(Change change) {
  Ingredients all{Origin::of(Device::named("host"), "program"),
                  {.guard = {.views = {{}}, .ranges = {{}}}}};
  change(all);
  return all.key(all.digest());
}

TEST(Key, ChangesWithEachIngredient) {
  const std::vector<Change> changes = {
      [](auto &) {},
      [](auto &x) { x.compiler += "0"; },
      [](auto &x) { x.processor += ",amx"; },
      [](auto &x) { x.program = "another"; },
      [](auto &x) { x.device.api = DeviceInfo::Api::OpenCL; },
      [](auto &x) { x.device.model += "2"; },
      [](auto &x) { x.device.driver += "2"; },
      [](auto &x) { x.target.name = "sm_80"; },
      [](auto &x) { x.target.throughOpenCL = true; },
      [](auto &x) { x.target.hasF64 = false; },
      [](auto &x) { ++x.target.multiprocessors; },
      [](auto &x) { ++x.target.sharedBytes; },
      [](auto &x) { ++x.target.maxThreads; },
      [](auto &x) { ++x.target.simdBytes; },
      [](auto &x) { x.target.hasVnni = !x.target.hasVnni; },
      [](auto &x) { ++x.target.cacheBytes; },
      [](auto &x) { ++x.target.gigabytesPerSecond; },
      [](auto &x) { ++x.target.maxParameterBytes; },
      [](auto &x) { x.schedule = "text"; },
      [](auto &x) { x.pipeline = "text"; },
      [](auto &x) { x.guard.mayUseWorkspace = false; },
      [](auto &x) { x.guard.views[0].unitAxis = 0; },
      [](auto &x) { x.guard.views[0].aligned = true; },
      [](auto &x) { x.guard.views[0].whole = true; },
      [](auto &x) { ++x.guard.ranges[0].input; },
      [](auto &x) { ++x.guard.ranges[0].axis; },
      [](auto &x) { ++x.guard.ranges[0].min; },
      [](auto &x) { --x.guard.ranges[0].max; }};
  std::set<std::string> keys;
  for (Change change : changes)
    EXPECT_TRUE(keys.insert(keyWith(change)).second) << keys.size();
}

TEST(Key, IsTheSameForTwoDevicesOfOneModel) {
  EXPECT_EQ(keyWith([](auto &) {}),
            keyWith([](auto &x) { x.device.name = "cuda:1"; }));
}

TEST(Key, KnowsThisBuildAndProcessor) {
  Origin origin = Origin::of(Device::named("host"), "");
  EXPECT_THAT(origin.compiler, testing::MatchesRegex("[0-9a-f]{40}"));
  EXPECT_THAT(origin.processor, testing::HasSubstr(",sse2"));
}

} // namespace
} // namespace hetero::cache
