// Results go out in batches. The epilogue's loads for one batch are started
// before the batch ahead of it is stored: they cannot be moved past a store
// later, since the result may be one of the inputs.

#include "passes/vectorize/Copies.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"
#include "passes/vectorize/Multiply.h"

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr size_t kDirectBatch = 32;

void forEachBatch(Evaluator &evaluator, Value tile, size_t size,
                  function_ref<void(int64_t, ArrayRef<Offset>)> body) {
  ArrayRef<Offset> rest = evaluator.getShare().offsets;
  evaluator.prefetch(tile, rest.take_front(size));
  for (int64_t number = 0; !rest.empty(); ++number) {
    ArrayRef<Offset> batch = rest.take_front(size);
    rest = rest.drop_front(batch.size());
    evaluator.prefetch(tile, rest.take_front(size));
    body(number, batch);
  }
}

/// A lane holds only two neighbours in a row, so direct stores from tensor
/// cores would fill a fraction of each sector. Instead each warp gathers 16
/// rows of one panel in a buffer of its own, and so needs no barrier with other
/// warps.
class StagedStore {
public:
  StagedStore(const Team &team, tile::StoreOp store, Evaluator &evaluator)
      : team(team), builder(team.builder), store(store), evaluator(evaluator),
        share(evaluator.getShare()), window(tile::Window::of(store)),
        type(store.getStaging().getType()), width(type.getLineLength()),
        top(Int(builder, team.blockWarp) *
            (team.schedule.staging * kWarpRows)) {}

  void run();

private:
  void syncWarp() { NVVM::SyncWarpOp::create(builder, Int(builder, -1)); }
  void gather(ArrayRef<Offset> piece, int64_t row);
  void sendByEngine(Offset corner, int64_t row);
  void sendByLanes(Offset corner, int64_t row);

  const Team &team;
  Builder &builder;
  tile::StoreOp store;
  Evaluator &evaluator;
  const Share &share;
  tile::Window window;
  tile::BufferType type;
  int64_t width;
  Int top; ///< The warp's first row of the buffer.
};

void StagedStore::gather(ArrayRef<Offset> piece, int64_t row) {
  Offset corner = piece.front();
  Int lane = team.lane();
  // stmatrix came with Hopper.
  if (ir::elementBytes(type.getTile()) != 2 || team.target.chip < 90) {
    SharedAccess buffer(builder, store.getStaging(),
                        {top + lane / 4, lane % 4 * 2}, share.run);
    for (Offset offset : piece)
      buffer.write({offset[0] - corner[0] + row, offset[1] - corner[1]},
                   [&](Offset at) {
                     return evaluator.at(store.getValue(),
                                         {offset[0], at[1] + corner[1]});
                   });
    return;
  }
  std::array<Int, 2> line = matrixLineOf(lane, type, 0);
  SharedAccess buffer(builder, store.getStaging(), {top + line[0], line[1]});
  auto pairType = VectorType::get(2, type.getElementType());
  for (; !piece.empty(); piece = piece.drop_front(8)) {
    SmallVector<Value> pairs;
    for (size_t i = 0; i < 8; i += 2)
      pairs.push_back(pack(builder, pairType,
                           {evaluator.at(store.getValue(), piece[i]),
                            evaluator.at(store.getValue(), piece[i + 1])}));
    tile::StoreMatricesOp::create(
        builder, pairs, buffer.getMemory(),
        buffer.indexOf({row, piece[0][1] - corner[1]}));
  }
}

void StagedStore::sendByEngine(Offset corner, int64_t row) {
  fenceAsyncProxy(builder);
  syncWarp();
  Value map = describeBoxes(builder, window, type, {.lines = kWarpRows});
  Value memory = dataOf(builder, store.getStaging());
  emitIf(builder, team.lane().equals(0), [&] {
    SmallVector<Value> origin =
        boxOrigin(builder, window,
                  {Int(builder, share.warpBase[0]) + corner[0],
                   Int(builder, share.warpBase[1]) + corner[1]});
    tile::BulkStoreOp::create(builder, memory, ((top + row) * width).toIndex(),
                              map, origin);
  });
}

/// Without the copy engine: neighbouring lanes write neighbouring runs.
void StagedStore::sendByLanes(Offset corner, int64_t row) {
  syncWarp();
  Share lines = shareLines(team.lane(), ir::kWarpThreads, {kWarpRows, width}, 1,
                           GlobalAccess::widestRun(window));
  SharedAccess buffer(builder, store.getStaging(),
                      {top + lines.base[0], lines.base[1]}, lines.run);
  for (Offset offset : lines.offsets)
    buffer.read({offset[0] + row, offset[1]});
  for (int axis : {0, 1})
    lines.base[axis] = Int(builder, lines.base[axis]) + share.warpBase[axis];
  GlobalAccess result(team, window, lines);
  for (Offset offset : lines.offsets)
    result.write({offset[0] + corner[0], offset[1] + corner[1]},
                 [&](Offset at) {
                   return buffer.read({offset[0] + row, at[1] - corner[1]});
                 });
}

void StagedStore::run() {
  // The copy engine would write the rest of a row's last 16 bytes too.
  bool byEngine = team.schedule.copy == ir::Copy::Tma &&
                  window.view.getType().getLayout().getWhole();
  size_t size = kWarpRows * width / ir::kWarpThreads;
  auto pieces = static_cast<int64_t>(share.offsets.size() / size);
  int64_t buffers = team.schedule.staging;
  forEachBatch(evaluator, store.getValue(), size,
               [&](int64_t number, ArrayRef<Offset> piece) {
                 int64_t row = number % buffers * kWarpRows;
                 if (byEngine) {
                   // The pieces sent since this buffer's last use, which may
                   // lie in the tile before this one, can still be on their
                   // way.
                   int64_t later =
                       number >= buffers
                           ? buffers - 1
                           : (pieces - 1 - number) % buffers + number;
                   NVVM::CpAsyncBulkWaitGroupOp::create(builder, later,
                                                        builder.getUnitAttr());
                 }
                 syncWarp();
                 gather(piece, row);
                 if (byEngine)
                   sendByEngine(piece.front(), row);
                 else
                   sendByLanes(piece.front(), row);
               });
  if (!byEngine)
    return;
  // Shared memory must outlive the copies that read it.
  Operation *outermost = store;
  while (isa<scf::ForOp>(outermost->getParentOp()))
    outermost = outermost->getParentOp();
  builder.setInsertionPointAfter(outermost);
  NVVM::CpAsyncBulkWaitGroupOp::create(builder, 0U, builder.getUnitAttr());
}

} // namespace

void emitStore(const Team &team, tile::StoreOp store, Evaluator &evaluator) {
  if (store.getStaging()) {
    StagedStore(team, store, evaluator).run();
    return;
  }
  const Share &share = evaluator.getShare();
  GlobalAccess result(team, tile::Window::of(store), share);
  result.clipRepeats(share, store.getValue().getType().getShape());
  forEachBatch(evaluator, store.getValue(), kDirectBatch,
               [&](int64_t, ArrayRef<Offset> batch) {
                 for (Offset offset : batch)
                   result.write(offset, [&](Offset at) {
                     return evaluator.at(store.getValue(), at);
                   });
               });
}

} // namespace hetero::passes
