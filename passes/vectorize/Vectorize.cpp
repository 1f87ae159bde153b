// Replaces what a block does to whole tiles with what each thread does to its
// part. With a 32x32 tile, 8x8 threads and vectors of four, a thread holds 16
// accumulators, in four fragments:
//
//   %acc = scf.for %k ... iter_args(%old = %zero) -> vector<32x32xf32> {
//     %new = tile.mma %a_buffer, %b_buffer, %old
//   }
//   tile.store %acc to %Out[%row, %col]
//
// becomes
//
//   %acc:4 = scf.for %k ... -> (vector<4xf32>, vector<4xf32>, ...) {
//     %b = vector.load %b_shared[%index]
//     %new00 = math.fma %a0, %b0, %old00
//     ...
//   }
//   vector.store %acc#0, %global[%index]
//   ...
//
// 1. The instruction decides the accumulator's layout (ThreadLayout.h). Every
//    tile that a loop carries or that is stored to the result has that layout,
//    and so must have the schedule's shape.
// 2. Loads and maps have no layout. They are computed in their consumer's
//    (Evaluator.h), and no other op may compute a tile.
// 3. A tile on its way to shared memory is loaded where its `tile.load` stands,
//    because hetero-pipeline chose that place.
// 4. Tensor cores read their operands from shared memory only.
// 5. The work on a tile is unrolled. Only a long K step of FMAs becomes a loop.
//
// A CPU's thread has the whole tile, and CpuVectorize.cpp handles that case.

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
#include "passes/vectorize/Gathers.h"
#include "passes/vectorize/InstructionLowering.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "passes/vectorize/Passes.h.inc"

namespace {

class Vectorizer {
public:
  Vectorizer(const ThreadGroup &group, const RegisterLowering &instruction,
             ThreadLayout layout)
      : group(group), builder(group.builder), instruction(instruction),
        layout(std::move(layout)) {}

  void rewrite(Block &block);
  /// Erases the block ops, whose work is done.
  void finish();

private:
  Type fragmentType(Value tile) const;
  Fragments fragmentsOf(Value tile);
  SmallVector<Value> expand(ValueRange values);
  void bind(ValueRange old, ValueRange expanded);

  void rewrite(scf::ForOp loop);
  void rewrite(tile::LoadOp load);
  void rewrite(tile::LocalStoreOp localStore);
  void rewrite(tile::CopyOp copy) { emitCopy(group, copy); }
  void rewrite(tile::MmaOp mma);
  void rewrite(tile::MmaWaitOp wait);
  void rewrite(tile::StoreOp store);
  Evaluator &evaluatorOf(tile::LocalStoreOp localStore);

