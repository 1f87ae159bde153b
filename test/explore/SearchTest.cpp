// The search, on real schedules for sm_90a but with made-up times.

#include "explore/tune/Search.h"
#include "test/compiler/jit/JitTest.h"

#include <cmath>
#include <set>

namespace hetero::test {
namespace {

using namespace explore;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kNaive = "#hetero.schedule<>";

/// The `index`-th number of a field, or 1 if it has its default.
double numberIn(const std::string &schedule, const std::string &field,
                int index = 0) {
  std::size_t at = schedule.find(field + " = ");
  if (at == std::string::npos)
    return 1;
  for (at = schedule.find_first_of("123456789", at); index > 0; --index)
    at = schedule.find(' ', at) + 1;
  return std::stod(schedule.substr(at));
}

/// Its best schedules have a `group` that no candidate of the heuristic has.
double madeUpSeconds(const std::string &schedule) {
  auto away = [&](const char *field, double best, int index = 0) {
    return std::abs(std::log2(numberIn(schedule, field, index) / best));
  };
  bool isWgmma = schedule.find("wgmma") != std::string::npos;
  return 1e-4 * (isWgmma ? 1 : 4) *
         (1 + (0.2 * away("tile", 128)) + (0.2 * away("tile", 128, 1)) +
          (0.05 * away("group", 128)));
}

/// Checking a schedule takes a second, and nothing else takes any time.
class FakeJudge : public Judge {
public:
  std::shared_ptr<Contender> compile(const std::string &schedule) override {
    if (failsToCompile(schedule))
      throw Error(Code::Unsupported, "a made-up failure");
    return std::make_shared<Named>(schedule);
  }

  std::optional<std::string> check(Contender &contender) override {
    const std::string &schedule = checked.emplace_back(nameOf(&contender));
    if (isWrong(schedule))
      return "a made-up mismatch";
    return std::nullopt;
  }

  std::vector<double> race(std::span<Contender *const> field,
                           double seconds) override {
    std::vector<double> times;
    lastField.clear();
    for (Contender *contender : field) {
      const std::string &schedule = lastField.emplace_back(nameOf(contender));
      EXPECT_TRUE(std::ranges::count(checked, schedule) && !isWrong(schedule));
      times.push_back(clock * (seconds > 0 ? inFinal : inHeat)(schedule));
    }
    clock *= drift;
    return times;
  }

  double now() override { return static_cast<double>(checked.size()); }

  using Rule = std::function<bool(const std::string &)>;
  Rule failsToCompile = [](const std::string &) { return false; };
  Rule isWrong = failsToCompile;
  std::function<double(const std::string &)> inHeat = madeUpSeconds,
                                             inFinal = madeUpSeconds;
  double drift = 1; ///< By which each race is slower than the one before.
  std::vector<std::string> checked, lastField;

private:
  struct Named : Contender {
    explicit Named(std::string schedule) : schedule(std::move(schedule)) {}
    std::string schedule;
  };
  static const std::string &nameOf(Contender *contender) {
    return static_cast<Named *>(contender)->schedule;
  }

  double clock = 1;
};

class Search : public testing::Test {
protected:
  SearchResult run(bool isRanked = true) {
    ScheduleSpace space(program, target, guard, isRanked);
    options.onWarning = [&](const std::string &text) {
      warnings.push_back(text);
    };
    return search(space, judge, options);
  }

