// For each k, a thread adds the outer product of its rows of A and its columns
// of B to its accumulators. With two rows and two columns:
//
//   acc00 = fma(A[row0, k], B[k, col0], acc00)
//   acc01 = fma(A[row0, k], B[k, col1], acc01)
//   acc11 = fma(A[row1, k], B[k, col1], acc11)
//   acc10 = fma(A[row1, k], B[k, col0], acc10)
//
// NVIDIA's register file has two banks, and each gives one operand in a cycle.
// An FMA therefore issues at full rate only if it shares an operand with the
// one before it, and has the other two in different banks. ptxas assigns the
// banks, and does so well if the FMAs come in the right order.
//
// 1. The FMAs go along the thread's rows or its columns, whichever are the
//    shorter. Every other line goes backwards, so that the turns share an
//    operand too.
// 2. If an operand is read in vectors along K, its lines are the outer ones. In
//    a large accumulator, each line uses up its vector before the next begins.
//    ptxas would otherwise move the FMAs into that order to save registers.
// 3. Operands are read some FMAs before their first use.
// 4. A long K step is a loop, so that it fits the instruction cache.
//
// Each accumulator takes its products in the order of K, whatever the rest.

#include "passes/vectorize/InstructionLowering.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

/// In FMAs: the most that a loop's body should have, and how far reads lead.
constexpr int64_t kLongestBody = 1024;
constexpr size_t kReadAhead = 64;
constexpr int64_t kSmallAccumulator = 64;

/// One FMA: an index into the layout's offsets, and a place along K.
struct Product {
  int64_t element, k;
};

bool isReadAlongK(tile::MmaOp mma, int side) {
  auto buffer = dyn_cast<tile::BufferType>(mma->getOperand(side).getType());
  return buffer && buffer.getMinor() != side;
}

/// Rules 1 and 2, for a thread that holds `size` accumulators.
SmallVector<Product> orderProducts(tile::MmaOp mma, Offset size, int64_t depth,
                                   int64_t runOfK) {
  bool isMixed = isReadAlongK(mma, 0) != isReadAlongK(mma, 1);
  int outer = (isMixed ? isReadAlongK(mma, 1) : size[1] > size[0]) ? 1 : 0;
  bool isLarge = size[0] * size[1] > kSmallAccumulator;
  int64_t together = isLarge && isReadAlongK(mma, outer) ? runOfK : 1;
  int64_t length = size[1 - outer];

  SmallVector<Product> products;
  bool isBackwards = false;
  auto addLine = [&](int64_t line, int64_t k) {
    for (int64_t i = 0; i < length; ++i) {
      Offset place;
      place[outer] = line;
      place[1 - outer] = isBackwards ? length - 1 - i : i;
      products.push_back({place[0] * size[1] + place[1], k});
    }
    isBackwards = together == 1 && !isBackwards;
  };
  for (int64_t first = 0; first < depth; first += together)
    for (int64_t line = 0; line < size[outer]; ++line)
      for (int64_t k = first; k < first + together; ++k)
        addLine(line, k);
  return products;
}

