// The value of `#hetero.schedule`. HeteroAttrs.td describes each field.

#ifndef HETERO_DIALECTS_HETERO_SCHEDULE_H
#define HETERO_DIALECTS_HETERO_SCHEDULE_H

#include "llvm/ADT/Hashing.h"

#include <array>
#include <cstdint>

namespace hetero::ir {

class MatrixInstruction;

/// Names a `MatrixInstruction`.
enum class Instruction : uint8_t {
  Fma,
  MmaSync,
  Wgmma,
  Simd,
  Vnni,
  CoopMatrix
};
enum class Copy : uint8_t { Threads, CpAsync, Tma };

struct Schedule {
  std::array<int64_t, 3> tile = {16, 16, 1};
  Instruction instruction = Instruction::Fma;
  std::array<int64_t, 2> workers = {16, 16};
  int64_t vector = 1;
  bool swap = false;
  bool flush = false;
  bool pack = false;
  int64_t splitK = 1;
  bool splitPrecision = false;
  int64_t group = 1;
  int64_t resident = 0;
  std::array<int64_t, 2> cluster = {1, 1};
  bool promote = false;
  int64_t staging = 0;
  int64_t stages = 1;
  Copy copy = Copy::Threads;
  bool specialize = false;
  int64_t teams = 1;
  bool overlap = false;
  bool skipRotation = false;

  /// What `instruction` names.
  const MatrixInstruction &mma() const;
  /// The threads that work on one tile.
  int64_t workerThreads() const;
  /// Whether the K loop loads a step ahead. With `coop_matrix` it does so even
  /// through one pipeline stage, since Vulkan gives a block little memory.
  bool isPipelined() const {
    return stages > 1 || instruction == Instruction::CoopMatrix;
  }
  int64_t clusterBlocks() const { return cluster[0] * cluster[1]; }

  bool operator==(const Schedule &) const = default;
};

llvm::hash_code hash_value(const Schedule &schedule); // NOLINT: LLVM's name.

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_SCHEDULE_H
