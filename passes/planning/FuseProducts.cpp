// The front end has left each map in an epilogue or in a kernel of its own:
//
//   %xs = map (%x, %s) { mulf }
//   %g = gemm %xs, %wg epilogue () { silu }
//   %y = gemm %xs, %wu epilogue (%g) { mulf }
//
// All three can be one kernel, which reads x once and writes only %y. Each GEMM
// in turn gathers later ones that share its A or its B, and then the maps that
// make their operands. Where Q is used before K is computed, K first moves up.
// The ops then move down to the last of them, and are fused if
//
//  1. they have the form that `hetero.fused` takes (Fused.h);
//  2. the operands that are not shared have equal sizes, types and layouts, and
//     so have the results that are stored;
//  3. no op outside them uses a result before the last of them;
//  4. no argument that one of them reads may be overwritten, by a result that
//     the signature lets share its memory, before the fused kernel ends;
//  5. their code is short enough to be unrolled together; and
//  6. the cost model expects the kernel to be as fast as the separate ones.
//
// An operand's map runs again for each tile that needs it, and rules out TMA
// and cp.async. That is a loss for a large product. So on the devices that have
// those, the schedule has the last word: `pack` moves the map out again.
// A convolution's windows are fused whatever the model says, and stay inside.

#include "passes/planning/FuseProducts.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "dialects/hetero/StridedView.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/Convolution.h"
#include "passes/planning/CostModel.h"
#include "passes/planning/CpuSchedule.h"
#include "passes/planning/Groups.h"
#include "passes/planning/Sites.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;
using Ops = SmallVector<Operation *>;

/// Q, K and V. More would leave each too few registers for a wide tile.
constexpr size_t kMaxProducts = 3;
/// A thousand layers may share one weight, and each try walks their chain.
constexpr size_t kMaxSiblingsTried = 4;
/// An operand's code is unrolled for all that a thread copies in a K step.
constexpr int64_t kMaxOperandCodeSize = 256;
/// The models leave out what an epilogue reads, and on a CPU the launches.
constexpr double kUncountedSaving = 1.03;

/// The cycles at two sets of sizes, which stand in for the dynamic ones: a few
/// rows that meet a large weight, and a product that fills the device.
struct Times {
  static constexpr std::array<int64_t, 2> kRows = {16, 4096};
  static constexpr int64_t kOtherSizes = 4096, kBatch = 4;

  Times &operator+=(const Times &other) {
    for (auto [own, added] : llvm::zip(cycles, other.cycles))
      own += added;
    return *this;
  }
  /// The geometric mean, for which a tenth lost at either size counts the same.
  double mean() const { return std::sqrt(cycles[0] * cycles[1]); }

  std::array<double, 2> cycles = {};
};

/// The size that `tensor` has for `role` in one of the probes of `Times`.
int64_t probeSize(Value tensor, ArrayRef<Role> roles, Role role, size_t probe) {
  const Role *found = llvm::find(roles, role);
  if (found == roles.end())
    return 1;
  int64_t size =
      cast<ShapedType>(tensor.getType()).getDimSize(found - roles.begin());
  if (ShapedType::isStatic(size))
    return size;
  return role == Role::M       ? Times::kRows[probe]
         : role == Role::Batch ? Times::kBatch
                               : Times::kOtherSizes;
}

void sortInBlock(Ops &ops) {
  llvm::sort(ops,
             [](Operation *x, Operation *y) { return x->isBeforeInBlock(y); });
}

bool isFree(Operation *op) {
  return !op->hasAttr("schedule") && op->getDiscardableAttrs().empty() &&
         ir::isKernelOp(op);
}

/// The maps that make operands of `gemms`, and that nothing else reads.
Ops findOperandMaps(ArrayRef<Operation *> gemms) {
  SetVector<Operation *> maps;
  for (Operation *gemm : gemms)
    for (Value operand : gemm->getOperands().take_front(2)) {
      auto map = operand.getDefiningOp<ir::MapOp>();
      auto isOperand = [&](OpOperand &use) {
        return use.getOperandNumber() < 2 &&
               llvm::is_contained(gemms, use.getOwner());
      };
      if (map && isFree(map) && llvm::all_of(map->getUses(), isOperand) &&
          ir::expandedSize(map.getBody()) <= kMaxOperandCodeSize)
        maps.insert(map);
    }
  return {maps.begin(), maps.end()};
}

class Fuser {
public:
  Fuser(func::FuncOp function, const ir::Target &target);
  void run();

private:
  /// Ops to fuse, and the time for them and for the maps that stay outside.
  struct Choice {
    Ops ops;
    Times times;
  };