/// Multiplies `depth` elements of K from `start` on, without a loop.
Fragments multiplyUnrolled(const ThreadGroup &group, tile::MmaOp mma,
                           const HeldTiles &held, const ThreadLayout &layout,
                           Fragments accumulators, Value start, int64_t depth) {
  Builder &builder = group.builder;
  int64_t runOfK = std::gcd(depth, group.schedule.vector);
  Evaluator a(group,
              {.base = {layout.base[0], start}, .run = {layout.run[0], runOfK}},
              &held);
  Evaluator b(group,
              {.base = {start, layout.base[1]}, .run = {runOfK, layout.run[1]}},
              &held);
  SmallVector<Value> sums;
  for (Value fragment : accumulators)
    sums.append(unpack(builder, fragment));

  SmallVector<Product> products =
      orderProducts(mma, layout.part, depth, runOfK);
  // An operand may be computed, and is so only once.
  std::map<Offset, Value> ofA, ofB;
  SmallVector<std::array<Value, 2>> factors;
  auto read = [&](Product product) {
    auto [row, column] = layout.offsets[product.element];
    Value &x = ofA[{row, product.k}], &y = ofB[{product.k, column}];
    x = x ? x : a.at(mma.getA(), {row, product.k});
    y = y ? y : b.at(mma.getB(), {product.k, column});
    factors.push_back({x, y});
  };
  for (auto [index, product] : llvm::enumerate(products)) {
    while (factors.size() < std::min(index + kReadAhead, products.size()))
      read(products[factors.size()]);
    Value &sum = sums[product.element];
    sum = multiplyAdd(builder, factors[index][0], factors[index][1], sum);
  }

  Type type = accumulators.front().getType();
  int64_t length = lengthOf(type);
  for (auto [index, fragment] : llvm::enumerate(accumulators))
    fragment =
        pack(builder, type, ArrayRef(sums).slice(index * length, length));
  return accumulators;
}

/// Rule 4: how much of a K step of `depth` one trip of the loop takes.
int64_t unrolledDepth(const ThreadGroup &group, Offset part, int64_t depth) {
  if (group.target.kind != ir::Target::Kind::Nvidia || !group.schedule.promote)
    return depth;
  auto [rows, columns] = part;
  while (rows * columns * depth > kLongestBody &&
         depth % (2 * group.schedule.vector) == 0)
    depth /= 2;
  return depth;
}

