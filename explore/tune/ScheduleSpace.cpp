#include "explore/tune/ScheduleSpace.h"

#include "compiler/program/ProgramState.h"
#include "compiler/program/Specialize.h"
#include "dialects/hetero/Fused.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/RowSchedule.h"
#include "passes/planning/ScheduleRules.h"

#include "llvm/ADT/StringSet.h"

#include <random>

using namespace mlir;

namespace hetero::explore {
namespace {

using ir::Schedule;
using Schedules = std::vector<Schedule>;

/// The fields that may change alone. `instruction`, `flush` and
/// `split_precision` go together and decide the accuracy, so only the
/// heuristic's candidates change them.
std::array<int64_t *, 13> numbersOf(Schedule &s) {
  return {s.tile.data(), &s.tile[1],       &s.tile[2],    s.workers.data(),
          &s.workers[1], &s.vector,        &s.splitK,     &s.group,
          &s.resident,   s.cluster.data(), &s.cluster[1], &s.staging,
          &s.stages};
}
constexpr std::array kFlags{&Schedule::swap, &Schedule::promote,
                            &Schedule::specialize, &Schedule::overlap};

/// Collects copies of a schedule, each changed in one way.
class Variations {
public:
  explicit Variations(const Schedule &base) : base(base) {}

  Schedule &add() { return all.emplace_back(base); }

  template <typename Access>
  void step(Access field, int64_t by = 1) {
    std::invoke(field, add()) += by;
    std::invoke(field, add()) -= by;
  }

  template <typename Access>
  void scale(Access field) {
    std::invoke(field, add()) *= 2;
    std::invoke(field, add()) /= 2;
  }

  const Schedule base;
  Schedules all;
};

void varyTile(Variations &list, size_t axis) {
  const Schedule &base = list.base;
  auto tile = [=](Schedule &s) -> int64_t & { return s.tile[axis]; };
  list.scale(tile);
  if (axis == 2)
    return;
  // Each worker takes a little more or less.
  int64_t unit = base.mma().usesTensorCores ? 16 : 1;
  if (base.mma().isSingleThreaded && axis == 1)
    unit = base.vector;
  list.step(tile, unit * base.workers[axis]);
  list.scale([=](Schedule &s) -> int64_t & { return s.workers[axis]; });
  list.scale([=](Schedule &s) -> int64_t & { return s.cluster[axis]; });
  // There are more or fewer workers, and each takes as much as before.
  int64_t workers = base.workers[axis];
  for (int64_t count : {2 * workers, workers / 2, workers + 1, workers - 1}) {
    Schedule &changed = list.add();
    changed.workers[axis] = count;
    changed.tile[axis] = base.tile[axis] / workers * count;
  }
}

Schedules neighboursOf(const Schedule &base) {
  Variations list(base);
  for (size_t axis = 0; axis < base.tile.size(); ++axis)
    varyTile(list, axis);
  for (auto field : {&Schedule::vector, &Schedule::splitK, &Schedule::group})
    list.scale(field);
  for (auto field : {&Schedule::splitK, &Schedule::resident, &Schedule::staging,
                     &Schedule::stages, &Schedule::teams})
    list.step(field);
  // Among many pipeline stages or slices of K, one more changes little.
  list.step(&Schedule::stages, base.stages / 3);
  list.step(&Schedule::splitK, base.splitK / 4);
  for (auto flag : kFlags)
    list.add().*flag = !(base.*flag);
  if (base.copy == ir::Copy::CpAsync && base.mma().usesTensorCores &&
      base.stages > 2)
    list.add().skipRotation = !base.skipRotation;
  for (ir::Copy copy : {ir::Copy::Threads, ir::Copy::CpAsync, ir::Copy::Tma})
    list.add().copy = copy;
  return list.all;
}

Schedules blendsOf(const Schedule &base, Schedule other) {
  Variations list(base);
  for (auto [index, number] : llvm::enumerate(numbersOf(other))) {
    *numbersOf(list.add())[index] = *number;
    int64_t &further = *numbersOf(list.add())[index];
    further = *number == 0 ? 2 * further : further * further / *number;
  }
  for (auto flag : kFlags)
    list.add().*flag = other.*flag;
  return list.all;
}

/// Roughly, the doublings and switches that lead from one to the other.
double distance(const Schedule &a, const Schedule &b) {
  auto doublings = [](int64_t x, int64_t y) {
    return std::abs(std::log2(static_cast<double>(x) / static_cast<double>(y)));
  };
  auto switches = [](auto x, auto y) { return x == y ? 0.0 : 1.0; };
  double sum = 4 * switches(a.instruction, b.instruction) +
               switches(a.copy, b.copy) + switches(a.swap, b.swap) +
               doublings(a.splitK, b.splitK) + doublings(a.teams, b.teams) / 2 +
               doublings(a.stages, b.stages) / 2 +
               switches(a.cluster, b.cluster) / 2;
  for (auto [x, y] : llvm::zip(a.tile, b.tile))
    sum += doublings(x, y);
  return sum;
}

/// What is known of one GEMM or map.
struct ScheduledOp {
  std::optional<passes::Problem> product;
  std::optional<passes::RowProblem> rows;
  std::optional<passes::AttentionProblem> attention;
  passes::MapProblem map;
  bool isFixed = false; ///< Its author gave it a schedule.
  Schedules candidates;
};

} // namespace

class ScheduleSpace::Impl {
public:
  Impl(const compiler::Program &program, const runtime::TargetInfo &info,
       const runtime::Guard &guard, bool isRanked) {
    compiler::OwningModule module =
        compiler::specialize(session, program.state(), info, guard, "");
    FailureOr<ir::Target> found = ir::findTarget(*module);
    session.check(found);
    target = found.value_or(target);
    module->walk([&](Operation *op) {
      if (ir::isKernelOp(op))
        addSite(op, isRanked);
    });
  }

