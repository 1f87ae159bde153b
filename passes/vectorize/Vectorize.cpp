#include "passes/vectorize/Passes.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "passes/planning/Resources.h"
#include "passes/planning/ScheduleRules.h"
#include "passes/tiling/Kernels.h"
#include "passes/vectorize/CheckOps.h"
#include "passes/vectorize/Copies.h"
#include "passes/vectorize/CpuTiles.h"
#include "passes/vectorize/Multiply.h"
#include "passes/vectorize/RotateLoop.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "passes/vectorize/Passes.h.inc"

namespace {

using ir::Instruction;

/// The axis along which an operand's neighbours are neighbours in memory, or
/// -1.
int64_t contiguousAxisOf(Value operand) {
  if (auto buffer = dyn_cast<tile::BufferType>(operand.getType()))
    return buffer.getMinor();
  tile::LoadOp load = tile::findLoad(operand);
  return load ? tile::Window::of(load).contiguousAxis() : -1;
}

Share shareOfResult(const Team &team, tile::KernelOp kernel, tile::MmaOp mma) {
  if (team.schedule.instruction != Instruction::Fma)
    return shareTensorCoreSums(team);
  int64_t width = team.schedule.vector;
  if (!mma) {
    bool transposes = false;
    kernel.walk([&](tile::LoadOp load) {
      transposes |= tile::Window::of(load).contiguousAxis() == 0;
    });
    return shareGrid(team, {transposes ? width : 1, width}, transposes);
  }
  // Where an operand runs along K, its vectors do, and neighbouring threads
  // take neighbouring lines of it.
  width = std::min(width, ir::kVectorBytes / ir::elementBytes(mma.getType()));
  return shareGrid(team,
                   {contiguousAxisOf(mma.getA()) == 0 ? width : 1,
                    contiguousAxisOf(mma.getB()) == 1 ? width : 1},
                   !tile::isTile(mma.getA().getType()));
}

class Vectorizer {
public:
  Vectorizer(const Team &team, Share share)
      : team(team), builder(team.builder), share(std::move(share)) {}

  void rewrite(Block &block);
  /// Erases the block ops, whose work is done.
  void finish();

private:
  Type pieceType(Value tile) const;
  Pieces piecesOf(Value tile);
  SmallVector<Value> expand(ValueRange values);
  void bind(ValueRange old, ValueRange expanded);

  void rewrite(scf::ForOp loop);
  void rewrite(tile::LoadOp load);
  void rewrite(tile::StashOp stash);
  void rewrite(tile::CopyOp copy) { emitCopy(team, copy); }
  void rewrite(tile::MmaOp mma);
  void rewrite(tile::MmaWaitOp wait);
  void rewrite(tile::StoreOp store);
  Evaluator &evaluatorOf(tile::StashOp stash);

  const Team &team;
  Builder &builder;
  Share share; ///< Of the result's tile.
  HeldTiles held;
  DenseMap<Operation *, std::unique_ptr<Evaluator>> stashEvaluators;
  SmallVector<Operation *> replaced;
};

Type Vectorizer::pieceType(Value tile) const {
  Type element = tile::tileTypeOf(tile).getElementType();
  switch (team.schedule.instruction) {
  case Instruction::Wgmma:
    return tile::FragmentType::get(
        builder.getContext(),
        team.workerTile()[1] * kGroupRows / ir::kWarpgroupThreads, element);
  case Instruction::MmaSync:
    return VectorType::get(kWarpRows * kMmaColumns / ir::kWarpThreads, element);
  default:
    return share.run[1] == 1 ? element : VectorType::get(share.run[1], element);
  }
}

Pieces Vectorizer::piecesOf(Value tile) {
  if (held.contains(tile))
    return held.at(tile);
  Evaluator evaluator(team, share, &held);
  Type type = pieceType(tile);
  Pieces pieces;
  SmallVector<Value> elements;
  for (Offset offset : share.offsets) {
    elements.push_back(evaluator.at(tile, offset));
    if (std::ssize(elements) == lengthOf(type))
      pieces.push_back(pack(builder, type, std::exchange(elements, {})));
  }
  return pieces;
}

SmallVector<Value> Vectorizer::expand(ValueRange values) {
  SmallVector<Value> expanded;
  for (Value value : values)
    expanded.append(tile::isTile(value.getType()) ? piecesOf(value)
                                                  : Pieces{value});
  return expanded;
}

/// The reverse of `expand`: lets `expanded` stand for `old` from here on.
void Vectorizer::bind(ValueRange old, ValueRange expanded) {
  for (Value value : old) {
    size_t count = 1;
    if (tile::isTile(value.getType())) {
      count = share.offsets.size() / lengthOf(pieceType(value));
      held[value] = expanded.take_front(count);
    } else {
      value.replaceAllUsesWith(expanded.front());
    }
    expanded = expanded.drop_front(count);
  }
}

void Vectorizer::rewrite(scf::ForOp loop) {
  auto next =
      scf::ForOp::create(builder, loop.getLowerBound(), loop.getUpperBound(),
                         loop.getStep(), expand(loop.getInitArgs()));
  Block &body = *next.getBody();
  body.getOperations().splice(body.end(), loop.getBody()->getOperations());
  bind(loop.getBody()->getArguments(), body.getArguments());
  rewrite(body);
  Operation *yield = body.getTerminator();
  builder.setInsertionPoint(yield);
  yield->setOperands(expand(yield->getOperands()));
  bind(loop.getResults(), next.getResults());
}

Evaluator &Vectorizer::evaluatorOf(tile::StashOp stash) {
  std::unique_ptr<Evaluator> &evaluator = stashEvaluators[stash];
  if (!evaluator)
    evaluator = std::make_unique<Evaluator>(team, shareOfStash(team, stash));
  return *evaluator;
}

/// A load for a stash happens where it stands: hetero-pipeline put it there.
void Vectorizer::rewrite(tile::LoadOp load) {
  for (tile::StashOp stash : load->getBlock()->getOps<tile::StashOp>())
    if (tile::findLoad(stash.getValue()) == load) {
      Evaluator &evaluator = evaluatorOf(stash);
      evaluator.prefetch(load, evaluator.getShare().offsets);
    }
}

void Vectorizer::rewrite(tile::StashOp stash) {
  emitStash(team, stash, evaluatorOf(stash));
}

void Vectorizer::rewrite(tile::MmaOp mma) {
  Instruction instruction = team.schedule.instruction;
  auto *multiply = instruction == Instruction::Wgmma     ? multiplyWithWgmma
                   : instruction == Instruction::MmaSync ? multiplyWithMmaSync
                                                         : multiplyWithFma;
  Pieces sums = multiply(team, mma, share, piecesOf(mma.getSum()));
  held[mma] = std::move(sums);
}

void Vectorizer::rewrite(tile::MmaWaitOp wait) {
  NVVM::WgmmaWaitGroupSyncOp::create(builder, wait.getPending());
  Pieces sums = piecesOf(wait.getSum());
  held[wait] = std::move(sums);
}

void Vectorizer::rewrite(tile::StoreOp store) {
  Evaluator evaluator(team, share, &held);
  emitStore(team, store, evaluator);
}

bool touchesTiles(Operation *op) {
  return isa<tile::CopyOp, tile::StashOp, tile::StoreOp>(op) ||
         llvm::any_of(op->getResultTypes(), tile::isTile);
}

void Vectorizer::rewrite(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (!touchesTiles(op)) {
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          rewrite(inner);
      continue;
    }
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    llvm::TypeSwitch<Operation *>(op)
        .Case<scf::ForOp, tile::LoadOp, tile::StashOp, tile::CopyOp,
              tile::MmaOp, tile::MmaWaitOp, tile::StoreOp>(
            [&](auto typed) { rewrite(typed); });
    replaced.push_back(op);
  }
}

