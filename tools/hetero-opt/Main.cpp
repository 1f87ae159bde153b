// An mlir-opt that knows Hetero's dialects and passes.

#include "codegen/llvm/Backend.h"
#include "passes/Pipelines.h"

#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

/// Loads the pass plugins, and takes their flags out of `arguments`. Upstream
/// loads them only once the flags are settled, so that their passes get none,
/// and carries on without a plugin that it cannot load.
static llvm::Error loadPlugins(std::vector<char *> &arguments) {
  for (auto next = arguments.begin() + 1; next != arguments.end();) {
    auto flag = next++;
    auto [name, path] = llvm::StringRef(*flag).split('=');
    if (name != "--load-pass-plugin" && name != "-load-pass-plugin")
      continue;
    if (path.empty() && next != arguments.end())
      path = *next++;
    llvm::Expected<mlir::PassPlugin> plugin =
        mlir::PassPlugin::load(path.str());
    if (!plugin)
      return plugin.takeError();
    plugin->registerPassRegistryCallbacks();
    next = arguments.erase(flag, next);
  }
  return llvm::Error::success();
}

int main(int argc, char **argv) {
  hetero::passes::registerPipelines();
  hetero::codegen::registerConversionPasses();
  std::vector<char *> arguments(argv, argv + argc);
  if (llvm::Error error = loadPlugins(arguments)) {
    llvm::logAllUnhandledErrors(std::move(error), llvm::errs(), "hetero-opt: ");
    return 1;
  }
  mlir::DialectRegistry registry;
  hetero::passes::registerDialects(registry);
  hetero::codegen::registerBackendDialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      static_cast<int>(arguments.size()), arguments.data(),
      "Runs Hetero's passes on an MLIR file.\n\n"
      "Example: hetero-opt matmul.mlir --hetero-to-gpu=target=sm_90a\n",
      registry));
}
