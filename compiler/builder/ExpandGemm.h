// The program that a `Gemm` is short for.

#ifndef HETERO_COMPILER_BUILDER_EXPANDGEMM_H
#define HETERO_COMPILER_BUILDER_EXPANDGEMM_H

#include "hetero/ProgramBuilder.h"

namespace hetero::compiler {

struct ExpandedGemm {
  ProgramBuilder program;
  std::int64_t maxK; ///< As in `Accumulation`.
};

/// Where K is dynamic, the program is the cheapest that is right at `leastK`.
ExpandedGemm expandGemm(const Gemm &gemm, std::int64_t leastK);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_EXPANDGEMM_H
