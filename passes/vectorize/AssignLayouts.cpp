// Decides which tiles are held in registers, and in which layouts. In a step of
// attention, with `acc` and `a` for tiles that are held in those layouts,
//
//   %s = tile.mma %q, %k, %zero         %z = convert_layout %zero : acc
//   %p = tile.map (%s) { exp }          %s = tile.mma %q, %k, %z : acc
//   %o = tile.mma %p, %v, %old    =>    %p = tile.map (%s) { exp }
//                                       %h = convert_layout %p : acc
//                                       %a = convert_layout %h : a
//                                       %o = tile.mma %a, %v, %old : acc
//
// Nothing is inferred, and no cost is weighed. The rules go from the
// instruction outwards, in one walk:
//
// 1. The instruction gives the kernel one accumulator layout. Accumulators, the
//    tiles that loops carry or branches give, and the results of `tile.reduce`
//    and `tile.keep` are held in it, whatever their shapes.
// 2. Loads, maps and constants have no layout. They are computed in that of
//    their consumer (Evaluator.h).
// 3. A map that reads a held tile is computed in the accumulator layout. If it
//    has several users it is held too, so that it is computed once.
// 4. An operand that is not in shared memory is held in the instruction's
//    layout for that operand. FMAs need that only of an operand that reads a
//    held tile, since they can compute any other as they go.
// 5. Where a tile lacks the layout that these rules ask for, a
//    `tile.convert_layout` gives it.
//
// The obvious alternative is a layout for every tile. A bias or a decoded
// weight would then be loaded in one layout and moved to another, and a second
// pass would have to remove those moves again.

#include "passes/vectorize/InstructionLowering.h"

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/ScheduleRules.h"
#include "passes/tiling/Kernels.h"
#include "passes/vectorize/CheckOps.h"
#include "passes/vectorize/Passes.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "passes/vectorize/Passes.h.inc"

namespace {

using tile::LayoutAttr;
using tile::LayoutRole;

class LayoutAssigner {
public:
  LayoutAssigner(const ir::Schedule &schedule, const ir::Target &target,
                 LayoutAttr accumulator)
      : schedule(schedule), target(target), accumulator(accumulator) {}

  LogicalResult assign(Block &block);

private:
  LogicalResult assign(scf::ForOp loop);
  LogicalResult assign(scf::IfOp branch);
  LogicalResult assign(tile::MmaOp mma);
  LogicalResult assign(tile::MmaWaitOp wait);
  LogicalResult assign(tile::MapOp map);
  LogicalResult assign(tile::KeepOp keep);
  LogicalResult assign(tile::ReduceOp reduce);
  LogicalResult assignOther(Operation *op);

  void require(OpOperand &use, LayoutAttr layout);
  void prepareToCompute(OpOperand &use);
  void prepareToConvert(tile::ConvertLayoutOp convert);
  LogicalResult checkProduct(tile::MmaOp mma) const;

