// Runs the epilogue and writes a tile of results to global memory.
//
// On tensor cores a lane holds only two neighbours in a row, so direct stores
// would fill a fraction of each memory sector. With `staging`, a warp's 16x128
// results of f16 instead leave in two batches of 16x64:
//
//   wait until buffer 0 is free; stmatrix to buffer 0; TMA store from buffer 0
//   wait until buffer 1 is free; stmatrix to buffer 1; TMA store from buffer 1
//
// 1. The epilogue's loads for a batch start before the previous batch is
//    stored. LLVM could not move them there, as the result may be an input.
// 2. Each warp has staging buffers of its own, and so needs no barrier with
//    other warps.
// 3. A staging buffer is refilled only when the TMA store that last read it has
//    finished reading. That store may belong to the previous tile.
// 4. The block does not end while a TMA store still reads its shared memory.
// 5. TMA writes whole vectors of 16 bytes. If a row may end in the middle of
//    one, the view is clipped, or the schedule has no TMA, the lanes copy the
//    buffer out themselves.

#include "passes/vectorize/Copies.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"
#include "passes/vectorize/InstructionLowering.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// How many elements a thread computes and stores at a time without staging.
constexpr size_t kDirectBatch = 32;

void forEachBatch(Evaluator &evaluator, Value tile, size_t size,
                  function_ref<void(int64_t, ArrayRef<Offset>)> body) {
  ArrayRef<Offset> rest = evaluator.getLayout().offsets;
  evaluator.prefetch(tile, rest.take_front(size));
  for (int64_t number = 0; !rest.empty(); ++number) {
    ArrayRef<Offset> batch = rest.take_front(size);
    rest = rest.drop_front(batch.size());
    evaluator.prefetch(tile, rest.take_front(size));
    body(number, batch);
  }
}

/// A store through shared memory. A batch is 16 rows of one panel.
class StagedStore {
public:
  StagedStore(const ThreadGroup &group, tile::StoreOp store,
              Evaluator &evaluator)
      : group(group), builder(group.builder), store(store),
        evaluator(evaluator), layout(evaluator.getLayout()),
        window(tile::Window::of(store)), type(store.getStaging().getType()),
        width(type.getLineLength()), top(Int(builder, group.blockWarp) *
                                         (group.schedule.staging * kWarpRows)) {
  }

  void run();

private:
  void syncWarp() { NVVM::SyncWarpOp::create(builder, Int(builder, -1)); }
  void waitForTmaReads(int64_t pending) {
    NVVM::CpAsyncBulkWaitGroupOp::create(builder, pending,
                                         builder.getUnitAttr());
  }
  int64_t batchSize() const { return kWarpRows * width / ir::kWarpThreads; }
  int64_t storesSinceLastUse(int64_t number) const;

  /// In these, `row` is the staging buffer's first row among the warp's, and
  /// `corner` is the batch's place in the warp's part of the tile.
  void gatherByLanes(ArrayRef<Offset> batch, int64_t row);
  void gatherByMatrices(ArrayRef<Offset> batch, int64_t row);
  void sendByTma(Offset corner, int64_t row);
  void sendByLanes(Offset corner, int64_t row);

  const ThreadGroup &group;
  Builder &builder;
  tile::StoreOp store;
  Evaluator &evaluator;
  const ThreadLayout &layout;
  tile::Window window;
  tile::BufferType type;
  int64_t width;
  Int top; ///< The warp's first row of the buffer.
};

void StagedStore::gatherByLanes(ArrayRef<Offset> batch, int64_t row) {
  Offset corner = batch.front();
  Int lane = group.lane();
  SharedAccess buffer(builder, store.getStaging(),
                      {top + lane / 4, lane % 4 * 2}, layout.run);
  for (Offset offset : batch) {
    auto element = [&](Offset at) {
      return evaluator.at(store.getValue(), {offset[0], at[1] + corner[1]});
    };
    buffer.write({offset[0] - corner[0] + row, offset[1] - corner[1]}, element);
  }
}

/// One `stmatrix` writes 16x16 results, of which each lane holds four pairs.
void StagedStore::gatherByMatrices(ArrayRef<Offset> batch, int64_t row) {
  constexpr size_t kElementsPerLane = 8;
  Offset corner = batch.front();
  Int lane = group.lane();
  std::array<Int, 2> line = matrixLineOf(lane, type, 0);
  SharedAccess buffer(builder, store.getStaging(), {top + line[0], line[1]});
  auto pairType = VectorType::get(2, type.getElementType());
  for (; !batch.empty(); batch = batch.drop_front(kElementsPerLane)) {
    SmallVector<Value> pairs;
    for (size_t i = 0; i < kElementsPerLane; i += 2)
      pairs.push_back(pack(builder, pairType,
                           {evaluator.at(store.getValue(), batch[i]),
                            evaluator.at(store.getValue(), batch[i + 1])}));
    tile::StMatrixOp::create(builder, pairs, buffer.getMemory(),
                             buffer.indexOf({row, batch[0][1] - corner[1]}));
  }
}

