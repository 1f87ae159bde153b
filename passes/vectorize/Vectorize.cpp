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
// 1. A tile of type `!tile.registers` becomes fragments, in its type's layout.
//    AssignLayouts.cpp runs first, and gives that type to all that need it.
// 2. Loads and maps have no layout. They are computed in their consumer's
//    (Evaluator.h), which for a store is the accumulator's.
// 3. A tile on its way to shared memory is loaded where its `tile.load` stands,
//    because hetero-pipeline chose that place.
// 4. A conversion between layouts goes through shared memory, unless every
//    thread has its elements already.
// 5. The work on a tile is unrolled. Only a long K step of FMAs becomes a loop.
//
// A CPU's thread has the whole tile, and CpuVectorize.cpp handles that case.

#include "passes/vectorize/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "passes/tiling/Kernels.h"
#include "passes/vectorize/CheckOps.h"
#include "passes/vectorize/Clips.h"
#include "passes/vectorize/Copies.h"
#include "passes/vectorize/Exchange.h"
#include "passes/vectorize/Gathers.h"
#include "passes/vectorize/InstructionLowering.h"
#include "passes/vectorize/Reduce.h"
#include "passes/vectorize/Unpack.h"

#include <map>

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_VECTORIZEPASS
#include "passes/vectorize/Passes.h.inc"

namespace {

class Vectorizer {
public:
  Vectorizer(const ThreadGroup &group, const RegisterLowering &instruction,
             tile::LayoutAttr accumulator)
      : group(group), builder(group.builder), instruction(instruction),
        accumulator(accumulator), prologueEnd(&*builder.getInsertionPoint()) {}

  void rewrite(Block &block);
  /// Erases the block ops, whose work is done.
  void finish();

private:
  const ThreadLayout &layoutOf(Value tile);
  void hold(Value tile, Fragments fragments);
  Type fragmentType(Value tile);
  Fragments gather(Value tile, Type fragment,
                   function_ref<Value(Offset)> element);
  Fragments fragmentsOf(Value tile);
  SmallVector<Value> expand(ValueRange values);
  void bind(ValueRange old, ValueRange expanded);

  void rewrite(scf::ForOp loop);
  void rewrite(scf::IfOp branch);
  void rewrite(tile::LoadOp load);
  void rewrite(tile::LocalStoreOp localStore);
  void rewrite(tile::CopyOp copy) { emitCopy(group, copy); }
  void rewrite(tile::ConvertLayoutOp convert);
  void rewrite(tile::MmaOp mma);
  void rewrite(tile::MmaWaitOp wait);
  void rewrite(tile::ReduceOp reduce);
  void rewrite(tile::StoreOp store);
  Evaluator &evaluatorOf(tile::LocalStoreOp localStore);

