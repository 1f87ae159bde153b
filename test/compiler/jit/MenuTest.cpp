// Run-time sizes pick their schedules from a menu.

#include "runtime/cost/Estimate.h"
#include "test/compiler/jit/JitTest.h"

#include <cmath>
#include <random>
#include <set>

namespace hetero::test {
namespace {

using compiler::MenuEntry;
using enum ElementType;

const runtime::TargetInfo kHopper{.name = "sm_90a"};

class Menu {
public:
  Menu(ElementType type, const runtime::TargetInfo &target) {
    Program program = Program::describe({.a = type, .b = type, .result = type});
    entries = program.menu(target, defaultGuard(program));
  }

  [[nodiscard]] const MenuEntry &pick(std::int64_t m, std::int64_t n,
                                      std::int64_t k) const {
    std::array sizes = {m, k, n};
    return entries[cost::pickEntry(entries, sizes, [](const MenuEntry &entry) {
      return std::span(entry.estimates);
    })];
  }

  std::vector<MenuEntry> entries;
};

TEST(Menus, StayShortForAnySizesAndForASweepOverRows) {
  for (const runtime::TargetInfo &target : {kHopper, {.name = "host"}})
    for (ElementType type : {BF16, F32}) {
      Menu menu(type, target);
      EXPECT_THAT(menu.entries.size(),
                  testing::AllOf(testing::Ge(4), testing::Le(48)));
      for (auto [n, k] : {std::pair(4096, 4096), {768, 3072}, {11008, 1000}}) {
        std::set<const MenuEntry *> picked;
        for (std::int64_t m = 1; m <= 4096; ++m)
          picked.insert(&menu.pick(m, n, k));
        EXPECT_LE(picked.size(), 24) << target.name << " " << n << "x" << k;
      }
    }
}

TEST(Menus, TellSizesBetweenTwoPowersOfTwoApart) {
  Menu menu(BF16, kHopper);
  std::set<const MenuEntry *> picked;
  for (std::int64_t m = 520; m <= 1024; m += 8)
    picked.insert(&menu.pick(m, 3648, 11328));
  EXPECT_GT(picked.size(), 1);
}

TEST(Menus, LeaveTheSlicesOfALongKToTheLaunch) {
  Menu menu(BF16, kHopper);
  const MenuEntry &entry = menu.pick(64, 64, 65536);
  auto slicesAt = [&](std::int64_t k) {
    std::array<std::int64_t, 3> sizes = {64, k, 64};
    return cost::chooseSlices(entry.estimates, sizes).at(0);
  };
  EXPECT_GT(slicesAt(65536), slicesAt(512));
}

class MenuRuns : public RunTest {};

TEST_F(MenuRuns, GiveTheSameBitsWhateverRanBefore) {
  std::minstd_rand random(1);
  std::vector<float> values(std::size_t{300} * 4000);
  for (float &value : values)
    value = std::normal_distribution<float>()(random);
  auto multiply = [&](const Kernel &kernel, int rows, int depth) {
    Tensor a(values.data(), F32, {rows, depth}), c(F32, {rows, rows});
    queue.launch(kernel, {a, a.transposed()}, {c});
    return c.read<float>();
  };
  Kernel used = jit(device, Gemm{});
  multiply(used, 300, 64);
  multiply(used, 4, 4000);
  EXPECT_EQ(multiply(used, 8, 3000), multiply(jit(device, Gemm{}), 8, 3000));
}

} // namespace
} // namespace hetero::test