  Schedules parse(StringRef point) {
    Schedules schedules;
    for (ir::ScheduleAttr each : compiler::parseSchedules(session, point))
      schedules.push_back(each.getValue());
    return schedules;
  }

  /// The first new points from the lists that `offer` makes for each op, taken
  /// from each list in rotation.
  Points take(const std::string &base, size_t count,
              function_ref<Schedules(size_t, const Schedule &)> offer) {
    Schedules now = parse(base);
    std::vector<Schedules> offers;
    size_t longest = 0;
    for (auto [index, site] : llvm::enumerate(sites)) {
      offers.push_back(site.isFixed ? Schedules() : offer(index, now[index]));
      longest = std::max(longest, offers.back().size());
    }
    Points points;
    for (size_t rank = 0; rank < longest && points.size() < count; ++rank)
      for (size_t turn = 0; turn < sites.size() && points.size() < count;
           ++turn) {
        size_t index = (firstSite + turn) % sites.size();
        if (rank >= offers[index].size())
          continue;
        Schedules changed = now;
        changed[index] = offers[index][rank];
        if (std::string point = print(changed); given.insert(point).second)
          points.push_back(point);
      }
    firstSite += points.size();
    return points;
  }

  /// Those of `changes` to `base` that are, or can be made, legal; shuffled.
  Schedules sift(size_t site, const Schedule &base, const Schedules &changes) {
    Schedules legal;
    for (Schedule schedule : changes)
      if (isSpellable(schedule) && !isWasteful(sites[site], base, schedule) &&
          mend(sites[site], schedule))
        legal.push_back(schedule);
    std::ranges::shuffle(legal, random);
    return legal;
  }

  cost::AnyProfile profile(StringRef point) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it would throw.
    const passes::Problem &problem = sites.at(0).product.value();
    return passes::describeCandidate(problem, parse(point).front(), target)
        .profile;
  }

  std::vector<ScheduledOp> sites;
  llvm::StringSet<> given;

private:
  void addSite(Operation *op, bool isRanked) {
    ScheduledOp &site = sites.emplace_back();
    site.isFixed = op->hasAttr("schedule");
    if (auto attention = dyn_cast<ir::AttentionOp>(op)) {
      site.attention = passes::AttentionProblem::of(attention);
      site.candidates = passes::rankSchedules(*site.attention, target);
      return;
    }
    if (passes::isRowKernel(op)) {
      site.rows = passes::RowProblem::of(passes::RowSpace::ofKernel(op));
      site.candidates = {passes::chooseRowSchedule(*site.rows, target)};
      return;
    }
    if (ir::productsOf(op).empty()) {
      auto map = cast<ir::MapOp>(op);
      site.map = passes::MapProblem::of(map);
      passes::scheduleMap(map, target);
      site.candidates = {map.getScheduleAttr().getValue()};
      return;
    }
    site.product = passes::Problem::of(op);
    site.candidates = passes::rankSchedules(*site.product, target);
    if (!isRanked)
      std::ranges::shuffle(site.candidates, random);
  }