  bool haveEqualSizes(ir::GemmOp gemm, ir::GemmOp other) const;
  bool canMoveDown(ArrayRef<Operation *> ops) const;
  bool moveUp(Operation *gemm, Operation *place);
  Ops findSiblings(ir::GemmOp first);
  double bestCycles(const Problem &problem);
  std::optional<Times> timeKernel(Operation *op);
  std::optional<Times> timeFused(ArrayRef<Operation *> ops);
  Times timeMap(Operation *map) const;
  std::optional<Choice> chooseMaps(ArrayRef<Operation *> gemms);
  Times timeApart(ArrayRef<Operation *> gemms);
  Ops choose(ir::GemmOp first);
  void addWindows(Ops &ops);

  func::FuncOp function;
  const ir::Target &target;
  FreeSizeIndex free;
  /// For each argument, the numbers of the results that may overwrite it.
  DenseMap<Value, SmallVector<size_t>> overwriters;
  /// The ops that have moved up on trial, and those that followed them.
  SmallVector<std::pair<Operation *, Operation *>> lifted;
  /// Ranking takes milliseconds, and the layers of a network repeat.
  std::vector<std::pair<Problem, double>> known;
};

Fuser::Fuser(func::FuncOp function, const ir::Target &target)
    : function(function), target(target), free(function) {
  if (!function->hasAttr(ir::kSignatureAttrName))
    return;
  ir::FunctionSignature signature = ir::statedSignatureOf(function);
  if (signature.inputs.size() != function.getNumArguments() ||
      signature.outputs.size() != function.getNumResults())
    return;
  for (auto [result, output] : llvm::enumerate(signature.outputs)) {
    llvm::erase_if(output.inPlaceInputs, [&, &output = output](int64_t input) {
      return input < 0 || (input != output.updatedInput &&
                           ir::feedsOperand(function.getArgument(input)));
    });
    for (int64_t input : output.inPlaceInputs)
      overwriters[function.getArgument(input)].push_back(result);
  }
  function->setAttr(ir::kSignatureAttrName,
                    signature.toAttribute(function.getContext()));
}

/// The sizes of rule 2. K is that of the shared operand.
bool Fuser::haveEqualSizes(ir::GemmOp gemm, ir::GemmOp other) const {
  RankedTensorType type = gemm.getType();
  if (type.getShape() != other.getType().getShape())
    return false;
  auto readsAtSamePosition = [&](OpOperand &use) {
    return use.getOwner() == other && ir::isReadInPlace(use);
  };
  if (llvm::any_of(gemm->getUses(), readsAtSamePosition))
    return true;
  return llvm::all_of(llvm::seq(type.getRank()), [&](int64_t axis) {
    if (!type.isDynamicDim(axis) ||
        ir::findFirstAxis(gemm, axis) == ir::findFirstAxis(other, axis))
      return true;
    cost::SizeOrigin size = free.extentOf(gemm, axis);
    return size.free >= 0 && size == free.extentOf(other, axis);
  });
}

/// Rules 1, 3, 4 and 5, for `ops` in their order.
bool Fuser::canMoveDown(ArrayRef<Operation *> ops) const {
  Operation *last = ops.back();
  Operation *terminator = last->getBlock()->getTerminator();
  int64_t size = 0, inputs = 0;
  for (Operation *op : ops) {
    size += ir::expandedSize(op->getRegion(0));
    inputs += op->getNumOperands();
    for (Operation *user : op->getUsers())
      if (!llvm::is_contained(ops, user) &&
          last->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(last))
        return false;
    for (Value operand : op->getOperands())
      for (size_t result : overwriters.lookup(ir::stripViews(operand)))
        if (Operation *writer =
                ir::stripViews(terminator->getOperand(result)).getDefiningOp();
            writer && op->isBeforeInBlock(writer) &&
            !last->isBeforeInBlock(writer))
          return false;
  }
  return size <= ir::kMaxCodeSize && inputs <= ir::kMaxCodeInputs &&
         !ir::objectToProducts(ops);
}

/// Moves `gemm` up to just after `place`, with the views and scalars that it
/// needs, if nothing else that it needs lies between them.
bool Fuser::moveUp(Operation *gemm, Operation *place) {
  auto isBetween = [&](Operation *op) {
    return op && place->isBeforeInBlock(op) && op->isBeforeInBlock(gemm);
  };
  Block *block = gemm->getBlock();
  for (const auto &[argument, results] : overwriters)
    for (size_t result : results)
      if (ir::stripViews(block->getTerminator()->getOperand(result)) ==
          gemm->getResult(0))
        for (OpOperand *use : ir::usesThroughViews(argument))
          if (isBetween(block->findAncestorOpInBlock(*use->getOwner())))
            return false;
  SetVector<Operation *> needed;
  needed.insert(gemm);
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands())
      if (Operation *source = operand.getDefiningOp(); isBetween(source)) {
        if (source->getNumRegions() != 0)
          return false;
        needed.insert(source);
      }
  Ops ops = needed.takeVector();
  sortInBlock(ops);
  for (Operation *op : llvm::reverse(ops)) {
    lifted.emplace_back(op, op->getNextNode());
    op->moveAfter(place);
  }
  return true;
}

