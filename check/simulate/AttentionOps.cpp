// Attention as its formula says, a row at a time and in f64.

#include "check/simulate/Tensors.h"

using namespace mlir;

namespace hetero::simulate {
namespace {

using ir::AttentionOp;

class SimulatedAttention {
public:
  SimulatedAttention(Translator &t, AttentionOp op)
      : op(op), inputs(ElementInput::allOf(t, op)),
        results(PendingTensor::allOf(t, op.getResults(), op.getSizes())),
        format(NumberFormat::of(op.getAccumulatorType())),
        code(t.translateScalarCode(op.getScores().front())) {}

  void operator()(Thread &thread) const;

private:
  struct Row {
    double top = 0, total = 0;
    std::vector<double> sums;
  };

  GlobalTensor &tensorOf(Thread &thread, unsigned input) const {
    return thread.launch->machine.tensor(thread[inputs[input].from]);
  }
  int64_t sizeOf(Thread &thread, unsigned input, int64_t side) const {
    return tensorOf(thread, input).sizes[op.findMatrixAxis(input, side)];
  }
  double read(Thread &thread, unsigned input, Indices position, int64_t row,
              int64_t column) const {
    position.end()[-2] = row;
    position.back() = column;
    return tensorOf(thread, input)
        .format.decode(inputs[input].read(thread, position));
  }
  Row computeRow(Thread &thread, Indices position, int64_t first,
                 int64_t slices) const;

  mutable AttentionOp op;
  std::vector<ElementInput> inputs;
  std::vector<PendingTensor> results;
  NumberFormat format;
  ScalarBody code;
};

/// Any split of the keys gives the same result, once its slices are combined.
SimulatedAttention::Row SimulatedAttention::computeRow(Thread &thread,
                                                       Indices position,
                                                       int64_t first,
                                                       int64_t slices) const {
  int64_t query = position.end()[-2];
  Row row{.top = -std::numeric_limits<float>::max(),
          .sums = std::vector<double>(sizeOf(thread, AttentionOp::V, 1))};
  if (format.bits == 64)
    row.top = std::numeric_limits<double>::lowest();
  std::vector<std::pair<int64_t, double>> scores;
  for (int64_t key = first; key < sizeOf(thread, AttentionOp::K, 0);
       key += slices) {
    double product = 0;
    for (int64_t i : llvm::seq(sizeOf(thread, AttentionOp::K, 1)))
      product += read(thread, AttentionOp::Q, position, query, i) *
                 read(thread, AttentionOp::K, position, key, i);
    thread[code.arguments[0]] = format.encode(product);
    position.back() = key;
    scores.emplace_back(
        key, format.decode(runBody(
                 thread, code,
                 ArrayRef(inputs).drop_front(AttentionOp::FirstOfScores),
                 position)));
    row.top = std::fmax(row.top, scores.back().second);
  }
  for (auto [key, score] : scores) {
    double weight = std::exp(score - row.top);
    row.total += weight;
    for (auto [i, sum] : llvm::enumerate(row.sums))
      sum += weight * read(thread, AttentionOp::V, position, key,
                           static_cast<int64_t>(i));
  }
  return row;
}

void SimulatedAttention::operator()(Thread &thread) const {
  SmallVector<GlobalTensor *> outs;
  for (const PendingTensor &result : results)
    result.allocate(thread);
  for (const PendingTensor &result : results)
    outs.push_back(&thread.launch->machine.tensor(thread[result.to]));
  auto write = [&](size_t result, const Indices &at, double value) {
    GlobalTensor &out = *outs[result];
    out.format.store(out.format.encode(value), out.at(at));
  };
  bool isSplit = op.getSlices();
  bool givesZeros =
      op.getZeroIfMasked() || sizeOf(thread, AttentionOp::K, 0) == 0;
  SmallVector<int64_t> axes = op.getAxesOfResult();
  forEachPosition(ArrayRef(outs[0]->sizes).drop_back(), [&](Indices at) {
    Indices position(axes.size());
    for (auto [axis, index] :
         llvm::zip(axes, ArrayRef(at).drop_front(isSplit ? 1 : 0)))
      position[axis] = index;
    Row row = computeRow(thread, position, isSplit ? at[0] : 0,
                         isSplit ? outs[0]->sizes[0] : 1);
    if (isSplit) {
      write(1, at, row.top);
      write(2, at, row.total);
    }
    bool isDivided = !isSplit && (row.total != 0 || !givesZeros);
    at.push_back(0);
    for (double sum : row.sums) {
      write(0, at, isDivided ? sum / row.total : sum);
      ++at.back();
    }
  });
}

} // namespace

void translateAttention(Translator &translator, AttentionOp op) {
  translator.emit(SimulatedAttention(translator, op));
}

} // namespace hetero::simulate
