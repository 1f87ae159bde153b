// Derives a menu from the cost model, in four steps.
//
// 1. Draw a few hundred samples of the free sizes.
// 2. At each, give every op the best of all its candidates. The distinct
//    outcomes are the pool.
// 3. Estimate every entry of the pool at every sample, as a multiple of the
//    best time there.
// 4. Add to the menu, one by one, the entry that lowers those multiples most.
//    The first ones are compromises that later ones make needless, so add a few
//    too many, and then drop those that are missed least.
//
// Take bf16 with M, N and K all free, on Hopper. Some two thousand candidates
// make a pool of about two hundred, of which 48 stay. Among them are large
// tiles in clusters for large products, narrow swapped tiles for a few rows,
// and small tiles that split K.

#include "passes/planning/Menu.h"

#include "dialects/hetero/Views.h"
#include "passes/planning/Heuristic.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// A compilation takes a tenth of a second or more, so a sweep over one size
/// should need two dozen at most, and all sizes together not many more.
constexpr size_t kMostEntries = 48;
constexpr size_t kMostEntriesForOneSize = 24;
constexpr size_t kSpareEntries = 6;
/// An entry must lower the mean loss by this much.
constexpr double kLeastGain = 0.0005;
constexpr double kLeastShortGain = 0.02;
/// A time beyond this multiple of the best need not be exact.
constexpr double kFarBehind = 1.25;

/// A schedule for each site.
struct PoolEntry {
  std::vector<ProfiledSchedule> choices;
  std::vector<float> losses; ///< One for each sample.
};

/// The cube makes one sample at twice the best time count for more than twenty
/// that are a tenth behind.
float lossOf(double cycles, double best) {
  double ratio = (cycles + 1) / (best + 1);
  return static_cast<float>(std::min(ratio * ratio * ratio, 1e12));
}

class MenuPlanner {
public:
  MenuPlanner(std::vector<OpSite> sites, std::vector<SizeSample> samples)
      : sites(std::move(sites)), samples(std::move(samples)) {
    for (const SizeSample &sample : this->samples)
      addBestAt(sample);
    for (PoolEntry &contender : pool)
      estimateEverywhere(contender);
  }

  void choose(size_t most, double leastGain);
  std::vector<PlannedEntry> describe(ArrayRef<Operation *> ops) const;

private:
  void addBestAt(const SizeSample &sample);
  void estimateEverywhere(PoolEntry &contender) const;
  bool addMostUseful(double leastGain);
  bool dropLeastUseful(double leastGain);
  size_t winnerAt(size_t sample) const;
  SizeSample typicalSizesOf(size_t entry) const;

  std::vector<OpSite> sites;
  std::vector<SizeSample> samples;
  std::vector<double> bestCycles; ///< One for each sample.
  std::vector<PoolEntry> pool;
  std::vector<const PoolEntry *> menu;
};

void MenuPlanner::addBestAt(const SizeSample &sample) {
  PoolEntry best;
  double total = 0;
  for (const OpSite &site : sites) {
    auto [candidate, cycles] = site.bestAt(sample);
    best.choices.push_back(candidate);
    total += cycles * static_cast<double>(site.ops.size());
  }
  bestCycles.push_back(total);
  if (llvm::none_of(pool, [&](const PoolEntry &other) {
        return std::ranges::equal(other.choices, best.choices, {},
                                  &ProfiledSchedule::schedule,
                                  &ProfiledSchedule::schedule);
      }))
    pool.push_back(std::move(best));
}

void MenuPlanner::estimateEverywhere(PoolEntry &contender) const {
  for (auto [sample, best] : llvm::zip_equal(samples, bestCycles)) {
    double total = 0;
    for (auto [site, choice] : llvm::zip_equal(sites, contender.choices)) {
      cost::LaunchSizes sizes = site.shape.at(sample);
      int64_t most = site.mostSlices(choice.schedule);
      sizes.unrolledSlices = static_cast<double>(most);
      auto count = static_cast<double>(site.ops.size());
      total += count * cost::forecast(choice.profile, sizes, most,
                                      kFarBehind * best / count)
                           .cycles;
    }
    contender.losses.push_back(lossOf(total, best));
  }
}

/// An index into the menu.
size_t MenuPlanner::winnerAt(size_t sample) const {
  auto lossAt = [&](const PoolEntry *entry) { return entry->losses[sample]; };
  return std::ranges::min_element(menu, {}, lossAt) - menu.begin();
}

bool MenuPlanner::addMostUseful(double leastGain) {
  std::vector<float> losses(samples.size(), HUGE_VALF);
  if (!menu.empty())
    for (auto [sample, loss] : llvm::enumerate(losses))
      loss = menu[winnerAt(sample)]->losses[sample];
  auto meanWith = [&](const PoolEntry &contender) {
    double sum = 0;
    for (size_t sample = 0; sample < losses.size(); ++sample)
      sum += std::min(losses[sample], contender.losses[sample]);
    return sum / static_cast<double>(losses.size());
  };
  auto means = llvm::map_to_vector(pool, meanWith);
  const double *least = llvm::min_element(means);
  if (!menu.empty() && meanWith(*menu.front()) - *least <= leastGain)
    return false;
  menu.push_back(&pool[least - means.begin()]);
  return true;
}