  const ThreadGroup &group;
  Builder &builder;
  const RegisterLowering &instruction;
  tile::LayoutAttr accumulator;
  Operation *prologueEnd; ///< The layouts' bases are computed before this.
  DenseMap<Type, std::unique_ptr<ThreadLayout>> layouts;
  HeldTiles held;
  DenseMap<Operation *, std::unique_ptr<Evaluator>> localStoreEvaluators;
  SmallVector<Operation *> replaced;
};

/// For a tile that has no layout, this is the accumulator's.
const ThreadLayout &Vectorizer::layoutOf(Value tile) {
  VectorType type = tile::tileTypeOf(tile);
  tile::LayoutAttr own = tile::layoutOf(tile),
                   attribute = own ? own : accumulator;
  bool isAccumulator = attribute.getRole() == tile::LayoutRole::Accumulator;
  // An accumulator's layout is the same for every element type.
  if (isAccumulator)
    type = type.clone(builder.getF32Type());
  std::unique_ptr<ThreadLayout> &layout =
      layouts[tile::RegistersType::get(builder.getContext(), type, attribute)];
  if (layout)
    return *layout;

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(prologueEnd);
  // A single row or column is what remains of the smallest tile that the
  // workers can share.
  Offset granule = instruction.granule(attribute, type.getElementType());
  SmallVector<int64_t> shape(type.getShape());
  for (int axis : {0, 1})
    if (isAccumulator && shape[axis] == 1)
      shape[axis] = granule[axis] * group.schedule.workers[axis];
  layout = std::make_unique<ThreadLayout>(instruction.distribute(
      group, attribute, VectorType::get(shape, type.getElementType())));
  for (int axis : {0, 1})
    if (shape[axis] != type.getDimSize(axis))
      replicate(builder, *layout, axis, 1);
  return *layout;
}

void Vectorizer::hold(Value tile, Fragments fragments) {
  held[tile] = {std::move(fragments), &layoutOf(tile)};
}

/// The type in which loops carry the fragments of `tile`, and products take
/// them. Only a whole accumulator has more than one element in each.
Type Vectorizer::fragmentType(Value tile) {
  Type element = tile::tileTypeOf(tile).getElementType();
  const ThreadLayout &layout = layoutOf(tile);
  bool isLine = llvm::is_contained(layout.part, 1) &&
                group.schedule.mma().usesTensorCores;
  if (isLine || tile::layoutOf(tile).getRole() != tile::LayoutRole::Accumulator)
    return element;
  return instruction.fragmentType(layout, element);
}

/// Makes fragments for `tile`, from what `element` gives at each offset.
Fragments Vectorizer::gather(Value tile, Type fragment,
                             function_ref<Value(Offset)> element) {
  Fragments fragments;
  SmallVector<Value> elements;
  for (Offset offset : layoutOf(tile).offsets) {
    elements.push_back(element(offset));
    if (std::ssize(elements) == lengthOf(fragment))
      fragments.push_back(pack(builder, fragment, std::exchange(elements, {})));
  }
  return fragments;
}

/// The fragments of a held tile, in their `fragmentType`.
Fragments Vectorizer::fragmentsOf(Value tile) {
  Type type = fragmentType(tile);
  if (held.at(tile).fragments.front().getType() == type)
    return held.at(tile).fragments;
  Evaluator evaluator(group, layoutOf(tile), &held);
  return gather(tile, type,
                [&](Offset offset) { return evaluator.at(tile, offset); });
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
      count = layoutOf(value).offsets.size() / lengthOf(fragmentType(value));
      hold(value, expanded.take_front(count));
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
  SmallVector<Value> products;
  if (tile::findFirst<tile::MmaOp>(next))
    for (auto [result, last] :
         llvm::zip(loop.getResults(), yield->getOperands()))
      if (tile::isTile(last.getType()) &&
          isa_and_present<tile::MmaOp, scf::ForOp>(last.getDefiningOp()))
        products.push_back(result);
  builder.setInsertionPoint(yield);
  yield->setOperands(expand(yield->getOperands()));
  bind(loop.getResults(), next.getResults());
  builder.setInsertionPointAfter(next);
  for (Value result : products)
    instruction.leaveLoop(group, held[result].fragments);
}

void Vectorizer::rewrite(scf::IfOp branch) {
  for (Block *block : {branch.thenBlock(), branch.elseBlock()}) {
    rewrite(*block);
    Operation *yield = block->getTerminator();
    builder.setInsertionPoint(yield);
    yield->setOperands(expand(yield->getOperands()));
  }
  builder.setInsertionPoint(branch);
  auto next = scf::IfOp::create(builder, branch.thenYield().getOperandTypes(),
                                branch.getCondition());
  next.getThenRegion().takeBody(branch.getThenRegion());
  next.getElseRegion().takeBody(branch.getElseRegion());
  bind(branch.getResults(), next.getResults());
}

Evaluator &Vectorizer::evaluatorOf(tile::LocalStoreOp localStore) {
  std::unique_ptr<Evaluator> &evaluator = localStoreEvaluators[localStore];
  // A tile that is held leaves the threads that have it.
  if (Value tile = localStore.getValue(); !evaluator)
    evaluator = std::make_unique<Evaluator>(
        group,
        tile::readsRegisters(tile) ? layoutOf(tile)
                                   : layoutOfLocalStore(group, localStore),
        &held);
  return *evaluator;
}

/// Only a load whose tile goes to shared memory happens here, by rule 3.
void Vectorizer::rewrite(tile::LoadOp load) {
  for (tile::LocalStoreOp localStore :
       load->getBlock()->getOps<tile::LocalStoreOp>())
    if (llvm::is_contained(tile::findLoads(localStore.getValue()), load)) {
      Evaluator &evaluator = evaluatorOf(localStore);
      evaluator.prefetch(load, evaluator.getLayout().offsets);
    }
}

void Vectorizer::rewrite(tile::LocalStoreOp localStore) {
  // hetero-specialize has taken the block's barriers away from the consumers.
  auto synchronize = [&] {
    if (localStore->getParentOfType<tile::WarpSpecializeOp>())
      synchronizeWriters(group, localStore);
  };
  synchronize();
  emitLocalStore(group, localStore, evaluatorOf(localStore));
  synchronize();
}

void Vectorizer::rewrite(tile::ConvertLayoutOp convert) {
  Value source = convert.getValue();
  VectorType type = tile::tileTypeOf(source);
  // Fragments are packed only for a user that takes them whole.
  bool isTakenWhole =
      llvm::all_of(convert->getUsers(),
                   llvm::IsaPred<scf::ForOp, scf::YieldOp, tile::MmaOp>);
  Type fragment = isTakenWhole ? fragmentType(convert) : type.getElementType();
  const ThreadLayout &layout = layoutOf(convert);
  tile::LayoutAttr from = tile::layoutOf(source), to = tile::layoutOf(convert);
  if (!from || from == to ||
      instruction.convertsInPlace(group, from, to, type)) {
    holdUnpacked(group, source, layout, held);
    Evaluator evaluator(group, layout, &held);
    // A tile that repeats along an axis, as a scale does, takes few registers.
    std::array<int64_t, 2> varies = {variesAlong(source, 0),
                                     variesAlong(source, 1)};
    std::map<Offset, Value> known;
    hold(convert, gather(convert, fragment, [&](Offset offset) {
           Value &element =
               known[{varies[0] * offset[0], varies[1] * offset[1]}];
           return element = element ? element : evaluator.at(source, offset);
         }));
    return;
  }

  Exchange exchange(group, convert);
  Value buffer = exchange.allocate(type);
  Evaluator evaluator(group, layoutOf(source), &held);
  const ThreadLayout &old = evaluator.getLayout();
  SharedAccess writer(builder, buffer, exchange.baseIn(buffer, old.base),
                      old.run);
  exchange.synchronize();
  emitIf(builder, old.active, [&] {
    for (Offset offset : old.offsets)
      writer.write(offset,
                   [&](Offset place) { return evaluator.at(source, place); });
  });
  exchange.synchronize();
  SharedAccess reader(builder, buffer, exchange.baseIn(buffer, layout.base),
                      layout.run);
  hold(convert, gather(convert, fragment,
                       [&](Offset offset) { return reader.read(offset); }));
}

void Vectorizer::rewrite(tile::MmaOp mma) {
  Fragments accumulators = fragmentsOf(mma.getAcc());
  hold(mma, instruction.multiply(group, mma, held, layoutOf(mma),
                                 std::move(accumulators)));
}

void Vectorizer::rewrite(tile::MmaWaitOp wait) {
  instruction.wait(group, wait.getPending());
  hold(wait, fragmentsOf(wait.getAcc()));
}

void Vectorizer::rewrite(tile::ReduceOp reduce) {
  Value input = reduce.getInputs().front();
  int64_t axis = reduce.getAxisAttr().getInt();
  Evaluator inputs(group, layoutOf(input), &held);
  Evaluator inits(group, layoutOf(reduce.getResult(0)), &held);
  Sharers sharers;
  if (tile::tileTypeOf(input).getDimSize(axis) > 1)
    sharers = instruction.sharersAlong(group, accumulator, axis);
  SmallVector<Fragments> results =
      emitReduce(group, reduce, sharers, inputs, inits);
  for (auto [result, elements] : llvm::zip_equal(reduce.getResults(), results))
    hold(result, elements);
}

void Vectorizer::rewrite(tile::StoreOp store) {
  Evaluator evaluator(group, layoutOf(store.getValue()), &held);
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
        .Case<scf::ForOp, scf::IfOp, tile::LoadOp, tile::LocalStoreOp,
              tile::CopyOp, tile::ConvertLayoutOp, tile::MmaOp, tile::MmaWaitOp,
              tile::ReduceOp, tile::StoreOp>(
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
  if (failed(target) || failed(assignLayouts(kernel)))
    return failure();
  Builder builder(kernel.getLoc(), &kernel.getBody()->front());
  ThreadGroup group = makeThreadGroup(builder, schedule, *target);
  Vectorizer vectorizer(group, *this, accumulatorLayoutOf(kernel));
  vectorizer.rewrite(*kernel.getBody());
  vectorizer.finish();
  kernel.walk([](tile::Im2colOp view) { view.erase(); });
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
    getOperation()->walk(lowerClips);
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
