// The limits on what the compiler takes. They lie above real use, and keep a
// refusal, or the compilation of one kernel, within 2 GB and 10 seconds.
// docs/limits.md lists them for users.

#ifndef HETERO_DIALECTS_HETERO_LIMITS_H
#define HETERO_DIALECTS_HETERO_LIMITS_H

#include <cstdint>

namespace hetero::ir {

// The source.
inline constexpr int64_t kMaxSourceBytes = int64_t{800} << 20;
/// Text is many times slower to read than bytecode.
inline constexpr int64_t kMaxTextBytes = int64_t{256} << 20;
/// Of brackets, regions, attributes, types and affine operators.
inline constexpr int64_t kMaxNesting = 100;
/// Parts of one attribute or type, with its aliases written out.
inline constexpr int64_t kMaxAttributeParts = int64_t{1} << 20;
/// For reading the source and taking it through the front end.
inline constexpr int64_t kMaxReadSeconds = 8;
/// For lowering one kernel of IR that was edited between two passes.
inline constexpr int64_t kMaxKernelSeconds = 8;
/// The memory of the process that does either: see compiler/isolate/Isolate.h.
inline constexpr int64_t kMaxJobBytes = int64_t{1792} << 20;

// The program.
/// Counted with calls inlined, since a few nested calls can expand to any
/// number of ops.
inline constexpr int64_t kMaxOps = 50000;
inline constexpr int64_t kMaxCallDepth = 64;
/// Arguments and results together.
inline constexpr int64_t kMaxParameters = 4096;
/// GEMMs and maps, once they are fused.
inline constexpr int64_t kMaxKernels = 1024;
/// All constant tensors together.
inline constexpr int64_t kMaxConstantBytes = int64_t{768} << 20;
inline constexpr int64_t kMaxRank = 6;

// Elementwise code, in the instructions that `codeSize` counts.
/// One map or epilogue.
inline constexpr int64_t kMaxCodeSize = 2048;
inline constexpr int64_t kMaxCodeInputs = 32;
/// That code's size, times the elements that a thread holds. With the schedule
/// of last resort, a thread holds 16.
inline constexpr int64_t kMaxUnrolledSize = 32768;
/// Loads of their inputs, likewise.
inline constexpr int64_t kMaxUnrolledReads = 1024;
/// All of a program's different kernels, which are in memory together.
inline constexpr int64_t kMaxProgramSize = int64_t{2} << 20;

// Schedules.
/// The text of one, given as an option.
inline constexpr int64_t kMaxScheduleBytes = 1024;
inline constexpr int64_t kMaxTile = 4096;
/// A row kernel holds a whole row in its tile where it can.
inline constexpr int64_t kMaxRowTile = 65536;
inline constexpr int64_t kMaxStages = 32;
/// Slices of K, and so elements along an axis that a map adds up.
inline constexpr int64_t kMaxSlices = 256;
/// A thread's work on a tile is unrolled.
inline constexpr int64_t kMaxAccumulatorsPerThread = 256;
inline constexpr int64_t kMaxUnrolledProducts = 8192;
inline constexpr int64_t kMaxCopiedPerThread = 256;
inline constexpr int64_t kMaxReadPerThread = 256;

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_LIMITS_H
