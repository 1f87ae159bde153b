// The public entry points.

#include "compiler/program/Program.h"
#include "hetero/Error.h"
#include "hetero/ProgramBuilder.h"
#include "runtime/support/Shield.h"

namespace hetero {

static Kernel makeKernel(const Device &device, const compiler::Program &program,
                         const JitOptions &options) {
  return program.kernel(device, {.schedule = options.schedule,
                                 .pipeline = options.pipeline,
                                 .useRecords = options.useTuningRecords,
                                 .useCache = options.useCache,
                                 .onWarning = options.onWarning});
}

Kernel jit(const Device &device, std::string_view mlir,
           const JitOptions &options) {
  return runtime::shielded([&] {
    return makeKernel(
        device,
        compiler::Program::parse(mlir, options.sourceName, options.entry),
        options);
  });
}

Kernel jit(const Device &device, const Gemm &gemm, const JitOptions &options) {
  return runtime::shielded([&] {
    return makeKernel(device, compiler::Program::describe(gemm), options);
  });
}

Kernel jit(const Device &device, const ProgramBuilder &program,
           const JitOptions &options) {
  return runtime::shielded([&] {
    return makeKernel(device, compiler::Program::build(program), options);
  });
}

Gemm Gemm::like(const Tensor &a, const Tensor &b, const Tensor &result) {
  return {.a = a.type(),
          .b = b.type(),
          .result = result.type(),
          .rankA = a.rank(),
          .rankB = b.rank()};
}

} // namespace hetero