  const ThreadGroup &group;
  Builder &builder;
  const RegisterLowering &instruction;
  ThreadLayout layout; ///< The layout of the result's tile.
  HeldTiles held;
  DenseMap<Operation *, std::unique_ptr<Evaluator>> localStoreEvaluators;
  SmallVector<Operation *> replaced;
};

Type Vectorizer::fragmentType(Value tile) const {
  return instruction.fragmentType(group, layout,
                                  tile::tileTypeOf(tile).getElementType());
}

Fragments Vectorizer::fragmentsOf(Value tile) {
  if (held.contains(tile))
    return held.at(tile);
  Evaluator evaluator(group, layout, &held);
  Type type = fragmentType(tile);
  Fragments fragments;
  SmallVector<Value> elements;
  for (Offset offset : layout.offsets) {
    elements.push_back(evaluator.at(tile, offset));
    if (std::ssize(elements) == lengthOf(type))
      fragments.push_back(pack(builder, type, std::exchange(elements, {})));
  }
  return fragments;
}

/// Replaces each tile among `values` with its fragments.
SmallVector<Value> Vectorizer::expand(ValueRange values) {
  SmallVector<Value> expanded;
  for (Value value : values)
    expanded.append(tile::isTile(value.getType()) ? fragmentsOf(value)
                                                  : Fragments{value});
  return expanded;
}

/// The reverse of `expand`: lets `expanded` stand for `old` from here on.
void Vectorizer::bind(ValueRange old, ValueRange expanded) {
  for (Value value : old) {
    size_t count = 1;
    if (tile::isTile(value.getType())) {
      count = layout.offsets.size() / lengthOf(fragmentType(value));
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
  builder.setInsertionPointAfter(next);
  for (Value result : loop.getResults())
    if (tile::isTile(result.getType()))
      instruction.leaveLoop(group, held[result]);
}

Evaluator &Vectorizer::evaluatorOf(tile::LocalStoreOp localStore) {
  std::unique_ptr<Evaluator> &evaluator = localStoreEvaluators[localStore];
  if (!evaluator)
    evaluator = std::make_unique<Evaluator>(
        group, layoutOfLocalStore(group, localStore));
  return *evaluator;
}

/// Only a load whose tile goes to shared memory happens here, by rule 3.
void Vectorizer::rewrite(tile::LoadOp load) {
  for (tile::LocalStoreOp localStore :
       load->getBlock()->getOps<tile::LocalStoreOp>())
    if (tile::findLoad(localStore.getValue()) == load) {
      Evaluator &evaluator = evaluatorOf(localStore);
      evaluator.prefetch(load, evaluator.getLayout().offsets);
    }
}

void Vectorizer::rewrite(tile::LocalStoreOp localStore) {
  emitLocalStore(group, localStore, evaluatorOf(localStore));
}

void Vectorizer::rewrite(tile::MmaOp mma) {
  Fragments accumulators =
      instruction.multiply(group, mma, layout, fragmentsOf(mma.getAcc()));
  held[mma] = std::move(accumulators);
}

void Vectorizer::rewrite(tile::MmaWaitOp wait) {
  instruction.wait(group, wait.getPending());
  Fragments accumulators = fragmentsOf(wait.getAcc());
  held[wait] = std::move(accumulators);
}

void Vectorizer::rewrite(tile::StoreOp store) {
  Evaluator evaluator(group, layout, &held);
  emitStore(group, store, evaluator);
}

bool touchesTiles(Operation *op) {
  return isa<tile::CopyOp, tile::LocalStoreOp, tile::StoreOp>(op) ||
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
        .Case<scf::ForOp, tile::LoadOp, tile::LocalStoreOp, tile::CopyOp,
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
  if (isOperand && schedule.mma().usesTensorCores)
    return emitError(op->getLoc())
           << "tensor cores read shared memory; run hetero-promote before "
              "hetero-vectorize";
  bool isAccumulator = !isOperand && !isa<tile::LocalStoreOp>(op);
  Operation *user = isa<scf::YieldOp>(op) ? op->getParentOp() : op;
  if (!isa<scf::ForOp, tile::MmaOp, tile::MmaWaitOp, tile::LocalStoreOp,
           tile::StoreOp>(user) ||
      !Evaluator::canEvaluate(use.get(), isAccumulator))
    return op->emitOpError("takes a tile that cannot be shared among threads; "
                           "elementwise work belongs in a tile.map");
  if (isAccumulator && tile::tileTypeOf(use.get()).getShape() !=
                           ArrayRef(schedule.tile).take_front(2))
    return op->emitOpError("takes a tile whose shape is not the schedule's");
  return success();
}

ThreadGroup makeThreadGroup(Builder &builder, const ir::Schedule &schedule,
                            const ir::Target &target) {
  int64_t threads = schedule.workerThreads();
  Int thread = threadId(builder);
  ThreadGroup group{builder, schedule, target,
                    schedule.specialize ? thread % threads : thread};
  if (schedule.mma().usesTensorCores) {
    group.blockWarp = tile::WarpIdOp::create(builder);
    group.warp = Int(builder, group.blockWarp) % (threads / ir::kWarpThreads);
  }
  return group;
}

} // namespace

LogicalResult RegisterLowering::vectorize(tile::KernelOp kernel,
                                          const ir::Schedule &schedule) const {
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
  ThreadGroup group = makeThreadGroup(builder, schedule, *target);
  Vectorizer vectorizer(group, *this, layoutOfResult(group, kernel));
  vectorizer.rewrite(*kernel.getBody());
  vectorizer.finish();
  return success();
}

namespace {

LogicalResult vectorize(tile::KernelOp kernel, const ir::Schedule &schedule) {
  if (isVectorized(kernel))
    return success();
  if (failed(checkOpsAreKept(kernel)))
    return failure();
  return InstructionLowering::of(schedule.instruction)
      .vectorize(kernel, schedule);
}

struct VectorizePass : impl::VectorizePassBase<VectorizePass> {
  void runOnOperation() override {
    if (failed(forEachKernel(getOperation(), vectorize))) {
      signalPassFailure();
      return;
    }
    getOperation()->walk(lowerGathers);
    getOperation()->walk<WalkOrder::PreOrder>([](func::FuncOp function) {
      tile::advanceStage(function, tile::LoweringStage::Vectorized);
      return WalkResult::skip();
    });
    // Each access computed its own address, and many have parts in common.
    IRRewriter rewriter(&getContext());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(),
                                  getOperation());
  }
};

} // namespace
} // namespace hetero::passes
