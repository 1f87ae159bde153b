// A program together with the sizes and layouts that it is to run on.

#ifndef HETERO_TOOLS_HETERO_WORKLOAD_H
#define HETERO_TOOLS_HETERO_WORKLOAD_H

#include "codegen/jit/Program.h"
#include "codegen/reference/Reference.h"
#include "tools/hetero/Commands.h"
#include "tools/hetero/GemmProblem.h"

namespace hetero::tool {

using reference::Array;
using reference::Sizes;

/// A dense row-major array that is an argument or a result.
struct Operand {
  ElementType type = ElementType::F32;
  Sizes sizes;
  /// The program sees it with its last two axes swapped.
  bool isTransposed = false;
};

struct Workload {
  codegen::Program program;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::optional<GemmProblem> gemm; ///< If the program is that and no more.
  std::vector<Array> givenInputs;  ///< The first few, from `--input`.

  /// The given inputs, then seeded random ones.
  std::vector<Array> makeInputs() const;
  /// A GPU computes the large products for it.
  reference::Reference makeReference(const std::optional<Device> &device) const;
  /// The class of these arguments, for compiling with no device.
  runtime::Guard guard() const;
};

Workload makeWorkload(const GemmProblem &problem,
                      bool leaveRowsDynamic = false);
/// From the file or `--gemm`, with `--dim` and `--input`.
Workload makeWorkload(const Options &options);

GemmProblem readGemmProblem(const Options &options);
Device chooseDevice(const Options &options);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_WORKLOAD_H
