// Reductions: of tensors, of tiles, and the shuffles between a warp's lanes.

#include "check/simulate/Code.h"
#include "dialects/hetero/HeteroOps.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

/// A reduction's body. Its first arguments are the accumulators.
class Combiner {
public:
  Combiner(Translator &t, Block &block)
      : body(t.translateScalarCode(block)),
        nexts(t(block.getTerminator()->getOperands())) {}

  Word &accumulator(const Thread &thread, size_t index) const {
    return thread[body.arguments[index]];
  }
  Word &element(const Thread &thread, size_t index) const {
    return thread[body.arguments[nexts.size() + index]];
  }
  void step(Thread &thread) const {
    body.run(thread);
    // The body may yield its accumulators in another order.
    SmallVector<Word> words;
    for (RegisterNumber next : nexts)
      words.push_back(thread[next]);
    for (auto [index, word] : llvm::enumerate(words))
      accumulator(thread, index) = word;
  }

private:
  ScalarBody body;
  Registers nexts;
};

class SimulatedReduce {
public:
  SimulatedReduce(Translator &t, ir::ReduceOp op)
      : op(op), combiner(t, op.getBody().front()), inputs(t(op.getInputs())),
        inits(t(op.getInits())), results(t(op.getResults())),
        kept(op.getKeptAxes()) {}

  void operator()(Thread &thread) const;

private:
  void reduceAt(Thread &thread, const Indices &position,
                const Indices &extents) const;

  mutable ir::ReduceOp op;
  Combiner combiner;
  Registers inputs, inits, results;
  SmallVector<int64_t> kept;
};

/// Which slice takes which element is left open, so here they take turns.
void SimulatedReduce::reduceAt(Thread &thread, const Indices &position,
                               const Indices &extents) const {
  Machine &machine = thread.launch->machine;
  auto load = [&](RegisterNumber from, const Indices &at) {
    GlobalTensor &tensor = machine.tensor(thread[from]);
    return tensor.format.load(tensor.at(at));
  };
  for (auto [index, init] : llvm::enumerate(inits))
    combiner.accumulator(thread, index) =
        isa<TensorType>(op.getInits()[index].getType()) ? load(init, position)
                                                        : thread[init];
  Indices own = machine.tensor(thread[inputs.front()]).sizes;
  for (auto [axis, coordinate] : llvm::zip(kept, position))
    if (axis >= 0)
      own[axis] = coordinate;
  int64_t number = 0;
  forEachPosition(extents, [&](const Indices &along) {
    if (op.getSlices() &&
        number++ % machine.tensor(thread[results[0]]).sizes[0] != position[0])
      return;
    for (auto [axis, coordinate] : llvm::zip(op.getAxes(), along))
      own[axis] = coordinate;
    for (auto [index, input] : llvm::enumerate(inputs))
      combiner.element(thread, index) = load(input, own);
    combiner.step(thread);
  });
  for (auto [index, result] : llvm::enumerate(results)) {
    GlobalTensor &out = machine.tensor(thread[result]);
    out.format.store(combiner.accumulator(thread, index), out.at(position));
  }
}

void SimulatedReduce::operator()(Thread &thread) const {
  Machine &machine = thread.launch->machine;
  Indices space = machine.tensor(thread[inputs.front()]).sizes, sizes, extents;
  for (int64_t axis : kept)
    sizes.push_back(axis >= 0
                        ? space[axis]
                        : cast<ShapedType>(op.getType(0)).getShape().front());
  for (int64_t axis : op.getAxes())
    extents.push_back(space[axis]);
  for (auto [result, type] : llvm::zip(results, op.getResultTypes()))
    thread[result] = machine.allocate(type, sizes);
  forEachPosition(sizes, [&](const Indices &position) {
    reduceAt(thread, position, extents);
  });
}

struct ReduceOps {
  void translate(ir::ReduceOp op) { t.emit(SimulatedReduce(t, op)); }

  void translate(tile::ReduceOp op) {
    ArrayRef<int64_t> shape = tile::tileTypeOf(op.getInputs()[0]).getShape();
    int64_t length = shape[op.getAxis()], lines = shape[1 - op.getAxis()];
    int64_t step = op.getAxis() == 1 ? 1 : lines;
    int64_t pitch = op.getAxis() == 1 ? length : 1;
    t.emit([=, combiner = Combiner(t, *op.getBody()),
            inputs = t(op.getInputs()), inits = t(op.getInits()),
            count = t(ValueRange(op.getCountMutable().getAsOperandRange())),
            results = t(op.getResults())](Thread &thread) {
      int64_t end = count.empty()
                        ? length
                        : std::min(length, readIndices(thread, count)[0]);
      for (int64_t line = 0; line < lines; ++line) {
        for (auto [index, init] : llvm::enumerate(inits))
          combiner.accumulator(thread, index) = thread[init + line];
        for (int64_t i = 0; i < end; ++i) {
          for (auto [index, input] : llvm::enumerate(inputs))
            combiner.element(thread, index) =
                thread[input + line * pitch + i * step];
          combiner.step(thread);
        }
        for (auto [index, result] : llvm::enumerate(results))
          thread[result + line] = combiner.accumulator(thread, index);
      }
    });
  }

  void translate(tile::KeepOp op) { t.move(op.getValue(), op.getResult()); }

  void translate(NVVM::ShflOp op) {
    if (op.getKind() != NVVM::ShflKind::bfly || op.getReturnValueAndIsValid())
      throw Fault("is simulated only as a butterfly with one result");
    t.emit([mask = t(op.getThreadMask()), clamp = t(op.getMaskAndClamp()),
            from = t(op.getVal()), distance = t(op.getOffset()),
            to = t(op.getResult())](Thread &thread) {
      ArrayRef<Thread *> lanes = thread.warp->lanes;
      if (std::ssize(lanes) != ir::kWarpThreads || thread[mask] != UINT32_MAX ||
          thread[clamp] + 1 != lanes.size())
        throw Fault("needs all the lanes of a whole warp");
      thread.asWarp([&] {
        for (auto [number, lane] : llvm::enumerate(lanes))
          (*lane)[to] =
              (*lanes[(number ^ (*lane)[distance]) % lanes.size()])[from];
      });
    });
  }

  Translator &t;
};

} // namespace

bool translateReduceOp(Translator &translator, Operation *op) {
  return dispatch<ir::ReduceOp, tile::ReduceOp, tile::KeepOp, NVVM::ShflOp>(
      op, ReduceOps{translator});
}

} // namespace hetero::simulate
