#include "passes/planning/FitSchedule.h"

#include "passes/planning/Resources.h"

#include <cmath>

namespace hetero::passes {
namespace {

using ir::Schedule;

/// With fewer pipeline stages, one more is worth a staging buffer.
constexpr int64_t kEnoughStages = 5;
/// With a tile of fewer elements, wgmma waits for L2.
constexpr int64_t kAmpleTile = int64_t{128} * 128;
/// Sixteen consecutive blocks then make a square. On Hopper that was up to a
/// fifth faster than a wave's square, and never much slower than other orders.
constexpr int64_t kRowsOfSmallTiles = 4;

/// How many of the schedule's staging buffers the result can use. A second one
/// is filled while TMA stores the first, which needs an aligned result.
int64_t usableStaging(const Problem &kernel, const Schedule &schedule) {
  if (!schedule.staging || kernel.result.major != Major::N ||
      !stagingBuffer(schedule, kernel.result.type).swizzle)
    return 0;
  return kernel.result.aligned && !kernel.isGrouped ? schedule.staging : 1;
}

/// How many of the schedule's pipeline stages fit `room` bytes, beside so many
/// staging buffers.
int64_t stagesThatFit(const Problem &kernel, Schedule schedule, int64_t staging,
                      int64_t room) {
  int64_t most = std::exchange(schedule.stages, 1);
  schedule.staging = 0;
  int64_t stage = sharedBytes(schedule, kernel);
  schedule.staging = staging;
  return std::min(most, 1 + (room - sharedBytes(schedule, kernel)) / stage);
}

} // namespace

void fitSharedMemory(const Problem &kernel, Schedule &schedule, int64_t room) {
  schedule.staging = usableStaging(kernel, schedule);
  int64_t stages = stagesThatFit(kernel, schedule, schedule.staging, room);
  if (schedule.staging > 1 && stages < kEnoughStages)
    if (int64_t more = stagesThatFit(kernel, schedule, 1, room);
        more > stages) {
      schedule.staging = 1;
      stages = more;
    }
  schedule.stages = std::max<int64_t>(stages, 1);
}

/// A wave's tiles read the least from memory if they form a square.
int64_t chooseGroup(const Problem &kernel, const Schedule &schedule,
                    const ir::Target &target) {
  int64_t height = schedule.tile[0] * kernel.a.count;
  int64_t width = schedule.tile[1] * kernel.b.count;
  if (schedule.mma().isAsynchronous && !schedule.flush &&
      height * width < kAmpleTile)
    return kRowsOfSmallTiles;
  auto rows = static_cast<int64_t>(
      std::sqrt(static_cast<double>(target.multiprocessors * width) /
                static_cast<double>(height)));
  return std::clamp<int64_t>(rows / schedule.cluster[0], 1, 64);
}

} // namespace hetero::passes
