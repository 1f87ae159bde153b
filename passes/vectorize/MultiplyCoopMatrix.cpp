// Each subgroup reads cooperative matrices of its operands from shared memory,
// and multiplies them. With matrices of 16x16x16 and a worker that has 32x32
// accumulators, every 16 of K become:
//
//   b0 = load B[k, 0 : 16]     b1 = load B[k, 16 : 32]
//   a0 = load A[0 : 16, k]     acc0 += a0 * b0    acc1 += a0 * b1
//   a1 = load A[16 : 32, k]    acc2 += a1 * b0    acc3 += a1 * b1
//
// 1. Vulkan does not say which thread holds which element of a matrix. So the
//    layout here is a nominal one, in which each thread has an equal run of a
//    row. The conversion to SPIR-V makes it true wherever elements are touched,
//    by passing the matrix through the subgroup's scratch memory. Epilogues and
//    reductions thus work as they do for any other instruction.
// 2. A worker has 32 threads. If subgroups are smaller, several of them lie one
//    below another.
// 3. An operand that is held in registers is first written to shared memory.

#include "dialects/hetero/HeteroAttrs.h"
#include "passes/vectorize/Exchange.h"
#include "passes/vectorize/Promotion.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using tile::LayoutRole;

/// Where a thread stands, by rules 1 and 2.
struct MatrixPlace {
  explicit MatrixPlace(const ThreadGroup &group)
      : shape(group.target.matrixShape), threads(group.target.subgroupThreads),
        subgroups(ir::kWarpThreads / threads),
        run(shape[0] * shape[1] / threads),
        worker{group.thread / ir::kWarpThreads / group.schedule.workers[1],
               group.thread / ir::kWarpThreads % group.schedule.workers[1]},
        top(group.thread / threads % subgroups * shape[0]),
        row(group.thread % threads / runsPerRow()),
        runInRow(group.thread % runsPerRow()) {}

  int64_t runsPerRow() const { return shape[1] / run; }
  int64_t workerRows() const { return subgroups * shape[0]; }

  Offset shape;
  int64_t threads, subgroups, run;
  std::array<Int, 2> worker;
  Int top; ///< The subgroup's first row among the worker's.
  Int row, runInRow;
};

/// Rule 3.
Value writeToSharedMemory(const ThreadGroup &group, tile::MmaOp mma,
                          Value operand, const HeldTiles &held) {
  const ThreadLayout &layout = *held.at(operand).layout;
  Exchange exchange(group, mma);
  Value buffer = exchange.allocate(tile::tileTypeOf(operand));
  SharedAccess writer(group.builder, buffer, layout.base, layout.run);
  Evaluator evaluator(group, layout, &held);
  exchange.synchronize();
  emitIf(group.builder, layout.active, [&] {
    for (Offset offset : layout.offsets)
      writer.write(offset,
                   [&](Offset place) { return evaluator.at(operand, place); });
  });
  exchange.synchronize();
  return buffer;
}

/// Reads matrices of A (`side` 0) or B (1) from a buffer.
class MatrixReader {
public:
  MatrixReader(const ThreadGroup &group, Value buffer, int64_t side,
               Value start)
      : builder(group.builder), type(cast<tile::BufferType>(buffer.getType())),
        side(side),
        access(builder, buffer, cornerOf<Value>(start, Int(builder, 0))),
        fragment(tile::FragmentType::get(
            builder.getContext(),
            llvm::divideCeilSigned(
                group.target.matrixShape[side] *
                    ir::cooperativeDepth(type.getElementType(), group.target),
                group.target.subgroupThreads),
            type.getElementType())) {}

  /// `place` is the first row of A or column of B, within the subgroup's part.
  Value read(int64_t place, int64_t k) {
    return tile::CoopLoadOp::create(builder, fragment, access.getMemory(),
                                    access.indexOf(cornerOf(place, k)),
                                    static_cast<LayoutRole>(side),
                                    type.getPitch(),
                                    /*transposed=*/type.getMinor() == 0);
  }

private:
  template <typename T>
  std::array<T, 2> cornerOf(T place, T k) const {
    return side == 0 ? std::array{place, k} : std::array{k, place};
  }

  Builder &builder;
  tile::BufferType type;
  int64_t side;
  SharedAccess access;
  tile::FragmentType fragment;
};

