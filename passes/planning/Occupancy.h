// How many blocks a multiprocessor of a GPU holds at once.

#ifndef HETERO_PASSES_PLANNING_OCCUPANCY_H
#define HETERO_PASSES_PLANNING_OCCUPANCY_H

#include "passes/planning/Resources.h"

namespace hetero::passes {

/// The blocks that fit by their registers and their shared memory, for the cost
/// model and the report alike. `sharedLimit` is the most that one block may
/// have.
constexpr int64_t blocksThatFit(int64_t threads, int64_t registersPerThread,
                                int64_t sharedBytes, int64_t sharedLimit) {
  constexpr int64_t kMaxBlocks = 16;
  int64_t byRegisters = kRegisterFile / (registersPerThread * threads);
  int64_t byMemory = (sharedLimit + kReservedSharedBytes) /
                     (sharedBytes + kReservedSharedBytes);
  return std::clamp<int64_t>(std::min(byRegisters, byMemory), 1, kMaxBlocks);
}

/// From the CUDA programming guide's table of compute capabilities.
constexpr int64_t threadsPerMultiprocessor(int64_t chip) {
  bool isLarge = chip == 80 || chip == 90 || chip == 100 || chip == 103;
  return chip == 75 ? 1024 : isLarge ? 2048 : 1536;
}

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_OCCUPANCY_H