  std::string print(const Schedules &schedules) {
    return llvm::join(
        llvm::map_range(schedules,
                        [&](const Schedule &each) {
                          return compiler::printSchedule(
                              ir::ScheduleAttr::get(session.context(), each));
                        }),
        compiler::kScheduleSeparator);
  }

  bool isSpellable(const Schedule &schedule) {
    auto unheard = [&] {
      return emitError(UnknownLoc::get(session.context()));
    };
    return succeeded(ir::ScheduleAttr::verify(unheard, schedule));
  }

  /// It grows, though there is nothing more to cover.
  static bool isWasteful(const ScheduledOp &site, const Schedule &base,
                         const Schedule &s) {
    if (!site.product)
      return false;
    std::array sizes{site.product->m, site.product->n, site.product->k};
    if (s.swap)
      std::swap(sizes[0], sizes[1]);
    for (auto [size, before, after] : llvm::zip(sizes, base.tile, s.tile))
      if (after > before && before >= size)
        return true;
    return s.splitK > base.splitK && s.splitK * s.tile[2] > sizes[2];
  }

  /// Lets a change bring with it what it needs: packed operands, or the shared
  /// memory of some stages.
  bool mend(const ScheduledOp &site, Schedule &schedule) const {
    if (site.attention)
      return !passes::checkSchedule(*site.attention, schedule, target);
    if (site.rows)
      return !passes::checkSchedule(*site.rows, schedule, target);
    if (!site.product)
      return !passes::checkSchedule(site.map, schedule, target);
    bool wasPacked = schedule.pack;
    for (; schedule.stages > 0; --schedule.stages)
      for (bool pack : {wasPacked, true}) {
        schedule.pack = pack;
        if (!passes::checkSchedule(*site.product, schedule, target))
          return true;
      }
    return false;
  }

  compiler::Session session;
  ir::Target target;
  size_t firstSite = 0;
  std::mt19937 random; // NOLINT(bugprone-random-generator-seed): repeatable.
};

ScheduleSpace::ScheduleSpace(const compiler::Program &program,
                             const runtime::TargetInfo &target,
                             const runtime::Guard &guard, bool isRanked)
    : impl(std::make_unique<Impl>(program, target, guard, isRanked)) {}

ScheduleSpace::~ScheduleSpace() = default;

void ScheduleSpace::exclude(const std::string &point) {
  impl->given.insert(point);
}

cost::AnyProfile ScheduleSpace::profile(const std::string &point) {
  return impl->profile(point);
}

ScheduleSpace::Points ScheduleSpace::guesses(const std::string &base,
                                             size_t count) {
  return impl->take(base, count, [&](size_t site, const Schedule &) {
    return impl->sites[site].candidates;
  });
}

ScheduleSpace::Points ScheduleSpace::relatives(const std::string &base,
                                               size_t count) {
  return impl->take(base, count, [&](size_t site, const Schedule &now) {
    Schedules sorted = impl->sites[site].candidates;
    std::ranges::sort(
        sorted, {}, [&](const Schedule &each) { return distance(now, each); });
    return sorted;
  });
}

ScheduleSpace::Points ScheduleSpace::neighbours(const std::string &base,
                                                size_t count) {
  return impl->take(base, count, [&](size_t site, const Schedule &now) {
    return impl->sift(site, now, neighboursOf(now));
  });
}

ScheduleSpace::Points ScheduleSpace::blends(const std::string &base,
                                            const std::string &other,
                                            size_t count) {
  Schedules others = impl->parse(other);
  return impl->take(base, count, [&](size_t site, const Schedule &now) {
    Schedules blends = impl->sift(site, now, blendsOf(now, others[site]));
    // Ops do not affect each other, so one's gain carries over whole.
    blends.insert(blends.begin(), others[site]);
    return blends;
  });
}

} // namespace hetero::explore
