// The stated fields are laid over each of the heuristic's schedules, the best
// first. A new tile needs workers that divide it, and new workers need a tile,
// so those two are fitted to each other.

#include "passes/planning/CompleteSchedule.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/ScheduleFields.h"
#include "passes/planning/AttentionSchedule.h"
#include "passes/planning/RowSchedule.h"

#include <cmath>
#include <map>

using namespace mlir;

namespace hetero::passes {
namespace {

/// The ways to give `model` the stated fields, by how far a worker's part of
/// the tile then is from its shape in `model`.
std::multimap<double, ir::Schedule> listVariants(const ir::Schedule &model,
                                                 const ir::Schedule &stated,
                                                 ArrayRef<StringRef> names) {
  ir::Schedule base = ir::withFields(model, stated, names);
  bool hasTile = llvm::is_contained(names, "tile");
  bool hasWorkers = llvm::is_contained(names, "workers");
  // For M and N: a tile and its workers.
  std::array<SmallVector<std::pair<int64_t, int64_t>>, 2> choices;
  for (int axis : {0, 1}) {
    int64_t tile = base.tile[axis], workers = base.workers[axis];
    if (hasTile == hasWorkers)
      choices[axis] = {{tile, workers}};
    if (hasTile && !hasWorkers)
      for (int64_t count = 1; count <= std::min<int64_t>(tile, 1024); ++count)
        if (tile % count == 0)
          choices[axis].emplace_back(tile, count);
    if (hasWorkers && !hasTile)
      for (int64_t part = model.tile[axis] / model.workers[axis]; part > 0;
           part /= 2)
        if (part * workers <= ir::kMaxTile)
          choices[axis].emplace_back(part * workers, workers);
  }
  std::multimap<double, ir::Schedule> variants;
  for (auto rows : choices[0])
    for (auto columns : choices[1]) {
      std::tie(base.tile[0], base.workers[0]) = rows;
      std::tie(base.tile[1], base.workers[1]) = columns;
      double distance = 0;
      for (int axis : {0, 1})
        distance += std::abs(std::log2(
            static_cast<double>(base.tile[axis] * model.workers[axis]) /
            static_cast<double>(model.tile[axis] * base.workers[axis])));
      variants.emplace(distance, base);
    }
  return variants;
}

template <typename AnyProblem>
std::optional<ir::Schedule>
complete(const AnyProblem &problem, std::vector<ir::Schedule> models,
         const ir::Schedule &stated, ArrayRef<StringRef> names,
         const ir::Target &target) {
  if (!checkSchedule(problem, stated, target))
    return std::nullopt;
  // The last resorts have plain instructions, and what other fields may need.
  models.insert(
      models.end(),
      {{},
       {.promote = true},
       {.tile = {4, 4, 4}, .workers = {1, 1}, .promote = true},
       {.tile = {16, 16, 16}, .pack = true, .promote = true, .stages = 2}});
  for (const ir::Schedule &model : models)
    for (const auto &[distance, variant] : listVariants(model, stated, names))
      if (!checkSchedule(problem, variant, target))
        return variant;
  return std::nullopt;
}

} // namespace

void completeSchedule(Operation *op, const ir::Target &target) {
  auto list = dyn_cast_if_present<ArrayAttr>(
      op->removeDiscardableAttr(ir::kStatedFieldsAttrName));
  auto stated = op->getAttrOfType<ir::ScheduleAttr>("schedule");
  if (!list || !stated)
    return;
  SmallVector<StringRef> names;
  for (Attribute name : list)
    if (auto text = dyn_cast<StringAttr>(name))
      names.push_back(text);

  std::optional<ir::Schedule> legal;
  if (!ir::productsOf(op).empty()) {
    Problem problem = Problem::of(op);
    legal = complete(problem, rankSchedules(problem, target), stated.getValue(),
                     names, target);
  } else if (auto attention = dyn_cast<ir::AttentionOp>(op)) {
    AttentionProblem problem = AttentionProblem::of(attention);
    legal = complete(problem, rankSchedules(problem, target), stated.getValue(),
                     names, target);
  } else if (isRowKernel(op)) {
    RowProblem problem = RowProblem::of(RowSpace::ofKernel(op));
    legal = complete(problem, {chooseRowSchedule(problem, target)},
                     stated.getValue(), names, target);
  } else if (auto map = dyn_cast<ir::MapOp>(op)) {
    scheduleMap(map, target);
    legal = complete(MapProblem::of(map), {map.getScheduleAttr().getValue()},
                     stated.getValue(), names, target);
  }
  op->setAttr("schedule",
              legal ? ir::ScheduleAttr::get(op->getContext(), *legal) : stated);
}

} // namespace hetero::passes