/// `first`, and the next GEMMs that can join it.
Ops Fuser::findSiblings(ir::GemmOp first) {
  Ops later;
  for (Value operand : {first.getA(), first.getB()})
    for (Operation *user : operand.getUsers())
      if (isa<ir::GemmOp>(user) && user->getBlock() == first->getBlock() &&
          first->isBeforeInBlock(user) && isFree(user))
        later.push_back(user);
  sortInBlock(later);
  later.erase(llvm::unique(later), later.end());
  later.truncate(std::min(later.size(), kMaxSiblingsTried));
  Ops gemms = {first};
  for (Operation *next : later) {
    auto isAsLarge = [&](Operation *gemm) {
      return haveEqualSizes(cast<ir::GemmOp>(gemm), cast<ir::GemmOp>(next));
    };
    if (gemms.size() == kMaxProducts || llvm::none_of(gemms, isAsLarge))
      continue;
    Operation *previous = gemms.back();
    gemms.push_back(next);
    if (!canMoveDown(gemms) && !(moveUp(next, previous) && canMoveDown(gemms)))
      gemms.pop_back();
  }
  // A gate is better left to the product that it gates.
  if (gemms.size() > 1 && llvm::any_of(gemms.back()->getUsers(), [&](auto *op) {
        return llvm::is_contained(later, op);
      }))
    gemms.pop_back();
  return gemms;
}

double Fuser::bestCycles(const Problem &problem) {
  for (const auto &[other, cycles] : known)
    if (other == problem)
      return cycles;
  double best = cost::kNever;
  for (const ir::Schedule &schedule : listSchedules(problem, target))
    best = std::min(
        best,
        cost::forecast(describeCandidate(problem, schedule, target).profile,
                       sizesOf(problem),
                       schedule.splitK > 1 ? ir::kMaxSlices : 1, best)
            .cycles);
  return known.emplace_back(problem, best).second;
}

/// Nothing if the kernel breaks rule 2.
std::optional<Times> Fuser::timeKernel(Operation *op) {
  if (!Problem::describesAllOf(op))
    return std::nullopt;
  ir::GemmOp gemm = ir::productsOf(op).front();
  SmallVector<Role> roles = gemm.getRolesOfResult();
  Problem problem = Problem::of(op);
  // A launch that gets no workspace keeps the kernels, and changes schedules.
  problem.mayUseWorkspace = true;
  Times times;
  for (auto [probe, cycles] : llvm::enumerate(times.cycles)) {
    problem.batch = probeSize(gemm, roles, Role::Batch, probe);
    problem.m = probeSize(gemm, roles, Role::M, probe);
    problem.n = probeSize(gemm, roles, Role::N, probe);
    problem.k = probeSize(gemm.getA(), gemm.getRolesOfA(), Role::K, probe);
    if (gemm.getEnds())
      describeGroups(
          problem, probeSize(gemm.getEnds(), Role::Batch, Role::Batch, probe));
    cycles = bestCycles(problem);
  }
  return times;
}

/// Fuses `ops` on trial, and puts them back. Nothing if a rule forbids it.
std::optional<Times> Fuser::timeFused(ArrayRef<Operation *> ops) {
  if (ops.size() == 1)
    return timeKernel(ops.front());
  if (!canMoveDown(ops))
    return std::nullopt;
  Ops followers =
      llvm::map_to_vector(ops, [](Operation *op) { return op->getNextNode(); });
  ir::FusedOp fused = ir::fuseOps(ops);
  std::optional<Times> times = timeKernel(fused);
  ir::dissolve(fused);
  for (auto [op, follower] : llvm::reverse(llvm::zip(ops, followers)))
    op->moveBefore(follower);
  return times;
}

