// The interface behind a schedule's `instruction`, and behind the attribute
// that `tile.mma` carries. Passes ask it for facts, and never which one it is.
//
// It has the half that planning needs: targets, types, shapes, the places of
// operands, and cost. Layouts and lowering build IR, and so are the other half,
// in passes/vectorize/InstructionLowering.h.
//
// It is a C++ interface and not an MLIR one, because planning ranks thousands
// of schedules as plain values, with no MLIRContext at hand.

#ifndef HETERO_DIALECTS_HETERO_MATRIXINSTRUCTION_H
#define HETERO_DIALECTS_HETERO_MATRIXINSTRUCTION_H

#include "dialects/hetero/Schedule.h"
#include "dialects/hetero/Target.h"
#include "mlir/IR/Types.h"

namespace hetero::ir {

// From the PTX ISA's sections on mma.sync and wgmma.

/// The rows of one tensor core instruction's accumulator that one warp holds.
inline constexpr int64_t kWarpRows = 16;
/// The same for a warpgroup.
inline constexpr int64_t kGroupRows = 64;
/// Accumulators come in blocks of this many columns.
inline constexpr int64_t kMmaColumns = 8;

/// The K of one tensor core instruction on elements of so many bytes.
constexpr int64_t instructionDepth(int64_t bytes) {
  return bytes == 8 ? 8 : 32 / bytes;
}

/// The K of `target`'s cooperative matrices of `element`, or 0 if it has none.
int64_t cooperativeDepth(mlir::Type element, const Target &target);

/// The element types of a product, as the program has them.
struct ProductTypes {
  mlir::Type a, b, accumulator;
  bool allowsTf32 = false;
};

/// The facts about an instruction that depend on no type and no target.
struct InstructionTraits {
  llvm::StringRef keyword;
  /// For messages: the targets that have it.
  llvm::StringRef targets;
  /// The threads that run one instruction together, and so make one worker.
  int64_t threadsPerWorker = 1;
  /// One thread of a CPU does the work of all workers, in loops, and keeps the
  /// accumulator in memory.
  bool isSingleThreaded = false;
  /// On a CPU: the neighbours along K that one lane multiplies and adds up.
  int64_t laneDepth = 1;
  /// It multiplies whole fragments, which come from shared memory or from
  /// registers, and never straight from global memory.
  bool usesTensorCores = false;
  /// It reads shared memory by itself, through descriptors and the asynchronous
  /// proxy, while the threads go on.
  bool isAsynchronous = false;
  /// Whether A and B may come from registers.
  std::array<bool, 2> takesRegisters = {true, true};
  /// The most columns that a worker may have, if one instruction takes them
  /// all. Otherwise 0.
  int64_t maxColumns = 0;
  /// The registers that a thread wants beside its accumulator.
  int64_t spareRegisters = 64;
  /// The smallest tile that is worth a block, however small the matrix.
  std::array<int64_t, 2> smallestTile = {32, 32};
  /// It can multiply signed bytes by unsigned ones.
  bool mixesSigns = true;
  /// If not 0, the device keeps its layouts to itself. Each worker then has so
  /// much shared memory, through which its threads reach single elements.
  int64_t scratchBytes = 0;
};

class MatrixInstruction : public InstructionTraits {
public:
  /// In the order of `Instruction`.
  static llvm::ArrayRef<const MatrixInstruction *> all();
  static const MatrixInstruction &of(Instruction instruction) {
    return *all()[static_cast<size_t>(instruction)];
  }

  explicit MatrixInstruction(const InstructionTraits &traits)
      : InstructionTraits(traits) {}
  MatrixInstruction(const MatrixInstruction &) = delete;
  MatrixInstruction &operator=(const MatrixInstruction &) = delete;
  virtual ~MatrixInstruction() = default;

  // Targets, types and shapes.

  virtual bool isAvailable(const Target &target) const = 0;
  /// The type in which it takes `operand`, which is the type of A or of B and
  /// converts without loss. It is null if it cannot multiply the two.
  virtual mlir::Type operandType(mlir::Type operand,
                                 const ProductTypes &types) const = 0;
  /// What the M, N and K of a worker's part must be multiples of, if that part
  /// has so many `columns`. There is none if `target` cannot multiply `type`.
  virtual std::optional<std::array<int64_t, 3>>
  shape(mlir::Type type, int64_t columns, const Target &target) const = 0;

  // Operands in shared memory, whose elements have so many `bytes`.

  /// Whether it can read a buffer whose lines run along M or N.
  virtual bool readsAcrossK(int64_t bytes) const { return true; }
  virtual bool needsSwizzle(int64_t bytes) const { return false; }
  /// Without a swizzle, the elements after each line that avoid bank conflicts.
  virtual int64_t padding(int64_t bytes, bool isAlongK) const {
    return kVectorBytes / bytes;
  }

  // Cost.

  /// Multiply-adds in a cycle of one multiprocessor, or of one core.
  virtual double peakRate(mlir::Type type, const Target &target) const = 0;
  /// How many of a worker's `rows` share one read of B.
  virtual int64_t rowsPerRead(int64_t rows) const { return rows; }
  /// The registers that accumulator promotion takes of each thread, where a
  /// worker has so many `columns`.
  virtual int64_t promotionRegisters(int64_t columns) const { return 0; }
};

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_MATRIXINSTRUCTION_H
