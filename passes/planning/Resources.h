// What a schedule takes of a multiprocessor: shared memory, threads, registers.

#ifndef HETERO_PASSES_PLANNING_RESOURCES_H
#define HETERO_PASSES_PLANNING_RESOURCES_H

#include "dialects/tile/TileTypes.h"
#include "passes/planning/Problem.h"

namespace hetero::passes {

using ir::instructionDepth;
using ir::kGroupRows;
using ir::kMmaColumns;
using ir::kWarpRows;

// From the PTX ISA's sections on tensor copies and mbarriers.

/// The most elements along one axis of a TMA box.
inline constexpr int64_t kMaxBoxSize = 256;
/// What a box's place in shared memory must be a multiple of.
inline constexpr int64_t kBoxAlignment = 128;
inline constexpr int64_t kMbarrierBytes = 8;

// From the CUDA programming guide's table of compute capabilities.

inline constexpr int64_t kRegisterFile = 65536;
/// What the driver keeps of a multiprocessor's shared memory for each block.
inline constexpr int64_t kReservedSharedBytes = 1024;

/// The widest swizzle whose panels divide `bytes`, or 0.
int64_t widestSwizzle(int64_t bytes);

/// How a tile lies in shared memory; the fields of `!tile.buffer`.
struct BufferLayout {
  std::array<int64_t, 2> shape;
  mlir::Type type;
  int64_t minor = 1, swizzle = 0, padding = 0, panel = 0;
  bool needsSwizzle = false;

  int64_t bytes() const;
  /// Null if a swizzle is needed and none fits the shape.
  tile::BufferType toType() const;
};

/// The buffer for A (`side` 0) or B (1), whose tile in global memory is
/// contiguous along `sourceAxis`, or along neither (-1).
BufferLayout operandBuffer(const ir::Schedule &schedule, int64_t side,
                           mlir::Type type, int64_t sourceAxis);
/// The same, for an operand of a scheduled problem.
BufferLayout operandBuffer(const ir::Schedule &schedule, int64_t side,
                           const Problem &problem);
/// The buffer for a `tile` of packed weights or of their scales, if TMA or
/// cp.async can fill one. Otherwise each thread reads what it needs from global
/// memory. `sourceAxis` is -1 for a tensor that is not aligned.
std::optional<BufferLayout> packedBuffer(const ir::Schedule &schedule,
                                         mlir::VectorType tile,
                                         int64_t sourceAxis, bool isCut);
/// What those buffers take of a pipeline stage.
int64_t packedStageBytes(const ir::Schedule &schedule, const PackedForm &form);
/// All warps' buffers for results of `type`, one below the other.
BufferLayout stagingBuffer(const ir::Schedule &schedule, mlir::Type type);

/// The shared memory that the instruction itself needs, after all buffers.
int64_t scratchBytes(const ir::Schedule &schedule);

/// A block's shared memory, for a problem that `Problem::scheduled` gave.
int64_t sharedBytes(const ir::Schedule &schedule, const Problem &problem);

/// What the sum of one K step takes before it is scaled, for each element of
/// the tile, unless `flush` has set registers aside for it. A step that
/// `hasParts` may have two such sums under way.
int64_t scaledSumBytes(const ir::Schedule &schedule, bool hasParts);
/// The depth of the parts of a K step that each have scales of their own. It
/// is the whole step unless a block of scales is shorter.
int64_t scaledPartDepth(const ir::Schedule &schedule, const Problem &problem);
/// Whether the scales of the kernel's A (`side` 0) or B (1) are loaded for
/// several K steps at once, and ahead of them.
bool hasScaleTable(const ir::Schedule &schedule, const Matrix &operand,
                   int64_t side);

/// How many different scales a thread holds beside its accumulators, for the
/// same problem.
int64_t scalesPerThread(const ir::Schedule &schedule, const Problem &problem);

/// How a block's threads and registers are shared out.
struct ThreadPlan {
  int64_t consumers = 0; ///< Threads that multiply.
  int64_t producers = 0; ///< Threads, of which one issues the TMA loads.
  int64_t accumulatorRegisters = 0;
  int64_t initialRegisters = 0; ///< That each thread starts with.
  int64_t registers = 0;        ///< That a consumer may use.
  /// If not 0, the producers keep only so many, and give up the rest.
  int64_t producerRegisters = 0;

  int64_t threads() const { return consumers + producers; }
};
ThreadPlan planThreads(const ir::Schedule &schedule, int64_t accumulatorBytes);

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_RESOURCES_H
