// Reduces each row, or each column, of a tile that many threads hold. Here both
// are called *lines*. Take the rows of a 64x128 accumulator of `mma.sync`, with
// 2x2 warps. A lane holds 16 elements of each of its rows, and
//
// 1. combines those by itself;
// 2. swaps with the lanes whose numbers differ by 1 and then by 2, which hold
//    the rest of the warp's 64 columns;
// 3. meets the other warp of its rows in shared memory; and
// 4. combines the total with the init.
//
// Every thread that held a part of a line ends with the whole line's result, so
// a map can broadcast it with no further exchange. With `workers = [n, 1]`, as
// attention has, step 3 falls away.
//
// Elements past `count` are replaced by the identities. A reduction without
// identities is in order: one thread holds each line, and starts from the init.

#include "passes/vectorize/Reduce.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "passes/vectorize/Exchange.h"

#include <deque>

using namespace mlir;

namespace hetero::passes {
namespace {

/// One value for each of the reduction's results.
using Totals = SmallVector<Value, 2>;

/// The value of the lane whose number differs by `mask`. A shuffle moves 32
/// bits.
Value shuffle(Builder &builder, Value value, int64_t mask) {
  Type type = value.getType(), i32 = builder.getI32Type();
  if (type.isF32() || type == i32) {
    Value everyLane = Int(builder, -1), distance = Int(builder, mask);
    return NVVM::ShflOp::create(builder, type, everyLane, value, distance,
                                Int(builder, ir::kWarpThreads - 1),
                                NVVM::ShflKind::bfly, UnitAttr());
  }
  IntegerType whole = builder.getIntegerType(type.getIntOrFloatBitWidth());
  auto move = [&](Int bits) {
    return Int(builder, shuffle(builder, bits.to(i32), mask)).to(whole);
  };
  Int bits(builder, builder.createOrFold<arith::BitcastOp>(whole, value));
  Int other = move(bits);
  if (whole.getWidth() > 32)
    other = other + (move(bits >> 32) << 32);
  return builder.createOrFold<arith::BitcastOp>(type, other);
}

/// Memory has no single bits, so an i1 goes through it as a byte.
Type typeInMemory(Type type) {
  return type.isInteger(1) ? IntegerType::get(type.getContext(), 8) : type;
}

/// How many of `sets` sets a thread combines in one round. Each thread reads
/// them all, so many sets take several rounds.
int64_t radixOf(int64_t sets) {
  constexpr int64_t kMostInOneRound = 32, kRadix = 16;
  if (sets > kMostInOneRound)
    for (int64_t radix = kRadix; radix > 1; --radix)
      if (sets % radix == 0)
        return radix;
  return sets;
}

class Reducer {
public:
  Reducer(const ThreadGroup &group, tile::ReduceOp reduce, Evaluator &inputs,
          Evaluator &inits)
      : group(group), builder(group.builder), reduce(reduce),
        axis(reduce.getAxisAttr().getInt()), inputs(inputs), inits(inits) {}

  SmallVector<Fragments> run(const Sharers &sharers);

private:
  Totals combine(ValueRange accumulators, ValueRange elements);
  Totals select(Value condition, Totals chosen, ValueRange others);
  static Totals read(Evaluator &evaluator, ValueRange tiles, Offset offset);
  void combineInThread();
  void combineByShuffle(int64_t mask);
  void combineInSharedMemory(const Sharers &sharers);