void Vectorizer::finish() {
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
}

/// Rejects IR that the other passes would not have made, and that has no
/// meaning for single threads.
LogicalResult checkTileUse(OpOperand &use, const ir::Schedule &schedule) {
  Operation *op = use.getOwner();
  bool isOperand = isa<tile::MmaOp>(op) && use.getOperandNumber() < 2;
  if (!tile::isTile(use.get().getType()) || isa<tile::MapOp>(op))
    return success();
  if (isOperand && schedule.instruction != Instruction::Fma)
    return emitError(op->getLoc())
           << "tensor cores read shared memory; run hetero-promote before "
              "hetero-vectorize";
  bool isSum = !isOperand && !isa<tile::StashOp>(op);
  Operation *user = isa<scf::YieldOp>(op) ? op->getParentOp() : op;
  if (!isa<scf::ForOp, tile::MmaOp, tile::MmaWaitOp, tile::StashOp,
           tile::StoreOp>(user) ||
      !Evaluator::canEvaluate(use.get(), isSum))
    return op->emitOpError("takes a tile that cannot be shared among threads; "
                           "elementwise work belongs in a tile.map");
  if (isSum && tile::tileTypeOf(use.get()).getShape() !=
                   ArrayRef(schedule.tile).take_front(2))
    return op->emitOpError("takes a tile whose shape is not the schedule's");
  return success();
}

LogicalResult vectorize(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (isVectorized(kernel))
    return success();
  if (failed(checkOpsAreKept(kernel)))
    return failure();
  if (schedule.instruction == Instruction::Simd)
    return vectorizeForCpu(kernel, schedule);
  FailureOr<ir::Target> target = ir::findTarget(kernel);
  WalkResult check = kernel.walk([&](Operation *op) {
    return WalkResult(
        success(llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
          return succeeded(checkTileUse(use, schedule));
        })));
  });
  if (failed(target) || check.wasInterrupted())
    return failure();
  // The kernel's schedule may have been edited since hetero-tile checked it.
  if (Objection objection = checkFields(schedule, *target))
    return emitError(kernel.getLoc()) << "impossible schedule: " << *objection;

  Builder builder(kernel.getLoc(), &kernel.getBody()->front());
  Int thread = threadId(builder);
  Team team{builder, schedule, *target,
            schedule.specialize ? thread % schedule.teamThreads() : thread};
  if (schedule.instruction != Instruction::Fma) {
    team.blockWarp = tile::WarpIdOp::create(builder);
    team.warp = Int(builder, team.blockWarp) %
                (schedule.teamThreads() / ir::kWarpThreads);
  }
  Vectorizer vectorizer(
      team, shareOfResult(team, kernel, tile::findFirst<tile::MmaOp>(kernel)));
  vectorizer.rewrite(*kernel.getBody());
  vectorizer.finish();
  rotateStepLoop(kernel);
  return success();
}

struct VectorizePass : impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), vectorize))) {
      signalPassFailure();
      return;
    }
    getOperation()->walk<WalkOrder::PreOrder>([](func::FuncOp function) {
      tile::advanceStage(function, tile::LoweringStage::Vectorized);
      return WalkResult::skip();
    });
    // Each access worked out its address on its own.
    IRRewriter rewriter(&getContext());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(),
                                  getOperation());
  }
};

} // namespace
} // namespace hetero::passes