void StagedStore::sendByTma(Offset corner, int64_t row) {
  fenceAsyncProxy(builder);
  syncWarp();
  Value map = makeTensorMap(builder, window, type, {.lines = kWarpRows});
  Value memory = dataOf(builder, store.getStaging());
  emitIf(builder, group.lane().equals(0), [&] {
    SmallVector<Value> origin =
        boxOrigin(builder, window,
                  {Int(builder, layout.warpBase[0]) + corner[0],
                   Int(builder, layout.warpBase[1]) + corner[1]});
    tile::TmaStoreOp::create(builder, memory, ((top + row) * width).toIndex(),
                             map, origin);
  });
}

/// Neighbouring lanes write neighbouring runs, so that the stores coalesce.
void StagedStore::sendByLanes(Offset corner, int64_t row) {
  syncWarp();
  ThreadLayout lines =
      layoutAlongLines(group.lane(), ir::kWarpThreads, {kWarpRows, width}, 1,
                       GlobalAccess::widestRun(window));
  SharedAccess buffer(builder, store.getStaging(),
                      {top + lines.base[0], lines.base[1]}, lines.run);
  for (Offset offset : lines.offsets)
    buffer.read({offset[0] + row, offset[1]});
  for (int axis : {0, 1})
    lines.base[axis] = Int(builder, lines.base[axis]) + layout.warpBase[axis];
  GlobalAccess result(group, window, lines);
  for (Offset offset : lines.offsets)
    result.write({offset[0] + corner[0], offset[1] + corner[1]},
                 [&](Offset at) {
                   return buffer.read({offset[0] + row, at[1] - corner[1]});
                 });
}

/// How many TMA stores have started since the one that last read the buffer of
/// batch `number`. Those may still be pending when the buffer is refilled.
int64_t StagedStore::storesSinceLastUse(int64_t number) const {
  int64_t buffers = group.schedule.staging;
  if (number >= buffers)
    return buffers - 1;
  int64_t batches = std::ssize(layout.offsets) / batchSize();
  int64_t inPreviousTile = (batches - 1 - number) % buffers;
  return inPreviousTile + number;
}

void StagedStore::run() {
  bool usesTma = group.schedule.copy == ir::Copy::Tma &&
                 window.view.getType().getLayout().getWhole() &&
                 !window.view.getDefiningOp<tile::ClipOp>();
  // `stmatrix` came with Hopper, and moves elements of 16 bits.
  bool usesMatrices =
      group.target.chip >= 90 && ir::elementBytes(type.getTile()) == 2;
  auto storeBatch = [&](int64_t number, ArrayRef<Offset> batch) {
    int64_t row = number % group.schedule.staging * kWarpRows;
    if (usesTma)
      waitForTmaReads(storesSinceLastUse(number));
    syncWarp();
    if (usesMatrices)
      gatherByMatrices(batch, row);
    else
      gatherByLanes(batch, row);
    if (usesTma)
      sendByTma(batch.front(), row);
    else
      sendByLanes(batch.front(), row);
  };
  forEachBatch(evaluator, store.getValue(), batchSize(), storeBatch);
  if (!usesTma)
    return;

  // Shared memory must outlive the stores that read it.
  Operation *outermost = store;
  while (isa<scf::ForOp>(outermost->getParentOp()))
    outermost = outermost->getParentOp();
  builder.setInsertionPointAfter(outermost);
  waitForTmaReads(0);
}

} // namespace

void emitStore(const ThreadGroup &group, tile::StoreOp store,
               Evaluator &evaluator) {
  const ThreadLayout &layout = evaluator.getLayout();
  // Staging takes whole blocks of the accumulator, which a row or a column
  // lacks.
  if (store.getStaging() && !layout.active &&
      layout.part[1] % store.getStaging().getType().getLineLength() == 0) {
    StagedStore(group, store, evaluator).run();
    return;
  }
  GlobalAccess result(group, tile::Window::of(store), layout, layout.active);
  result.clipRepeats(layout, store.getValue().getType().getShape());
  auto element = [&](Offset at) { return evaluator.at(store.getValue(), at); };
  forEachBatch(evaluator, store.getValue(), kDirectBatch,
               [&](int64_t, ArrayRef<Offset> batch) {
                 for (Offset offset : batch)
                   result.write(offset, element);
               });
}

} // namespace hetero::passes