void forbidUnrolling(Builder &builder, Operation *loop) {
  MLIRContext *context = builder.getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/builder.getBoolAttr(true), {}, {}, {}, {}, {}, {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

/// The axis along which an operand is contiguous in memory, or -1.
int64_t contiguousAxisOf(Value operand) {
  if (auto buffer = dyn_cast<tile::BufferType>(operand.getType()))
    return buffer.getMinor();
  tile::LoadOp load = tile::findLoad(operand);
  return load ? tile::Window::of(load).contiguousAxis() : -1;
}

class FmaLowering final : public RegisterLowering {
public:
  tile::LayoutAttr chooseLayout(tile::KernelOp kernel) const override;
  Offset granule(tile::LayoutAttr, Type) const override { return {1, 1}; }
  ThreadLayout distribute(const ThreadGroup &group, tile::LayoutAttr layout,
                          VectorType tile) const override;
  Sharers sharersAlong(const ThreadGroup &group, tile::LayoutAttr layout,
                       int64_t axis) const override {
    return gridSharers(group, layout.getCompact(), axis);
  }
  Type fragmentType(const ThreadLayout &layout, Type element) const override {
    return layout.run[1] == 1 ? element
                              : VectorType::get(layout.run[1], element);
  }
  Fragments multiply(const ThreadGroup &group, tile::MmaOp mma,
                     const HeldTiles &held, const ThreadLayout &layout,
                     Fragments accumulators) const override;
  void leaveLoop(const ThreadGroup &group,
                 Fragments &accumulators) const override;
};

/// A thread takes neighbouring rows if an A is contiguous along M, and
/// neighbouring columns if a B is contiguous along N. An operand that is
/// contiguous along K is read in vectors along K, and neighbouring threads take
/// neighbouring lines.
///
/// Without a product, a kernel that transposes gives each thread a square, so
/// that both its loads and its stores are vectors.
tile::LayoutAttr FmaLowering::chooseLayout(tile::KernelOp kernel) const {
  const ir::Schedule &schedule = kernel.getSchedule().getValue();
  Offset run = {1, 1};
  bool hasProduct = false, compact = false;
  kernel.walk([&](tile::MmaOp mma) {
    int64_t widest = ir::kVectorBytes / ir::elementBytes(mma.getType());
    for (int64_t side : {0, 1})
      if (contiguousAxisOf(mma->getOperand(side)) == side)
        run[side] = std::max(run[side], std::min(schedule.vector, widest));
    hasProduct = true;
    compact |= !tile::isTile(mma.getA().getType());
  });
  if (!hasProduct) {
    kernel.walk([&](tile::LoadOp load) {
      bool isOneColumn = load.getType().getDimSize(1) < schedule.tile[1];
      compact |= !isOneColumn && tile::Window::of(load).contiguousAxis() == 0;
    });
    run = {compact ? schedule.vector : 1, schedule.vector};
  }
  return tile::LayoutAttr::get(kernel.getContext(), schedule.instruction,
                               tile::LayoutRole::Accumulator, run[0], run[1],
                               compact);
}

/// A thread holds its accumulators' rows of A, or their columns of B.
ThreadLayout FmaLowering::distribute(const ThreadGroup &group,
                                     tile::LayoutAttr layout,
                                     VectorType tile) const {
  Offset run = {layout.getRows(), layout.getColumns()};
  if (layout.getRole() == tile::LayoutRole::Accumulator)
    return gridLayout(group, tile.getShape(), run, layout.getCompact());
  int64_t kAxis = 1 - llvm::to_underlying(layout.getRole());
  SmallVector<int64_t> shape(tile.getShape());
  shape[kAxis] = group.schedule.workers[kAxis];
  ThreadLayout lines = gridLayout(group, shape, run, layout.getCompact());
  replicate(group.builder, lines, kAxis, tile.getDimSize(kAxis));
  return lines;
}

Fragments FmaLowering::multiply(const ThreadGroup &group, tile::MmaOp mma,
                                const HeldTiles &held,
                                const ThreadLayout &layout,
                                Fragments accumulators) const {
  Builder &builder = group.builder;
  int64_t depth = tile::tileTypeOf(mma.getA()).getDimSize(1);
  // Registers cannot be indexed by a loop's counter.
  bool isHeld = held.contains(mma.getA()) || held.contains(mma.getB());
  int64_t trip = isHeld ? depth : unrolledDepth(group, layout.part, depth);
  Value zero = Int(builder, 0);
  if (trip == depth)
    return multiplyUnrolled(group, mma, held, layout, std::move(accumulators),
                            zero, depth);
  Value end = Int(builder, depth), step = Int(builder, trip);
  ResultRange sums = emitFor(
      builder, zero, end, step, accumulators, [&](Int k, ValueRange carried) {
        return multiplyUnrolled(group, mma, held, layout, carried, k, trip);
      });
  forbidUnrolling(builder, sums.front().getOwner());
  return sums;
}

/// A vector store takes neighbouring registers, which would fix the banks of
/// the accumulators throughout the K loop. Adding zero to the finished sums is
/// a copy that no compiler removes, and so leaves the banks to ptxas.
void FmaLowering::leaveLoop(const ThreadGroup &group,
                            Fragments &accumulators) const {
  if (group.target.kind != ir::Target::Kind::Nvidia)
    return;
  for (Value &fragment : accumulators)
    if (auto type = dyn_cast<VectorType>(fragment.getType());
        type && type.getElementType().isF32())
      fragment = arith::AddFOp::create(group.builder, fragment,
                                       zeroOf(group.builder, type));
}

} // namespace

Value multiplyAdd(Builder &builder, Value x, Value y, Value acc) {
  if (getElementTypeOrSelf(acc).isInteger())
    return arith::AddIOp::create(builder, acc,
                                 arith::MulIOp::create(builder, x, y));
  if (isa<VectorType>(acc.getType()))
    return vector::FMAOp::create(builder, x, y, acc);
  return math::FmaOp::create(builder, x, y, acc);
}

const InstructionLowering &fmaLowering() {
  static const FmaLowering lowering;
  return lowering;
}

} // namespace hetero::passes
