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

  /// Replaces the kernel's block ops with the code of one thread.
  virtual mlir::LogicalResult vectorize(tile::KernelOp kernel,
                                        const ir::Schedule &schedule) const = 0;
};

/// An instruction whose accumulator is spread over the registers of many
/// threads. All of these share one vectoriser, which asks them the rest.
class RegisterLowering : public InstructionLowering {
public:
  mlir::LogicalResult vectorize(tile::KernelOp kernel,
                                const ir::Schedule &schedule) const final;

  /// The layout that all accumulators of `kernel` have.
  virtual ThreadLayout layoutOfResult(const ThreadGroup &group,
                                      tile::KernelOp kernel) const = 0;
  /// The type of one fragment of an accumulator.
  virtual mlir::Type fragmentType(const ThreadGroup &group,
                                  const ThreadLayout &layout,
                                  mlir::Type element) const = 0;
  /// Takes the accumulator's layout and fragments, and gives the new fragments.
  virtual Fragments multiply(const ThreadGroup &group, tile::MmaOp mma,
                             const ThreadLayout &layout,
                             Fragments accumulators) const = 0;
  /// Waits until at most `pending` asynchronous products still run.
  virtual void wait(const ThreadGroup &group, uint64_t pending) const {}
  /// Sees each accumulator that leaves a loop.
  virtual void leaveLoop(const ThreadGroup &group,
                         Fragments &accumulators) const {}
};

const InstructionLowering &fmaLowering();
const InstructionLowering &mmaSyncLowering();
const InstructionLowering &wgmmaLowering();
const InstructionLowering &simdLowering();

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