  const ir::Schedule &schedule;
  const ir::Target &target;
  LayoutAttr accumulator;
};

tile::ConvertLayoutOp convertTo(OpBuilder &builder, Location loc, Value tile,
                                LayoutAttr layout) {
  auto type = tile::RegistersType::get(builder.getContext(),
                                       tile::tileTypeOf(tile), layout);
  return tile::ConvertLayoutOp::create(builder, loc, type, tile);
}

/// Rule 5.
void LayoutAssigner::require(OpOperand &use, LayoutAttr layout) {
  if (tile::layoutOf(use.get()) == layout)
    return;
  OpBuilder builder(use.getOwner());
  auto convert =
      convertTo(builder, use.getOwner()->getLoc(), use.get(), layout);
  use.set(convert);
  prepareToConvert(convert);
}

/// For a tile whose elements are about to be computed or read, by rule 3.
void LayoutAssigner::prepareToCompute(OpOperand &use) {
  if (tile::layoutOf(use.get()))
    require(use, accumulator);
}

/// Rule 3, for the source of a conversion.
void LayoutAssigner::prepareToConvert(tile::ConvertLayoutOp convert) {
  Value source = convert.getValue();
  if (convert.getType().getLayout() != accumulator && !tile::layoutOf(source) &&
      tile::readsRegisters(source))
    require(convert.getValueMutable(), accumulator);
}

LogicalResult LayoutAssigner::assign(tile::MapOp map) {
  for (OpOperand &input : map.getInputsMutable())
    prepareToCompute(input);
  if (map->hasOneUse() || map->use_empty() || !tile::readsRegisters(map))
    return success();
  OpBuilder builder(map.getContext());
  builder.setInsertionPointAfter(map);
  auto held = convertTo(builder, map.getLoc(), map, accumulator);
  map.getResult().replaceAllUsesExcept(held, held);
  return success();
}

LogicalResult LayoutAssigner::assign(scf::ForOp loop) {
  for (OpOperand &first : loop.getInitArgsMutable()) {
    if (!tile::isTile(first.get().getType()))
      continue;
    if (!tile::layoutOf(loop.getTiedLoopResult(&first)))
      require(first, accumulator);
    loop.getTiedLoopRegionIterArg(&first).setType(first.get().getType());
    loop.getTiedLoopResult(&first).setType(first.get().getType());
  }
  if (failed(assign(*loop.getBody())))
    return failure();
  for (auto [next, result] : llvm::zip(
           loop.getBody()->getTerminator()->getOpOperands(), loop.getResults()))
    if (LayoutAttr layout = tile::layoutOf(result))
      require(next, layout);
  return success();
}

LogicalResult LayoutAssigner::assign(scf::IfOp branch) {
  for (Region &region : branch->getRegions())
    for (Block &block : region) {
      if (failed(assign(block)))
        return failure();
      for (auto [given, result] : llvm::zip(
               block.getTerminator()->getOpOperands(), branch.getResults()))
        if (tile::isTile(result.getType())) {
          require(given, accumulator);
          result.setType(given.get().getType());
        }
    }
  return success();
}

/// The schedule's rules have seen only products of the schedule's tile.
LogicalResult LayoutAssigner::checkProduct(tile::MmaOp mma) const {
  const ir::MatrixInstruction &instruction = schedule.mma();
  VectorType a = tile::tileTypeOf(mma.getA()), b = tile::tileTypeOf(mma.getB());
  ir::ProductTypes types = {a.getElementType(), b.getElementType(),
                            mma.getType().getElementType(),
                            /*allowsTf32=*/true};
  int64_t columns = b.getDimSize(1) / schedule.workers[1];
  auto unit = instruction.shape(types.a, columns, target);
  if (!unit ||
      (mma.getUnsignedA() != mma.getUnsignedB() && !instruction.mixesSigns) ||
      instruction.operandType(types.a, types) != types.a ||
      instruction.operandType(types.b, types) != types.b)
    return mma.emitOpError("adds the product of ")
           << types.a << " and " << types.b << " to " << types.accumulator
           << ", which " << instruction.keyword << " cannot do on "
           << target.name();
  int64_t m = (*unit)[0] * schedule.workers[0],
          n = (*unit)[1] * schedule.workers[1];
  if (a.getDimSize(0) % m || b.getDimSize(1) % n ||
      a.getDimSize(1) % (*unit)[2])
    return mma.emitOpError("multiplies ")
           << a.getDimSize(0) << "x" << b.getDimSize(1) << "x"
           << a.getDimSize(1) << "; the schedule's workers need a multiple of "
           << m << "x" << n << "x" << (*unit)[2];
  if (instruction.maxColumns && columns > instruction.maxColumns)
    return mma.emitOpError("gives each worker ")
           << columns << " columns; " << instruction.keyword << " has at most "
           << instruction.maxColumns;
  return success();
}

LogicalResult LayoutAssigner::assign(tile::MmaOp mma) {
  const ir::MatrixInstruction &instruction = schedule.mma();
  for (LayoutRole role : {LayoutRole::A, LayoutRole::B}) {
    OpOperand &operand = mma->getOpOperand(llvm::to_underlying(role));
    if (!tile::isTile(operand.get().getType()) ||
        (!instruction.usesTensorCores && !tile::readsRegisters(operand.get())))
      continue;
    if (!instruction.takesRegisters[llvm::to_underlying(role)])
      return emitError(mma.getLoc())
             << instruction.keyword << " reads its "
             << (role == LayoutRole::A ? "A" : "B")
             << " from shared memory; run hetero-promote before "
                "hetero-vectorize";
    // This stays in the loop even if the operand is from outside it. ptxas 13.0
    // can reuse the registers of a wgmma's A that a later step still needs.
    require(operand, accumulator.withRole(role));
  }
  for (OpOperand &scale : mma.getScaleMutable())
    prepareToCompute(scale);
  require(mma.getAccMutable(), accumulator);
  mma->getResult(0).setType(mma.getAcc().getType());
  return checkProduct(mma);
}

LogicalResult LayoutAssigner::assign(tile::MmaWaitOp wait) {
  require(wait.getAccMutable(), accumulator);
  wait->getResult(0).setType(wait.getAcc().getType());
  return success();
}

LogicalResult LayoutAssigner::assign(tile::KeepOp keep) {
  require(keep.getValueMutable(), accumulator);
  keep->getResult(0).replaceAllUsesWith(keep->getOperand(0));
  keep.erase();
  return success();
}

LogicalResult LayoutAssigner::assign(tile::ReduceOp reduce) {
  int64_t axis = reduce.getAxisAttr().getInt();
  bool isShared =
      tile::tileTypeOf(reduce.getInputs().front()).getDimSize(axis) > 1 &&
      schedule.workers[axis] * schedule.mma().threadsPerWorker > 1;
  if (isShared && reduce.getIdentities().empty())
    return reduce.emitOpError("has no identity, and so goes in order, but "
                              "several threads share its axis");
  for (OpOperand &input : reduce.getInputsMutable())
    prepareToCompute(input);
  for (auto [init, result] :
       llvm::zip_equal(reduce.getInitsMutable(), reduce.getResults())) {
    require(init, accumulator);
    result.setType(init.get().getType());
  }
  return success();
}

LogicalResult LayoutAssigner::assignOther(Operation *op) {
  if (isa<tile::StoreOp, tile::LocalStoreOp>(op))
    prepareToCompute(op->getOpOperand(0));
  else if (auto convert = dyn_cast<tile::ConvertLayoutOp>(op))
    prepareToConvert(convert);
  else if (llvm::any_of(op->getOperandTypes(), tile::isTile) &&
           !isa<tile::UnpackOp>(op) &&
           !(isa<scf::YieldOp>(op) &&
             isa<scf::ForOp, scf::IfOp>(op->getParentOp())))
    return op->emitOpError("takes a tile that cannot be shared among threads; "
                           "elementwise work belongs in a tile.map");
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(assign(block)))
        return failure();
  return success();
}