class CoopMatrixLowering final : public RegisterLowering {
public:
  /// The layout's rows and columns are those of one instruction of a worker.
  tile::LayoutAttr chooseLayout(tile::KernelOp kernel) const override {
    ir::Target target = ir::findTarget(kernel).value_or(ir::Target());
    auto [rows, columns] = target.matrixShape;
    return tile::LayoutAttr::get(
        kernel.getContext(), ir::Instruction::CoopMatrix,
        LayoutRole::Accumulator,
        rows * ir::kWarpThreads / target.subgroupThreads, columns, false);
  }
  Offset granule(tile::LayoutAttr layout, Type) const override {
    return {layout.getRows(), layout.getColumns()};
  }
  ThreadLayout distribute(const ThreadGroup &group, tile::LayoutAttr layout,
                          VectorType tile) const override;
  bool convertsInPlace(const ThreadGroup &group, tile::LayoutAttr from,
                       tile::LayoutAttr to, VectorType) const override {
    return from.getRole() != LayoutRole::B && to.getRole() != LayoutRole::B &&
           group.schedule.workers[1] == 1;
  }
  Sharers sharersAlong(const ThreadGroup &group, tile::LayoutAttr,
                       int64_t axis) const override;
  Type fragmentType(const ThreadLayout &layout, Type element) const override {
    if (element.isF32() || element.isInteger(32))
      return tile::FragmentType::get(element.getContext(), layout.run[1],
                                     element);
    return element;
  }
  Fragments multiply(const ThreadGroup &group, tile::MmaOp mma,
                     const HeldTiles &held, const ThreadLayout &layout,
                     Fragments accumulators) const override;
};

/// An operand is laid out as an accumulator is, but every worker has all of K.
ThreadLayout CoopMatrixLowering::distribute(const ThreadGroup &group,
                                            tile::LayoutAttr attribute,
                                            VectorType tile) const {
  MatrixPlace place(group);
  ThreadLayout layout{.run = {1, place.run},
                      .part = group.workerTile(tile.getShape())};
  std::array<Int, 2> worker = place.worker;
  if (attribute.getRole() != LayoutRole::Accumulator) {
    int64_t kAxis = 1 - llvm::to_underlying(attribute.getRole());
    layout.part[kAxis] = tile.getDimSize(kAxis);
    layout.active =
        std::exchange(worker[kAxis], Int(group.builder, 0)).equals(0);
  }
  Int top = worker[0] * layout.part[0] + place.top,
      left = worker[1] * layout.part[1];
  layout.warpBase = {top, left};
  layout.base = {top + place.row, left + place.runInRow * place.run};
  for (int64_t row = 0; row < layout.part[0]; row += place.workerRows())
    for (int64_t column = 0; column < layout.part[1]; column += place.shape[1])
      for (int64_t i = 0; i < place.run; ++i)
        layout.offsets.push_back({row, column + i});
  return layout;
}

Sharers CoopMatrixLowering::sharersAlong(const ThreadGroup &group,
                                         tile::LayoutAttr, int64_t axis) const {
  MatrixPlace place(group);
  int64_t inWorker = axis == 0 ? place.workerRows() : place.runsPerRow();
  Int own = axis == 0 ? place.top + place.row : place.runInRow;
  return {{},
          group.schedule.workers[axis] * inWorker,
          place.worker[axis] * inWorker + own};
}

Fragments CoopMatrixLowering::multiply(const ThreadGroup &group,
                                       tile::MmaOp mma, const HeldTiles &held,
                                       const ThreadLayout &layout,
                                       Fragments accumulators) const {
  Builder &builder = group.builder;
  std::array<std::optional<MatrixReader>, 2> readers;
  for (int64_t side : {0, 1}) {
    Value operand = mma->getOperand(side);
    readers[side].emplace(group,
                          held.contains(operand)
                              ? writeToSharedMemory(group, mma, operand, held)
                              : operand,
                          side, layout.warpBase[side]);
  }

  Type type = accumulators.front().getType();
  Fragments partial = accumulators;
  if (mma.getPromoteAcc()) {
    Value zero = zeroOf(builder, stepSumType(mma));
    llvm::fill(partial, pack(builder, fragmentType(layout, zero.getType()),
                             SmallVector<Value>(lengthOf(type), zero)));
  }

  VectorType tileOfA = tile::tileTypeOf(mma.getA());
  int64_t step = ir::cooperativeDepth(tileOfA.getElementType(), group.target);
  for (int64_t k = 0; k < tileOfA.getDimSize(1); k += step) {
    std::array<DenseMap<int64_t, Value>, 2> operands;
    auto read = [&](int64_t side, int64_t place) {
      Value &matrix = operands[side][place];
      return matrix = matrix ? matrix : readers[side]->read(place, k);
    };
    for (int64_t column = 0; column < layout.part[1];
         column += group.target.matrixShape[1])
      read(1, column);
    for (auto [index, acc] : llvm::enumerate(partial)) {
      auto [row, column] = layout.offsets[index * lengthOf(type)];
      Value a = read(0, row);
      acc = tile::CoopMmaOp::create(builder, a, read(1, column), acc,
                                    mma.getUnsignedA());
    }
  }

  Evaluator scales(group, layout, &held);
  if (mma.getPromoteAcc())
    for (auto [number, acc, part] : llvm::enumerate(accumulators, partial))
      part = promoteFragment(builder, mma, scales, number, acc, part);
  return partial;
}

} // namespace

const InstructionLowering &coopMatrixLowering() {
  static const CoopMatrixLowering lowering;
  return lowering;
}

} // namespace hetero::passes
