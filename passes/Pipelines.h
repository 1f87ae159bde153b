// The passes in their usual order.

#ifndef HETERO_PASSES_PIPELINES_H
#define HETERO_PASSES_PIPELINES_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace hetero::passes {

/// From a user's file to fused `hetero` ops. It depends on no target.
void buildFrontendPipeline(mlir::OpPassManager &manager);

/// From there to the GPU dialect, for `target` or else the module's own.
void buildLoweringPipeline(mlir::OpPassManager &manager,
                           llvm::StringRef target = {});

/// Makes all passes in this folder, `hetero-to-gpu`, and upstream's general
/// clean-ups known by name.
void registerPipelines();

/// The dialects that an input file, or the IR after any pass, may use.
void registerDialects(mlir::DialectRegistry &registry);

} // namespace hetero::passes

#endif // HETERO_PASSES_PIPELINES_H