  Program program = Program::describe({.a = ElementType::BF16,
                                       .b = ElementType::BF16,
                                       .result = ElementType::BF16,
                                       .m = 4096,
                                       .n = 4096,
                                       .k = 4096});
  runtime::TargetInfo target{.name = "sm_90a"};
  runtime::Guard guard = defaultGuard(program);
  std::string usual = program.schedule(target, guard);
  SearchOptions options{.seconds = 150, .starts = {usual}, .holders = {usual}};
  FakeJudge judge;
  std::vector<std::string> warnings;
};

TEST_F(Search, OffersOnlyLegalSchedulesAndEachOnce) {
  ScheduleSpace space(program, target, guard, /*isRanked=*/true);
  EXPECT_THAT(space.guesses(kNaive, 1), ElementsAre(usual));
  std::set<std::string> seen{usual};
  for (const auto &points :
       {space.neighbours(usual, 99), space.neighbours(kNaive, 99),
        space.relatives(usual, 5), space.blends(usual, kNaive, 99)}) {
    EXPECT_THAT(points, Not(IsEmpty()));
    for (const std::string &point : points) {
      EXPECT_EQ(program.schedule(target, guard, {point}), point);
      EXPECT_TRUE(seen.insert(point).second) << point;
    }
  }
  EXPECT_THAT(space.neighbours(usual, 99), IsEmpty());
}

TEST_F(Search, ChangesOneOpAtATimeButNoneThatItsAuthorScheduled) {
  program = Program::parse(R"(
    !m = tensor<512x512xf32>
    func.func @f(%a: !m) -> !m {
      %b = hetero.gemm %a, %a : !m, !m -> !m
      %c = hetero.gemm %b, %b {schedule = #hetero.schedule<group = 2>}
          : !m, !m -> !m
      %d = hetero.gemm %c, %c : !m, !m -> !m
      return %d : !m
    })");
  guard = defaultGuard(program);
  std::vector<std::string> base = program.schedules(target, guard);
  ScheduleSpace space(program, target, guard, /*isRanked=*/true);
  space.exclude(program.schedule(target, guard));
  std::multiset<std::vector<bool>> changes;
  for (const auto &point : space.guesses(program.schedule(target, guard), 6)) {
    std::vector<std::string> now = program.schedules(target, guard, {point});
    changes.insert({now[0] != base[0], now[1] != base[1], now[2] != base[2]});
  }
  EXPECT_EQ(changes.count({true, false, false}), 3);
  EXPECT_EQ(changes.count({false, false, true}), 3);
  EXPECT_THAT([&] { return program.schedules(target, guard, {"group = 2;"}); },
              refuses(Code::InvalidProgram, "there are 2 schedules"));
}

TEST_F(Search, ClimbsFromTheNaiveScheduleWithoutTheRanking) {
  options.starts = {kNaive};
  options.seconds = 400;
  judge.drift = 1.1;
  SearchResult outcome = run(/*isRanked=*/false);
  ScheduleSpace space(program, target, guard, /*isRanked=*/true);
  for (const std::string &candidate : space.guesses(usual, SIZE_MAX))
    ASSERT_LT(madeUpSeconds(outcome.winner), madeUpSeconds(candidate));
  EXPECT_EQ(outcome.found.schedule, outcome.winner);
  EXPECT_THAT(judge.lastField, ElementsAre(usual, outcome.winner));
  EXPECT_NEAR(outcome.found.defaultSeconds / outcome.found.seconds,
              madeUpSeconds(usual) / madeUpSeconds(outcome.winner), 1e-9);
}

TEST_F(Search, KeepsToItsTime) {
  options.seconds = 20;
  EXPECT_EQ(run().found.tried, 19); // The last races need the rest.
  judge.checked.clear();
  options.seconds = 0;
  EXPECT_EQ(run().winner, usual);
  EXPECT_THAT(judge.checked, ElementsAre(usual));
}

TEST_F(Search, KeepsWhatItHasWhenStopped) {
  judge.inHeat = judge.inFinal = [&](const std::string &schedule) {
    return schedule == judge.checked.at(
                           std::min<std::size_t>(2, judge.checked.size() - 1))
               ? 1e-4
               : 2e-4;
  };
  options.onProgress = [](const TuneResult &best, const std::string &) {
    return best.tried < 4;
  };
  SearchResult outcome = run();
  ASSERT_EQ(judge.checked.size(), 4);
  EXPECT_EQ(outcome.winner, judge.checked[2]);
}

TEST_F(Search, NeverTimesOrKeepsWhatIsWrong) {
  judge.isWrong = [&](const std::string &schedule) {
    return madeUpSeconds(schedule) < madeUpSeconds(usual);
  };
  judge.failsToCompile = [&](const std::string &schedule) {
    return schedule != usual && schedule.size() % 3 == 0;
  };
  EXPECT_FALSE(judge.isWrong(run().winner));
  EXPECT_THAT(warnings, Contains(HasSubstr("a made-up mismatch")));
  EXPECT_THAT(warnings, Contains(HasSubstr("a made-up failure")));

  judge.isWrong = [&](const std::string &each) { return each == usual; };
  EXPECT_THAT([&] { run(); },
              refuses(Code::Internal, "the default schedule fails"));
}

TEST_F(Search, KeepsTheDefaultUnlessItLosesTheLastRaceClearly) {
  options.seconds = 40;
  for (double others : {1.2, 0.995}) {
    judge.checked.clear();
    judge.inFinal = [&](const std::string &schedule) {
      return schedule == usual ? 1e-4 : others * 1e-4;
    };
    SearchResult outcome = run();
    EXPECT_EQ(outcome.winner, usual);
    EXPECT_EQ(outcome.winnerSeconds, outcome.found.defaultSeconds);
  }
}

TEST_F(Search, KeepsTheDefaultIfItLosesJustOneOfTheLastRaces) {
  options.starts = {kNaive};
  options.seconds = 0;
  for (int luckyRace : {0, 1}) {
    int race = -2; // Both run once before the search.
    judge.inHeat = [&](const std::string &schedule) {
      race += schedule == usual ? 1 : 0;
      return schedule == usual ? 1.0 : race == luckyRace ? 0.5 : 2.0;
    };
    EXPECT_EQ(run().winner, usual);
    EXPECT_EQ(race, 1);
  }
}

TEST_F(Search, KeepsAnEarlierRecordThatIsStillTheBest) {
  options.holders.push_back(kNaive);
  options.seconds = 20;
  judge.inFinal = [](const std::string &schedule) {
    return schedule == kNaive ? 1e-6 : 1e-4;
  };
  EXPECT_EQ(run().winner, kNaive);
}

} // namespace
} // namespace hetero::test
