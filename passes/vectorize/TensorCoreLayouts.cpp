// The layouts of `mma.sync` and `wgmma`, from the PTX ISA's "Matrix Fragments
// for mma.m16n8k16" and wgmma's "Register Fragments".
//
// The accumulator is made of 16x8 blocks. Lane l holds four elements of each:
// columns 2 (l % 4) and the next, in row l / 4 and in the row 8 further down.
//
//              columns 0-1   2-3      4-5      6-7
//   rows 0, 8  lane 0        lane 1   lane 2   lane 3
//   rows 1, 9  lane 4        lane 5   lane 6   lane 7
//   ...
//
// The four warps of a warpgroup lie one below another.
//
// A is laid out alike, except that a lane holds one register's worth of
// neighbours along K, and B is its transpose. For 16-bit elements that is two
// neighbours again. So the result of one product is the A of the next without
// any element moving, if each worker has whole rows.

#include "passes/vectorize/InstructionLowering.h"

#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::kMmaColumns;
using ir::kWarpRows;
using tile::LayoutRole;

/// Four neighbouring lanes share a line, and so a warp covers eight at once.
constexpr int64_t kQuad = 4, kLines = 8;

int64_t warpsPerWorker(ir::Instruction instruction) {
  return ir::MatrixInstruction::of(instruction).threadsPerWorker /
         ir::kWarpThreads;
}

/// The elements of an operand that one register holds.
int64_t elementsPerRegister(Type element) {
  return ir::instructionDepth(ir::elementBytes(element)) / (2 * kQuad);
}

/// Where the warp's part starts, if each worker has a part of this size.
std::array<Int, 2> cornerOfWarp(const ThreadGroup &group, Offset part) {
  int64_t warps = warpsPerWorker(group.schedule.instruction);
  Int warp(group.builder, group.warp);
  Int worker = warp / warps;
  Int workerTop = worker / group.schedule.workers[1] * part[0];
  Int top = workerTop + warp % warps * kWarpRows;
  return {top, worker % group.schedule.workers[1] * part[1]};
}

ThreadLayout accumulatorLayout(const ThreadGroup &group, VectorType tile) {
  int64_t height = warpsPerWorker(group.schedule.instruction) * kWarpRows;
  Offset part = group.workerTile(tile.getShape());
  Int lane = group.lane();
  auto [top, left] = cornerOfWarp(group, part);
  ThreadLayout layout{.base = {top + lane / kQuad, left + lane % kQuad * 2},
                      .run = {1, 2},
                      .warpBase = {top, left},
                      .part = part};
  for (int64_t row = 0; row < part[0]; row += height)
    for (int64_t column = 0; column < part[1]; column += kMmaColumns)
      layout.offsets.append({{row, column},
                             {row, column + 1},
                             {row + kLines, column},
                             {row + kLines, column + 1}});
  return layout;
}

/// For A (`side` 0) or B (1).
ThreadLayout operandLayout(const ThreadGroup &group, VectorType tile,
                           int64_t side) {
  int64_t kAxis = 1 - side, run = elementsPerRegister(tile.getElementType());
  Offset part = group.workerTile(tile.getShape());
  Int lane = group.lane();
  ThreadLayout layout;
  Int corner = cornerOfWarp(group, part)[side];
  layout.base[side] = corner + lane / kQuad;
  layout.base[kAxis] = lane % kQuad * run;
  layout.run[kAxis] = run;
  // The workers along the result's other axis hold the same elements.
  layout.active = cornerOfWarp(group, {1, 1})[kAxis].equals(0);

  int64_t period =
      kWarpRows * (side == 0 ? warpsPerWorker(group.schedule.instruction) : 1);
  for (int64_t place = 0; place < part[side]; place += period)
    for (int64_t line : {place, place + kLines})
      for (int64_t k = 0; k < tile.getDimSize(kAxis); k += kQuad * run)
        for (int64_t i : llvm::seq(run))
          layout.offsets.push_back(side == 0 ? Offset{line, k + i}
                                             : Offset{k + i, line});
  return layout;
}

} // namespace

tile::LayoutAttr TensorCoreLowering::chooseLayout(tile::KernelOp kernel) const {
  return tile::LayoutAttr::get(kernel.getContext(),
                               kernel.getSchedule().getValue().instruction,
                               LayoutRole::Accumulator, 1, 1, false);
}

Offset TensorCoreLowering::granule(tile::LayoutAttr layout,
                                   Type element) const {
  int64_t rows = warpsPerWorker(layout.getInstruction()) * kWarpRows;
  if (layout.getRole() == LayoutRole::Accumulator)
    return {rows, kMmaColumns};
  int64_t depth = ir::instructionDepth(ir::elementBytes(element));
  return layout.getRole() == LayoutRole::A ? Offset{rows, depth}
                                           : Offset{depth, 2 * kMmaColumns};
}

ThreadLayout TensorCoreLowering::distribute(const ThreadGroup &group,
                                            tile::LayoutAttr layout,
                                            VectorType tile) const {
  if (layout.getRole() == LayoutRole::Accumulator)
    return accumulatorLayout(group, tile);
  return operandLayout(group, tile, llvm::to_underlying(layout.getRole()));
}

bool TensorCoreLowering::convertsInPlace(const ThreadGroup &group,
                                         tile::LayoutAttr from,
                                         tile::LayoutAttr to,
                                         VectorType tile) const {
  return from.getRole() != LayoutRole::B && to.getRole() != LayoutRole::B &&
         elementsPerRegister(tile.getElementType()) == 2 &&
         group.schedule.workers[1] == 1;
}

/// A row lies in four neighbouring lanes of each worker that it crosses, and a
/// column in every fourth lane of each warp.
Sharers TensorCoreLowering::sharersAlong(const ThreadGroup &group,
                                         tile::LayoutAttr layout,
                                         int64_t axis) const {
  int64_t warps = warpsPerWorker(layout.getInstruction());
  auto [top, left] = cornerOfWarp(group, {warps * kWarpRows, 1});
  if (axis == 1)
    return {{1, 2}, group.schedule.workers[1], left};
  return {{4, 8, 16}, group.schedule.workers[0] * warps, top / kWarpRows};
}

SmallVector<Value> operandRegisters(Builder &builder, const HeldTile &operand,
                                    int64_t side, int64_t place, int64_t k) {
  int64_t kAxis = 1 - side, run = operand.layout->run[kAxis];
  auto registerAt = [&](Offset offset) -> Value {
    // An operand's fragments are single elements, and those of a register
    // follow each other.
    ArrayRef<Value> elements =
        ArrayRef(operand.fragments).slice(operand.indexOf(offset), run);
    if (run == 1)
      return elements.front();
    Value packed =
        pack(builder, VectorType::get(run, elements[0].getType()), elements);
    Value word = vector::BitCastOp::create(
        builder, VectorType::get(1, builder.getI32Type()), packed);
    return vector::ExtractOp::create(builder, word, 0);
  };
  Offset corner, half;
  corner[side] = place;
  corner[kAxis] = k;
  half[side] = kLines;
  half[kAxis] = kQuad * run;
  SmallVector<Value> registers;
  for (int64_t second : {0, 1})
    for (int64_t first : {0, 1})
      registers.push_back(registerAt(
          {corner[0] + first * half[0], corner[1] + second * half[1]}));
  return registers;
}

} // namespace hetero::passes