/// Keeps the entry if the mean loss would rise by more than `leastGain`.
bool MenuPlanner::dropLeastUseful(double leastGain) {
  if (menu.size() == 1)
    return false;
  std::vector<double> gains(menu.size());
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    size_t winner = winnerAt(sample);
    float second = HUGE_VALF;
    for (auto [index, entry] : llvm::enumerate(menu))
      if (index != winner)
        second = std::min(second, entry->losses[sample]);
    gains[winner] += second - menu[winner]->losses[sample];
  }
  auto least = llvm::min_element(gains);
  if (*least > leastGain * static_cast<double>(samples.size()))
    return false;
  menu.erase(menu.begin() + (least - gains.begin()));
  return true;
}

void MenuPlanner::choose(size_t most, double leastGain) {
  while (menu.size() < most + kSpareEntries && addMostUseful(leastGain)) {
  }
  while (dropLeastUseful(menu.size() > most ? cost::kNever : leastGain)) {
  }
}

/// The geometric mean of the samples that the entry wins, of which there is one
/// at least, or it would have been dropped.
SizeSample MenuPlanner::typicalSizesOf(size_t entry) const {
  std::vector<double> logs(samples.front().size());
  double wins = 0;
  for (auto [index, sample] : llvm::enumerate(samples))
    if (winnerAt(index) == entry) {
      ++wins;
      for (auto [sum, size] : llvm::zip_equal(logs, sample))
        sum += std::log2(static_cast<double>(std::max<int64_t>(size, 1)));
    }
  SizeSample typical;
  for (double sum : logs)
    typical.push_back(std::llround(std::exp2(sum / wins)));
  return typical;
}

std::vector<PlannedEntry>
MenuPlanner::describe(ArrayRef<Operation *> ops) const {
  std::vector<PlannedEntry> entries;
  for (auto [index, contender] : llvm::enumerate(menu)) {
    PlannedEntry &entry = entries.emplace_back();
    entry.typicalSizes = typicalSizesOf(index);
    DenseMap<Operation *, std::pair<ProfiledSchedule, const OpSite *>> choices;
    for (auto [site, choice] : llvm::zip_equal(sites, contender->choices)) {
      ProfiledSchedule settled = choice;
      if (std::holds_alternative<Problem>(site.problem))
        settleOverlap(settled, site.shape.at(entry.typicalSizes));
      for (Operation *op : site.ops)
        choices[op] = {settled, &site};
    }
    for (Operation *op : ops) {
      const auto &[choice, site] = choices[op];
      entry.schedules.push_back(choice.schedule);
      entry.estimates.push_back(
          {site->shape, site->mostSlices(choice.schedule), choice.profile});
    }
  }
  return entries;
}

void setSchedule(Operation *op, const ir::Schedule &schedule) {
  op->setAttr("schedule", ir::ScheduleAttr::get(op->getContext(), schedule));
}

} // namespace

std::vector<PlannedEntry> planMenu(func::FuncOp function,
                                   const ir::Target &target,
                                   const MenuRequest &options) {
  FreeSizeIndex free(function);
  SmallVector<Operation *> ops = findUnscheduled(function);
  std::vector<OpSite> sites = findSites(ops, free, target);
  bool isSpread = options.samples.empty();
  std::vector<SizeSample> samples =
      isSpread ? drawSamples(sites, free.count()) : options.samples;
  size_t sampleCount = samples.size();
  MenuPlanner planner(std::move(sites), std::move(samples));
  if (options.mostEntries)
    planner.choose(options.mostEntries, kLeastShortGain);
  else if (!isSpread)
    planner.choose(sampleCount, 0);
  else
    planner.choose(free.count() > 1 ? kMostEntries : kMostEntriesForOneSize,
                   kLeastGain);
  return planner.describe(ops);
}

void scheduleFromMenu(func::FuncOp function, const ir::Target &target) {
  SizeSample sizes = FreeSizeIndex(function).expected();
  SmallVector<Operation *> ops = findUnscheduled(function);
  if (sizes.empty() || ops.empty())
    return;
  std::vector<PlannedEntry> menu = planMenu(function, target);
  PlannedEntry &entry =
      menu[cost::pickEntry(menu, sizes, [](const PlannedEntry &each) {
        return std::span(each.estimates);
      })];
  std::vector<int64_t> slices = cost::chooseSlices(entry.estimates, sizes);
  auto next = slices.begin();
  for (auto [op, schedule] : llvm::zip_equal(ops, entry.schedules)) {
    if (schedule.splitK > 1 && !isRowKernel(op))
      schedule.splitK = *next++;
    setSchedule(op, schedule);
  }
}

void scheduleAsEntry(func::FuncOp function,
                     ArrayRef<ir::ScheduleAttr> schedules) {
  SmallVector<Operation *> ops = findUnscheduled(function);
  for (auto [op, schedule] : llvm::zip(ops, schedules)) {
    op->setAttr("schedule", schedule);
    if (int64_t most = schedule.getValue().splitK; most > 1 && !isRowKernel(op))
      ir::addSlicesArgument(op, most);
  }
}

} // namespace hetero::passes
