// An mlir-opt that knows Hetero's dialects and passes.

#include "codegen/llvm/Backend.h"
#include "passes/Pipelines.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  hetero::passes::registerPipelines();
  hetero::codegen::registerConversionPasses();
  mlir::DialectRegistry registry;
  hetero::passes::registerDialects(registry);
  hetero::codegen::registerBackendDialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv,
      "Runs Hetero's passes on an MLIR file.\n\n"
      "Example: hetero-opt matmul.mlir --hetero-to-gpu=target=sm_90a\n",
      registry));
}
