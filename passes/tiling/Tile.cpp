// Writes the loops of each kernel. With `tile = [128, 256, 64]`,
//
//   %y = hetero.gemm %a, %b epilogue (%bias) { ... }
//
// becomes
//
//   for each tile (i, j) of this block {
//     %acc = for k step 64 { mma(load A[i, k], load B[k, j], %acc) }
//     store map(%acc, load bias[j]) { ... } to Y[i, j]
//   }
//
//  1. TileProducts.cpp writes such a kernel, for a GEMM or a `hetero.fused`.
//  2. A `hetero.map` is the same without the K loop.
//  3. TileRows.cpp writes the kernels of reductions, and TileAttention.cpp
//     those of attention.
//  4. An op whose kernel would have more parameters than the target allows is
//     first split into several (Parameters.h).
//  5. Before that, copies are added where views need them (CopyViews.h), and
//     taken out where kernels can concatenate in place (PlaceParts.h).

#include "dialects/hetero/Fused.h"
#include "dialects/tile/Stage.h"
#include "passes/planning/RowSpace.h"
#include "passes/planning/ScheduleRules.h"
#include "passes/tiling/CopyViews.h"
#include "passes/tiling/KernelBuilder.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/Parameters.h"
#include "passes/tiling/Passes.h"
#include "passes/tiling/PlaceParts.h"
#include "passes/tiling/TileAttention.h"
#include "passes/tiling/TileProducts.h"
#include "passes/tiling/TileRows.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_TILEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

LogicalResult tileMap(ir::MapOp map, const ir::Schedule &schedule) {
  MapProblem problem = MapProblem::of(map);
  KernelBuilder kernel(map, schedule);
  ArrayRef<int64_t> tileShape = ArrayRef(schedule.tile).take_front(2);

  // The other axes vary fastest: tiles that differ only in those often read
  // the same input, as an operand's planes do.
  SmallVector<int64_t> space(problem.axes.begin(), problem.axes.end());
  for (int64_t axis : llvm::seq(map.getType().getRank()))
    if (!llvm::is_contained(problem.axes, axis))
      space.push_back(axis);
  SmallVector<int64_t> shape(tileShape);
  shape.resize(space.size(), 1);
  SmallVector<Value> sizes;
  for (int64_t axis : space)
    sizes.push_back(axis < 0 ? Int(kernel.builder, 1)
                             : kernel.size(kernel.resultView(), axis));

  kernel.forEachTile(sizes, shape, [&](ValueRange origin) {
    SmallVector<Coordinate> at(map.getType().getRank());
    for (auto [index, axis] : llvm::enumerate(space))
      if (axis >= 0)
        at[axis] = {origin[index], index < 2 ? static_cast<int64_t>(index) : -1,
                    shape[index]};
    kernel.store(kernel.computeMap(map, at, tileShape), at);
  });
  return kernel.finish();
}

/// Coordinates are i32, and one step of the largest tile past the end must fit.
LogicalResult verifySizes(Operation *op) {
  constexpr int64_t kMaxSize = (int64_t{1} << 31) - 4096;
  SmallVector<Type> types;
  for (Operation *member : ir::membersOf(op)) {
    llvm::append_range(types, member->getOperandTypes());
    llvm::append_range(types, member->getResultTypes());
  }
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      for (int64_t size : tensor.getShape())
        if (size > kMaxSize)
          return emitError(op->getLoc()) << tensor << " has a size of " << size
                                         << "; the limit is " << kMaxSize;
  return success();
}

/// Packing, split precision and split-K run before tiling or not at all.
ir::Schedule withoutRewrites(ir::Schedule schedule) {
  schedule.pack = schedule.splitPrecision = false;
  schedule.splitK = 1;
  return schedule;
}

bool hasLegalSchedule(Operation *op) {
  auto schedule = op->getAttrOfType<ir::ScheduleAttr>("schedule");
  return schedule && !checkSchedule(op, withoutRewrites(schedule.getValue()),
                                    *ir::findTarget(op));
}

LogicalResult tileOp(Operation *op) {
  FailureOr<ir::Schedule> schedule = findSchedule(op);
  if (failed(schedule) || failed(verifySizes(op)))
    return failure();
  bool multiplies = !ir::productsOf(op).empty();
  if (multiplies && schedule->splitPrecision && schedule->mma().usesTensorCores)
    if (Problem problem = Problem::of(op);
        !problem.operandType(problem.a, schedule->instruction))
      return emitError(op->getLoc())
             << "tensor cores take these operands only once they are split; "
                "run hetero-split-precision before hetero-tile";
  schedule = withoutRewrites(*schedule);
  FailureOr<ir::Target> target = ir::findTarget(op);
  if (failed(target) || failed(verifySchedule(op, *schedule, *target)))
    return failure();
  if (multiplies)
    return tileProducts(op, *schedule);
  if (auto attention = dyn_cast<ir::AttentionOp>(op))
    return tileAttention(attention, *schedule);
  if (isRowKernel(op))
    return tileRows(op, *schedule);
  return tileMap(cast<ir::MapOp>(op), *schedule);
}

struct TilePass : impl::TilePassBase<TilePass> {
  void runOnOperation() override {
    placeParts(getOperation(), hasLegalSchedule);
    if (failed(copyWhereViewsFail(getOperation())) ||
        failed(fitParameters(getOperation()))) {
      signalPassFailure();
      return;
    }
    SmallVector<Operation *> ops;
    for (Operation &op : getOperation().getOps())
      if (ir::isKernelOp(&op))
        ops.push_back(&op);
    // Last first, so that each op's inputs still say how they are laid out.
    for (Operation *op : llvm::reverse(ops))
      if (failed(tileOp(op))) {
        signalPassFailure();
        return;
      }
    tile::advanceStage(getOperation(), tile::LoweringStage::Tiled);
    IRRewriter rewriter(&getContext());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(),
                                  getOperation());
  }
};

} // namespace
} // namespace hetero::passes