/// For a map that makes an operand, as a kernel of its own.
Times Fuser::timeMap(Operation *map) const {
  OpOperand &use = *map->use_begin();
  SmallVector<Role> roles = ProductOperand::of(cast<ir::GemmOp>(use.getOwner()),
                                               use.getOperandNumber())
                                .roles;
  Times times;
  for (auto [probe, cycles] : llvm::enumerate(times.cycles)) {
    auto sizeOf = [&, probe = probe](Role role) {
      return static_cast<double>(probeSize(use.get(), roles, role, probe));
    };
    cost::LaunchSizes sizes{.batch = sizeOf(Role::Batch),
                            .m = sizeOf(Role::M) * sizeOf(Role::N),
                            .n = sizeOf(Role::K)};
    ProfiledSchedule chosen =
        chooseForMap(MapProblem::of(cast<ir::MapOp>(map)), sizes, target);
    cycles = cost::forecast(chosen.profile, sizes, 1).cycles;
    // A map's model counts only its traffic, which on a GPU hides the rest.
    if (target.isCpu())
      cycles += sizes.batch * sizes.m * sizes.n *
                cpuCyclesToCompute(OperandCode::of(cast<ir::MapOp>(map)),
                                   chosen.schedule.vector) /
                static_cast<double>(target.multiprocessors);
  }
  return times;
}

/// One kernel for `gemms`, with the maps of their operands or without.
std::optional<Fuser::Choice> Fuser::chooseMaps(ArrayRef<Operation *> gemms) {
  Ops maps = findOperandMaps(gemms);
  std::optional<Choice> best;
  if (std::optional<Times> times = timeFused(gemms)) {
    for (Operation *map : maps)
      *times += timeMap(map);
    best = {Ops(gemms), *times};
  }
  if (maps.empty())
    return best;
  Ops all = maps;
  llvm::append_range(all, gemms);
  sortInBlock(all);
  if (std::optional<Times> times = timeFused(all);
      times &&
      (!best || times->mean() <= kUncountedSaving * best->times.mean()))
    best = {all, *times};
  return best;
}

/// For a kernel each. A map that several of them read stays outside.
Times Fuser::timeApart(ArrayRef<Operation *> gemms) {
  Times times;
  for (Operation *gemm : gemms)
    times += chooseMaps(gemm).value_or(Choice()).times;
  for (Operation *map : findOperandMaps(gemms))
    if (!llvm::all_equal(map->getUsers()))
      times += timeMap(map);
  return times;
}

/// The ops that share a kernel with `first`, in order.
Ops Fuser::choose(ir::GemmOp first) {
  Ops gemms = findSiblings(first);
  for (; gemms.size() > 1; gemms.pop_back())
    if (std::optional<Choice> together = chooseMaps(gemms);
        together &&
        together->times.mean() <= kUncountedSaving * timeApart(gemms).mean())
      return together->ops;
  if (findOperandMaps(gemms).empty())
    return gemms;
  return chooseMaps(gemms).value_or(Choice{gemms}).ops;
}

/// Adds the maps that gather windows for the GEMMs among `ops`. One that other
/// ops read too is copied.
void Fuser::addWindows(Ops &ops) {
  auto isOwn = [&](OpOperand &use) {
    return use.getOperandNumber() < 2 && isa<ir::GemmOp>(use.getOwner()) &&
           llvm::is_contained(ops, use.getOwner());
  };
  for (Operation *gemm : llvm::filter_to_vector(ops, llvm::IsaPred<ir::GemmOp>))
    for (unsigned side : {0, 1}) {
      auto map = gemm->getOperand(side).getDefiningOp<ir::MapOp>();
      if (!map || !isFree(map) || llvm::is_contained(ops, map) ||
          !makesWindows(map) ||
          ir::expandedSize(map.getBody()) > kMaxOperandCodeSize)
        continue;
      Operation *copy = OpBuilder(map).clone(*map);
      map.getResult().replaceUsesWithIf(copy->getResult(0), isOwn);
      Ops all = ops;
      all.push_back(copy);
      sortInBlock(all);
      if (timeFused(all))
        ops = all;
      else
        copy->replaceAllUsesWith(map);
      for (Operation *either : {copy, map.getOperation()})
        if (either->use_empty()) {
          for (Operation *&follower : llvm::make_second_range(lifted))
            follower = follower == either ? either->getNextNode() : follower;
          either->erase();
        }
    }
}

void Fuser::run() {
  for (ir::GemmOp gemm : llvm::to_vector(function.getOps<ir::GemmOp>())) {
    if (!isFree(gemm) || gemm.getPlanes() || gemm.getSlices() ||
        gemm->use_empty())
      continue;
    Ops ops = choose(gemm);
    addWindows(ops);
    // If nothing is fused the order stays, since lists of schedules follow it.
    if (ops.size() > 1)
      ir::fuseOps(ops);
    else
      for (auto [op, follower] : llvm::reverse(lifted))
        op->moveBefore(follower);
    lifted.clear();
  }
}

} // namespace

void fuseProducts(func::FuncOp function, const ir::Target &target) {
  if (function.getBody().hasOneBlock())
    Fuser(function, target).run();
}

} // namespace hetero::passes
