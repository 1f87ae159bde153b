// Checks a program for a target that the machine lacks, in the simulator.

#ifndef HETERO_TEST_DEVICE_HARNESS_SIMULATION_H
#define HETERO_TEST_DEVICE_HARNESS_SIMULATION_H

#include "runtime/artifact/TargetInfo.h"
#include "test/device/harness/Trial.h"

namespace hetero::test {

/// The simulator's results are dense and row-major, and in memory of their own.
TestProgram withPlainResults(TestProgram program);

/// Compiles `program`, which has plain results, and simulates its kernels. Says
/// what is wrong and after which pass, or nothing.
std::string faultsInSimulation(const runtime::TargetInfo &target,
                               const TestProgram &program);

} // namespace hetero::test

#endif // HETERO_TEST_DEVICE_HARNESS_SIMULATION_H
