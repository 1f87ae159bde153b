// Draws schedules that the compiler accepts, and must then carry out.

#ifndef HETERO_TEST_DEVICE_HARNESS_RANDOMSCHEDULE_H
#define HETERO_TEST_DEVICE_HARNESS_RANDOMSCHEDULE_H

#include "runtime/artifact/TargetInfo.h"
#include "test/device/harness/Case.h"
#include "test/device/harness/Dice.h"

namespace hetero::test {

/// One for each op of `program` once it is fused, as `JitOptions` takes them.
/// `types` are those of its products. An op for which no draw is accepted keeps
/// the heuristic's schedule.
std::string drawSchedules(Dice &dice, const TestProgram &program,
                          const Types &types,
                          const runtime::TargetInfo &target);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_RANDOMSCHEDULE_H