  const ThreadGroup &group;
  Builder &builder;
  tile::ReduceOp reduce;
  int64_t axis;
  Evaluator &inputs, &inits;
  std::map<int64_t, Totals> lines; ///< By their offset across the axis.
};

Totals Reducer::combine(ValueRange accumulators, ValueRange elements) {
  Block &body = *reduce.getBody();
  IRMapping mapping;
  mapping.map(body.getArguments().take_front(accumulators.size()),
              accumulators);
  mapping.map(body.getArguments().take_back(elements.size()), elements);
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector<2>(
      body.getTerminator()->getOperands(),
      [&](Value next) { return mapping.lookupOrDefault(next); });
}

/// A null `condition` holds.
Totals Reducer::select(Value condition, Totals chosen, ValueRange others) {
  if (condition)
    for (auto [value, other] : llvm::zip_equal(chosen, others))
      value = builder.createOrFold<arith::SelectOp>(condition, value, other);
  return chosen;
}

Totals Reducer::read(Evaluator &evaluator, ValueRange tiles, Offset offset) {
  return llvm::map_to_vector<2>(
      tiles, [&](Value tile) { return evaluator.at(tile, offset); });
}

void Reducer::combineInThread() {
  const ThreadLayout &layout = inputs.getLayout();
  Value remaining;
  if (reduce.getCount())
    remaining = Int(builder, reduce.getCount()) - layout.base[axis];
  for (Offset offset : layout.offsets) {
    Totals elements = read(inputs, reduce.getInputs(), offset);
    Value counts = remaining
                       ? Int(builder, remaining).exceeds(offset[axis]).get()
                       : Value();
    Totals &line = lines[offset[1 - axis]];
    if (reduce.getIdentities().empty()) {
      line = select(counts, combine(line, elements), line);
    } else {
      elements = select(counts, elements, reduce.getIdentities());
      line = line.empty() ? elements : combine(line, elements);
    }
  }
}

void Reducer::combineByShuffle(int64_t mask) {
  for (Totals &line : llvm::make_second_range(lines)) {
    Totals others = llvm::map_to_vector<2>(
        line, [&](Value own) { return shuffle(builder, own, mask); });
    line = combine(line, others);
  }
}

/// Each result has a buffer, with a row for each line and a column for each
/// set. A round combines the sets whose numbers differ in one digit.
void Reducer::combineInSharedMemory(const Sharers &sharers) {
  const ThreadLayout &layout = inputs.getLayout();
  Exchange exchange(group, reduce);
  SmallVector<Value> buffers;
  for (Value result : reduce.getResults()) {
    VectorType type = tile::tileTypeOf(result);
    buffers.push_back(exchange.allocate(
        VectorType::get({type.getNumElements(), sharers.sets},
                        typeInMemory(type.getElementType()))));
  }
  Value writes = layout.active;
  if (int64_t lanes = llvm::sum_of(sharers.laneMasks)) {
    Int isFirst = (group.lane() & lanes).equals(0);
    writes = writes ? isFirst & writes : isFirst;
  }

  Value firstLine = layout.base[1 - axis];
  Int set(builder, sharers.set);
  for (int64_t stride = 1; stride < sharers.sets;) {
    exchange.synchronize();
    emitIf(builder, writes, [&] {
      for (auto [index, buffer] : llvm::enumerate(buffers)) {
        SharedAccess own(builder, buffer,
                         exchange.baseIn(buffer, {firstLine, set}));
        for (auto &[line, totals] : lines) {
          Value total = totals[index];
          total = Int(builder, total).to(typeInMemory(total.getType()));
          own.write({line, 0}, [&](Offset) { return total; });
        }
      }
    });
    exchange.synchronize();

    int64_t radix = radixOf(sharers.sets / stride);
    Int firstSet = set - set / stride % radix * stride;
    std::deque<SharedAccess> others;
    for (Value buffer : buffers)
      others.emplace_back(builder, buffer,
                          exchange.baseIn(buffer, {firstLine, firstSet}),
                          Offset{1, stride == 1 ? radix : 1});
    for (auto &[line, totals] : lines)
      for (int64_t digit : llvm::seq(radix)) {
        Totals next;
        for (auto [other, total] : llvm::zip_equal(others, totals))
          next.push_back(Int(builder, other.read({line, digit * stride}))
                             .to(total.getType()));
        totals = digit == 0 ? next : combine(totals, next);
      }
    stride *= radix;
  }
}

SmallVector<Fragments> Reducer::run(const Sharers &sharers) {
  ArrayRef<Offset> offsets = inits.getLayout().offsets;
  bool isInOrder = reduce.getIdentities().empty();
  if (isInOrder)
    for (Offset offset : offsets)
      lines[offset[1 - axis]] = read(inits, reduce.getInits(), offset);
  combineInThread();
  for (int64_t mask : sharers.laneMasks)
    combineByShuffle(mask);
  if (sharers.sets > 1)
    combineInSharedMemory(sharers);

  SmallVector<Fragments> results(reduce.getNumResults());
  for (Offset offset : offsets) {
    Totals totals = lines[offset[1 - axis]];
    if (!isInOrder)
      totals = combine(read(inits, reduce.getInits(), offset), totals);
    for (auto [result, total] : llvm::zip_equal(results, totals))
      result.push_back(total);
  }
  return results;
}

} // namespace

SmallVector<Fragments> emitReduce(const ThreadGroup &group,
                                  tile::ReduceOp reduce, const Sharers &sharers,
                                  Evaluator &inputs, Evaluator &inits) {
  return Reducer(group, reduce, inputs, inits).run(sharers);
}

} // namespace hetero::passes