LogicalResult LayoutAssigner::assign(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
    if (failed(llvm::TypeSwitch<Operation *, LogicalResult>(op)
                   .Case<scf::ForOp, scf::IfOp, tile::MmaOp, tile::MmaWaitOp,
                         tile::MapOp, tile::KeepOp, tile::ReduceOp>(
                       [&](auto typed) { return assign(typed); })
                   .Default([&](Operation *) { return assignOther(op); })))
      return failure();
  return success();
}

/// Whether the workers can share a tile of `shape` in `layout`. Every worker
/// has all of an operand's K, and all of an axis of size 1.
LogicalResult checkShape(Operation *op, VectorType tile, LayoutAttr layout,
                         const RegisterLowering &instruction) {
  const ir::Schedule &schedule =
      op->getParentOfType<tile::KernelOp>().getSchedule().getValue();
  if (layout.getInstruction() != schedule.instruction)
    return op->emitOpError("has the layout ")
           << layout << ", but the schedule's instruction is "
           << schedule.mma().keyword;
  std::array<int64_t, 2> unit =
      instruction.granule(layout, tile.getElementType());
  int64_t elements = 1;
  for (int64_t axis : {0, 1}) {
    int64_t size = tile.getDimSize(axis);
    bool isAccumulator = layout.getRole() == LayoutRole::Accumulator;
    bool isDivided =
        isAccumulator || axis == llvm::to_underlying(layout.getRole());
    int64_t workers = isDivided ? schedule.workers[axis] : 1;
    if (size == 1 && isAccumulator)
      continue;
    if (size % (unit[axis] * workers))
      return op->emitOpError("takes a tile of ")
             << size << (axis ? " columns" : " rows")
             << "; the schedule's workers need a multiple of "
             << unit[axis] * workers;
    elements *= size / workers;
  }
  elements /= schedule.mma().threadsPerWorker;
  if (elements > ir::kMaxAccumulatorsPerThread)
    return op->emitOpError("has each thread hold ")
           << elements << " elements of a tile; the limit is "
           << ir::kMaxAccumulatorsPerThread;
  return success();
}

