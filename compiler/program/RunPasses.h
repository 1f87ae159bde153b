// Parses and runs lists of passes.

#ifndef HETERO_COMPILER_PROGRAM_RUNPASSES_H
#define HETERO_COMPILER_PROGRAM_RUNPASSES_H

#include "compiler/program/Program.h"
#include "compiler/source/Session.h"

#include "mlir/Pass/PassManager.h"

namespace hetero::compiler {

using BuildPipeline = llvm::function_ref<void(mlir::OpPassManager &)>;

/// Adds the passes that `text` lists, in `mlir-opt`'s syntax.
void parsePipeline(llvm::StringRef text, mlir::OpPassManager &manager);

/// How much is checked between passes.
enum class Scrutiny : uint8_t {
  VerifyAtEnd, ///< Enough for the pipelines that the tests hold.
  VerifyEach,
};

void runPasses(Session &session, OwningModule &module, BuildPipeline build,
               Scrutiny scrutiny = Scrutiny::VerifyEach);

/// The passes of `options.pipeline`, or those of the usual one that `module`
/// still needs. Each is `name` or `name{options}`.
std::vector<std::string> listSteps(mlir::ModuleOp module,
                                   const CompileOptions &options);

/// Runs such passes: here, or with `options.plugins` in `hetero-opt`.
void runSteps(Session &session, OwningModule &module,
              llvm::ArrayRef<std::string> steps, const CompileOptions &options);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_RUNPASSES_H
