// The half of a matrix instruction's interface that builds IR: its layouts and
// its lowering. The other half is dialects/hetero/MatrixInstruction.h.

#ifndef HETERO_PASSES_VECTORIZE_INSTRUCTIONLOWERING_H
#define HETERO_PASSES_VECTORIZE_INSTRUCTIONLOWERING_H

#include "dialects/hetero/MatrixInstruction.h"
#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

class InstructionLowering {
public:
  static const InstructionLowering &of(ir::Instruction instruction);

  InstructionLowering() = default;
  InstructionLowering(const InstructionLowering &) = delete;
  InstructionLowering &operator=(const InstructionLowering &) = delete;
  virtual ~InstructionLowering() = default;

  /// Gives a layout to each tile that it holds in registers. Running this again
  /// changes nothing.
  virtual mlir::LogicalResult assignLayouts(tile::KernelOp kernel) const {
    return mlir::success();
  }
  /// Replaces the kernel's block ops with the code of one thread.
  virtual mlir::LogicalResult vectorize(tile::KernelOp kernel,
                                        const ir::Schedule &schedule) const = 0;
};

/// An instruction whose accumulator is spread over the registers of many
/// threads. All of these share one vectoriser, which asks them the rest.
class RegisterLowering : public InstructionLowering {
public:
  mlir::LogicalResult assignLayouts(tile::KernelOp kernel) const final;
  mlir::LogicalResult vectorize(tile::KernelOp kernel,
                                const ir::Schedule &schedule) const final;

  // Layouts.

  /// The layout for all accumulators of `kernel`.
  virtual tile::LayoutAttr chooseLayout(tile::KernelOp kernel) const = 0;
  /// What the rows and columns of a worker's part must be multiples of.
  virtual Offset granule(tile::LayoutAttr layout, mlir::Type element) const = 0;
  /// The elements that a thread holds of a `tile` of whole granules.
  virtual ThreadLayout distribute(const ThreadGroup &group,
                                  tile::LayoutAttr layout,
                                  mlir::VectorType tile) const = 0;
  /// Whether a thread that holds `tile` in the layout `from` has all its
  /// elements of the other layout `to`, at the same offsets.
  virtual bool convertsInPlace(const ThreadGroup &group, tile::LayoutAttr from,
                               tile::LayoutAttr to,
                               mlir::VectorType tile) const {
    return false;
  }
  /// The threads that hold parts of the same line along `axis` of an
  /// accumulator.
  virtual Sharers sharersAlong(const ThreadGroup &group,
                               tile::LayoutAttr layout, int64_t axis) const = 0;

  // Code.

  /// The type of one fragment of an accumulator. It may be opaque, if `pack`
  /// and `unpack` know it.
  virtual mlir::Type fragmentType(const ThreadLayout &layout,
                                  mlir::Type element) const = 0;
  /// Takes the accumulator's layout and fragments, and gives the new fragments.
  /// An operand is a buffer, one of the `held` tiles, or has no layout.
  virtual Fragments multiply(const ThreadGroup &group, tile::MmaOp mma,
                             const HeldTiles &held, const ThreadLayout &layout,
                             Fragments accumulators) const = 0;
  /// Waits until at most `pending` asynchronous products still run.
  virtual void wait(const ThreadGroup &group, uint64_t pending) const {}
  /// Sees each result of a product that leaves a loop.
  virtual void leaveLoop(const ThreadGroup &group,
                         Fragments &accumulators) const {}

private:
  tile::LayoutAttr accumulatorLayoutOf(tile::KernelOp kernel) const;
};

/// The layouts that `mma.sync` and `wgmma` share.
class TensorCoreLowering : public RegisterLowering {
public:
  tile::LayoutAttr chooseLayout(tile::KernelOp kernel) const override;
  ThreadLayout distribute(const ThreadGroup &group, tile::LayoutAttr layout,
                          mlir::VectorType tile) const override;
  Offset granule(tile::LayoutAttr layout, mlir::Type element) const override;
  bool convertsInPlace(const ThreadGroup &group, tile::LayoutAttr from,
                       tile::LayoutAttr to,
                       mlir::VectorType tile) const override;
  Sharers sharersAlong(const ThreadGroup &group, tile::LayoutAttr layout,
                       int64_t axis) const override;
};

/// The four registers of a held operand for 16 rows of A (`side` 0) or columns
/// of B (1) from `place` on, one instruction deep from `k` on. They are the
/// quarters of that square, first along the tile's axis 0.
llvm::SmallVector<mlir::Value> operandRegisters(Builder &builder,
                                                const HeldTile &operand,
                                                int64_t side, int64_t place,
                                                int64_t k);

const InstructionLowering &fmaLowering();
const InstructionLowering &mmaSyncLowering();
const InstructionLowering &wgmmaLowering();
const InstructionLowering &simdLowering();
const InstructionLowering &coopMatrixLowering();

/// `ldmatrix` and `stmatrix` move four 8x8 matrices, and each lane names one of
/// their 32 lines. This gives where that line starts, if the four make up a
/// square in which matrices 1 and 3 are further along `firstAxis`.
std::array<Int, 2> matrixLineOf(Int lane, tile::BufferType buffer,
                                int64_t firstAxis);

/// `acc + x * y`, of scalars or vectors, rounded once.
mlir::Value multiplyAdd(Builder &builder, mlir::Value x, mlir::Value y,
                        mlir::Value acc);

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_INSTRUCTIONLOWERING_H