/// Each tile that gets a layout does so from a conversion, a reduction or a
/// store.
LogicalResult checkShapes(tile::KernelOp kernel, LayoutAttr accumulator,
                          const RegisterLowering &instruction) {
  WalkResult result = kernel.walk([&](Operation *op) -> WalkResult {
    if (auto convert = dyn_cast<tile::ConvertLayoutOp>(op))
      return checkShape(op, convert.getType().getTile(),
                        convert.getType().getLayout(), instruction);
    if (isa<tile::StoreOp, tile::ReduceOp>(op) ||
        (isa<tile::LocalStoreOp>(op) &&
         tile::readsRegisters(op->getOperand(0))))
      return checkShape(op, tile::tileTypeOf(op->getOperand(0)), accumulator,
                        instruction);
    return success();
  });
  return failure(result.wasInterrupted());
}

} // namespace

LayoutAttr RegisterLowering::accumulatorLayoutOf(tile::KernelOp kernel) const {
  LayoutAttr chosen = chooseLayout(kernel);
  // A choice that has been made stands, whatever passes have run since.
  kernel.walk([&](tile::MmaOp mma) {
    LayoutAttr own = tile::layoutOf(mma);
    if (own && own.getInstruction() == chosen.getInstruction())
      chosen = own.withRole(LayoutRole::Accumulator);
  });
  return chosen;
}

LogicalResult RegisterLowering::assignLayouts(tile::KernelOp kernel) const {
  const ir::Schedule &schedule = kernel.getSchedule().getValue();
  FailureOr<ir::Target> target = ir::findTarget(kernel);
  if (failed(target))
    return failure();
  // The kernel's schedule may have been edited since hetero-tile checked it.
  if (Objection objection = checkFields(schedule, *target))
    return emitError(kernel.getLoc()) << "impossible schedule: " << *objection;
  LayoutAttr accumulator = accumulatorLayoutOf(kernel);
  if (failed(LayoutAssigner(schedule, *target, accumulator)
                 .assign(*kernel.getBody())))
    return failure();
  return checkShapes(kernel, accumulator, *this);
}

namespace {

struct AssignLayoutsPass : impl::AssignLayoutsPassBase<AssignLayoutsPass> {
  void runOnOperation() override {
    auto assign = [](tile::KernelOp kernel,
                     const ir::Schedule &schedule) -> LogicalResult {
      if (isVectorized(kernel))
        return success();
      if (failed(checkOpsAreKept(kernel)))
        return failure();
      return InstructionLowering::of(schedule.instruction)
          .assignLayouts(kernel);
    };
    if (failed(forEachKernel(getOperation(), assign)))
      signalPassFailure();
  }
};

} // namespace
} // namespace hetero::passes
