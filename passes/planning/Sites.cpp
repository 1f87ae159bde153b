#include "passes/planning/Sites.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/SizeChecks.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/Groups.h"
#include "passes/planning/RowSchedule.h"

#include <unordered_set>

using namespace mlir;

namespace hetero::passes {
namespace {

/// So long that no candidate is too large for it.
constexpr int64_t kLong = int64_t{1} << 24;
/// A kernel that sums so few slices is no faster for being able to sum fewer.
constexpr int64_t kFewSlices = 4;

cost::OpShape shapeOf(ir::GemmOp gemm, const FreeSizeIndex &free) {
  cost::OpShape shape;
  for (auto [axis, role] : llvm::enumerate(gemm.getRolesOfResult())) {
    cost::SizeOrigin extent =
        free.extentOf(gemm.getResult(), static_cast<int64_t>(axis));
    if (role == ir::Role::Batch)
      shape.batch.push_back(extent);
    else
      (role == ir::Role::M ? shape.m : shape.n) = extent;
  }
  SmallVector<ir::Role> roles = gemm.getRolesOfA();
  shape.k = free.extentOf(gemm.getA(),
                          llvm::find(roles, ir::Role::K) - roles.begin());
  if (gemm.getEnds())
    describeGroups(shape, free.extentOf(gemm.getEnds(), 0));
  return shape;
}

cost::OpShape shapeOf(ir::MapOp map, const MapProblem &problem,
                      const FreeSizeIndex &free) {
  cost::OpShape shape;
  for (int64_t axis : llvm::seq(map.getType().getRank())) {
    cost::SizeOrigin extent = free.extentOf(map.getResult(), axis);
    if (axis == problem.axes[0] || axis == problem.axes[1])
      (axis == problem.axes[0] ? shape.m : shape.n) = extent;
    else
      shape.batch.push_back(extent);
  }
  return shape;
}

/// M is the rows, and K their length.
cost::OpShape shapeOf(const RowSpace &space, const RowProblem &problem,
                      const FreeSizeIndex &free) {
  cost::OpShape shape;
  for (int64_t axis : llvm::seq(space.getShape().getType().getRank())) {
    cost::SizeOrigin extent = free.extentOf(space.getShape(), axis);
    if (axis == problem.across || axis == problem.along)
      (axis == problem.across ? shape.m : shape.k) = extent;
    else
      shape.batch.push_back(extent);
  }
  return shape;
}

/// M is the queries, N the values' size, and K the keys.
cost::OpShape shapeOf(ir::AttentionOp op, const FreeSizeIndex &free) {
  cost::OpShape shape;
  for (auto [axis, number] : llvm::enumerate(op.getAxesOfResult())) {
    cost::SizeOrigin extent =
        free.extentOf(op.getResult(0), static_cast<int64_t>(axis));
    if (number < op.getBatchRank())
      shape.batch.push_back(extent);
    else
      (number == op.getBatchRank() ? shape.m : shape.n) = extent;
  }
  shape.k = free.extentOf(op.getInputs()[ir::AttentionOp::K],
                          op.findMatrixAxis(ir::AttentionOp::K, 0));
  return shape;
}

/// The problem at enough sizes to meet all its candidates, the longest K first.
/// A GPU's shallow K steps turn up only at a short K, and a CPU's small
/// register tiles only at few rows or columns.
std::vector<Problem> listProbes(const OpSite &site) {
  using Values = SmallVector<int64_t>;
  auto either = [](const cost::SizeOrigin &extent, const Values &values) {
    return extent.free < 0 ? Values{extent.constant} : values;
  };
  bool isCpu = site.target->isCpu();
  Values sides = isCpu ? Values{kLong, 16, 4, 2, 1} : Values{kLong};
  Values depths = isCpu ? Values{kLong} : Values{kLong, 128, 32};
  std::vector<Problem> probes;
  for (int64_t k : either(site.shape.k, depths))
    for (int64_t m : either(site.shape.m, sides))
      for (int64_t n : either(site.shape.n, sides)) {
        Problem &probe = probes.emplace_back(std::get<Problem>(site.problem));
        probe.batch = 1;
        probe.m = m;
        probe.n = n;
        probe.k = k;
      }
  return probes;
}

void addCandidates(OpSite &site) {
  auto hash = [](const ir::Schedule &s) -> size_t { return hash_value(s); };
  std::unordered_set<ir::Schedule, decltype(hash)> seen;
  std::vector<Problem> probes = listProbes(site);
  for (const Problem &probe : probes)
    for (ir::Schedule schedule : listSchedules(probe, *site.target)) {
      schedule.splitK = schedule.splitK > 1 ? ir::kMaxSlices : 1;
      if (seen.insert(schedule).second)
        site.candidates.emplace_back(
            describeCandidate(probe, schedule, *site.target),
            probe.k == probes.front().k ? cost::kNever
                                        : static_cast<double>(probe.k));
    }
}

/// Coordinate `axis` of a point in the unit cube. Such points fill it evenly,
/// since the roots of primes are independent irrationals.
double spread(size_t point, size_t axis) {
  static constexpr std::array kPrimes{2, 3, 7, 13, 19, 23, 31, 43};
  size_t rounds = axis / kPrimes.size();
  double step = std::sqrt(kPrimes[axis % kPrimes.size()] * (1 + 46 * rounds));
  return std::fmod(0.5 + static_cast<double>(point) * step, 1);
}

/// Base-2 logarithms of the least and the greatest size.
struct LogRange {
  double low, high;
};
struct Population {
  LogRange batch, rows, others;
  LogRange columns = others;
};
/// Products that fill a device, and a few rows that meet a large weight.
constexpr Population kFilling = {{0, 6}, {7.5, 13.5}, {7.5, 13.5}};
constexpr Population kFewRows = {{0, 4}, {0, 8.5}, {10, 15}};
constexpr Population kLarge = {{0, 4}, {8.5, 14}, {8.5, 14}};
constexpr Population kAnything = {{0, 12}, {0, 16}, {2, 16}};
/// A small result of a long K.
constexpr Population kDeep = {{0, 2}, {5, 10}, {11, 17}, {5, 10}};

/// Samples are drawn from these in turn. The best tile for a product that fills
/// a GPU changes with every few rows, so those get the most.
constexpr std::array kGpuPopulations = {
    kFilling, kFewRows, kLarge, kFilling, kFewRows, kDeep, kAnything, kFilling};
constexpr std::array<Population, 10> kCpuPopulations{{
    kFilling,
    kFewRows,
    kLarge,
    kAnything,
    // A CPU has kernels that suit each of the rest.
    {{0, 6}, {0, 0}, {6, 14}},           // One row.
    {{0, 6}, {6, 16}, {2, 14}, {0, 1}},  // One or two columns.
    {{0, 14}, {0, 0}, {2, 22}, {0, 0}},  // Dot products.
    {{0, 4}, {8, 16}, {0, 4}, {1, 12}},  // Tiny inner sizes.
    {{8, 16}, {0, 5}, {1, 6}},           // Batches of small matrices.
    {{0, 2}, {5, 11}, {7, 12}, {6, 11}}, // Products that fill a few cores.
}};

} // namespace

FreeSizeIndex::FreeSizeIndex(func::FuncOp function) {
  ir::FunctionSignature signature = ir::statedSignatureOf(function);
  auto firstUseOf = [&](BlockArgument argument, int64_t axis) -> Axis {
    size_t input = argument.getArgNumber();
    if (input >= signature.inputs.size() ||
        axis >= std::ssize(signature.inputs[input].sizes))
      return {argument, axis};
    ir::FunctionSignature::Size size = signature.inputs[input].sizes[axis];
    bool isKnown = size.input >= 0 && size.input < function.getNumArguments();
    return {isKnown ? function.getArgument(size.input) : Value(), size.axis};
  };

  SmallVector<std::pair<Axis, Axis>> uses;
  for (BlockArgument argument : function.getArguments())
    if (auto type = dyn_cast<RankedTensorType>(argument.getType()))
      for (int64_t axis : llvm::seq(type.getRank()))
        if (type.isDynamicDim(axis))
          uses.push_back({{argument, axis}, firstUseOf(argument, axis)});
  for (auto [use, first] : uses)
    if (use == first) {
      indices[use] = static_cast<int>(firstUses.size());
      firstUses.push_back(use);
    }
  for (auto [use, first] : uses)
    if (int index = indices.lookup_or(first, -1); index >= 0)
      indices[use] = index;
}

SizeSample FreeSizeIndex::expected() const {
  SizeSample sample;
  for (auto [argument, axis] : firstUses)
    sample.push_back(ir::expectedSize(argument, axis));
  return sample;
}

cost::SizeOrigin FreeSizeIndex::extentOf(Value tensor, int64_t axis) const {
  std::optional<ir::SizeSource> source = ir::traceSize(tensor, axis);
  if (source && source->argument)
    if (auto found = indices.find({source->argument, source->axis});
        found != indices.end())
      return {.free = found->second};
  cost::SizeOrigin origin{.constant = ir::expectedSize(tensor, axis)};
  ir::SizeEquation steps;
  if (!source || !source->formula.dependsOnlyOnShapes() ||
      !ir::readTerm(source->formula.term(), steps))
    return origin;
  auto function = tensor.getParentRegion()->getParentOfType<func::FuncOp>();
  for (const auto &[op, size] : steps) {
    int free = size.input < 0
                   ? -1
                   : indices.lookup_or(
                         {function.getArgument(size.input), size.axis}, -1);
    if (size.input >= 0 && free < 0)
      return {.constant = origin.constant};
    origin.formula.push_back({op.str(), {size.constant, free}});
    origin.free = std::max(origin.free, free);
  }
  return origin;
}

SmallVector<Operation *> findUnscheduled(func::FuncOp function) {
  SmallVector<Operation *> ops;
  for (Operation &op : function.getOps()) {
    SmallVector<ir::GemmOp> products = ir::productsOf(&op);
    bool isWhole = products.empty() ? isa<ir::MapOp>(op) || isRowKernel(&op)
                                    : !products.front().getSlices();
    if (auto attention = dyn_cast<ir::AttentionOp>(op))
      isWhole = !attention.getSlices();
    if (isWhole && !op.hasAttr("schedule"))
      ops.push_back(&op);
  }
  return ops;
}

std::pair<ProfiledSchedule, double>
OpSite::bestAt(const SizeSample &sample) const {
  cost::LaunchSizes sizes = shape.at(sample);
  if (const auto *map = std::get_if<MapProblem>(&problem)) {
    ProfiledSchedule best = chooseForMap(*map, sizes, *target);
    return {best, cost::forecast(best.profile, sizes, 1).cycles};
  }
  if (const auto *rows = std::get_if<RowProblem>(&problem)) {
    ProfiledSchedule best = chooseForRows(*rows, sizes, *target);
    return {best, cost::forecast(best.profile, sizes, 1).cycles};
  }
  const ProfiledSchedule *best = &candidates.front().first;
  cost::Forecast least;
  for (const auto &[candidate, longest] : candidates) {
    if (sizes.k > longest)
      continue;
    cost::Forecast time = cost::forecast(
        candidate.profile, sizes, candidate.schedule.splitK, least.cycles);
    if (time.cycles < least.cycles) {
      least = time;
      best = &candidate;
    }
  }
  ProfiledSchedule chosen = *best;
  if (chosen.schedule.splitK > 1)
    chosen.schedule.splitK = std::max(
        kFewSlices, static_cast<int64_t>(llvm::PowerOf2Ceil(least.slices)));
  return {chosen, least.cycles};
}

std::vector<OpSite> findSites(ArrayRef<Operation *> ops,
                              const FreeSizeIndex &free,
                              const ir::Target &target) {
  std::vector<OpSite> sites;
  for (Operation *op : ops) {
    OpSite site{.ops = {op}, .target = &target};
    SmallVector<ir::GemmOp> products = ir::productsOf(op);
    if (!products.empty()) {
      site.problem = Problem::of(op);
      site.shape = shapeOf(products.front(), free);
    } else if (auto attention = dyn_cast<ir::AttentionOp>(op)) {
      site.problem = AttentionProblem::of(attention);
      site.shape = shapeOf(attention, free);
    } else if (isRowKernel(op)) {
      RowSpace space = RowSpace::ofKernel(op);
      RowProblem problem = RowProblem::of(space);
      site.problem = problem;
      site.shape = shapeOf(space, problem, free);
    } else {
      MapProblem problem = MapProblem::of(cast<ir::MapOp>(op));
      site.problem = problem;
      site.shape = shapeOf(cast<ir::MapOp>(op), problem, free);
    }
    auto alike = llvm::find_if(sites, [&](const OpSite &other) {
      return other.shape == site.shape && other.problem == site.problem;
    });
    if (alike != sites.end()) {
      alike->ops.push_back(op);
      continue;
    }
    if (!products.empty())
      addCandidates(site);
    if (const auto *attention = std::get_if<AttentionProblem>(&site.problem))
      for (const ProfiledSchedule &each : listCandidates(*attention, target))
        site.candidates.emplace_back(each, cost::kNever);
    sites.push_back(std::move(site));
  }
  return sites;
}

std::vector<SizeSample> drawSamples(ArrayRef<OpSite> sites, size_t freeSizes) {
  std::vector<LogRange Population::*> roles(freeSizes, &Population::others);
  for (const OpSite &site : llvm::reverse(sites)) {
    for (const cost::SizeOrigin &factor : site.shape.batch)
      if (factor.free >= 0)
        roles[factor.free] = &Population::batch;
    if (int n = site.shape.n.free; n >= 0 && roles[n] == &Population::others)
      roles[n] = &Population::columns;
    // Of batch x tokens, only the last is sampled as a number of rows.
    for (const cost::SizeStep &step : site.shape.m.formula)
      if (step.size.input >= 0)
        roles[step.size.input] = &Population::batch;
    if (site.shape.m.free >= 0)
      roles[site.shape.m.free] = &Population::rows;
  }

  bool isCpu = !sites.empty() && sites.front().target->isCpu();
  ArrayRef<Population> populations =
      isCpu ? ArrayRef(kCpuPopulations) : ArrayRef(kGpuPopulations);
  size_t each = freeSizes == 1 ? 16 : isCpu ? 48 : 64;
  std::vector<SizeSample> samples(freeSizes == 0 ? 1
                                                 : each * populations.size());
  for (auto [index, sample] : llvm::enumerate(samples)) {
    const Population &population = populations[index % populations.size()];
    size_t round = index / populations.size();
    // A GPU's populations repeat, and must not get the same points.
    size_t point = isCpu ? round : index;
    for (auto [axis, role] : llvm::enumerate(roles)) {
      auto [low, high] = population.*role;
      double size = std::exp2(std::lerp(low, high, spread(point, axis)));
      // Networks like round sizes, so every other sample keeps only three bits.
      // The others keep rows aligned.
      double coarse = std::exp2(std::floor(std::log2(size)) - 2);
      double unit = round % 2 ? coarse : std::min(coarse, 8.0);
      sample.push_back(std::llround(std::round(size / unit) * unit));
    }
  }
  return samples;
}

} // namespace hetero::passes
