// Turns flags into a workload, a device and options for the compiler.

#ifndef HETERO_TOOLS_HETERO_WORKLOAD_H
#define HETERO_TOOLS_HETERO_WORKLOAD_H

#include "codegen/measure/Arguments.h"
#include "codegen/measure/Race.h"
#include "tools/hetero/Commands.h"
#include "tools/hetero/GemmProblem.h"

namespace hetero::tool {

using measure::Arguments;
using measure::compareAll;
using measure::Enqueue;
using measure::Entrant;
using measure::Operand;
using measure::race;
using measure::timeOnHost;
using reference::Array;
using reference::DeviceArray;
using reference::Sizes;

struct Workload : measure::Workload {
  std::optional<GemmProblem> gemm; ///< If the program is that and no more.

  /// The class of these arguments, for compiling with no device.
  runtime::Guard guard() const;
};

Workload makeWorkload(const GemmProblem &problem,
                      bool leaveRowsDynamic = false);
/// From the file or `--gemm`, with `--dim` and `--input`.
Workload makeWorkload(const Options &options);

GemmProblem readGemmProblem(const Options &options);
Device chooseDevice(const Options &options);
codegen::CompileOptions compileOptionsOf(const Options &options);
/// Those of a kernel that was made with `settings`, tuning records included.
std::vector<std::string> schedulesOn(const Device &device,
                                     const Workload &workload,
                                     const runtime::Guard &guard,
                                     const codegen::CompileOptions &settings);
/// Throws at the first pass that is wrong. Gives the last one's results.
std::vector<Array> checkEachPass(std::ostream &out, const Options &options,
                                 const Workload &workload);
/// Prints each message once, however many kernels and threads meet its cause.
void printWarning(const std::string &message);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_WORKLOAD_H
