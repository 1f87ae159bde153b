// A whole mlir-opt that also knows Hetero's dialects and passes. Upstream's are
// in the shared libMLIR, so they add nothing to this program's size.

#include "codegen/Backend.h"
#include "dialects/tile/Names.h"
#include "passes/Pipelines.h"
#include "tools/common/Files.h"
#include "tools/hetero-opt/CheckFiles.h"
#include "tools/hetero-opt/CheckInput.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

static llvm::cl::opt<bool>
    plainNames("plain-names",
               llvm::cl::desc("Print with none of Hetero's aliases and value "
                              "names, as suits FileCheck"));

/// Only a whole module prints with aliases, so dumps between passes show one,
/// which needs a single thread. These flags come first, and the user's own win.
static void dumpWholeModules(std::vector<char *> &arguments) {
  static std::array<std::string, 2> flags = {"--mlir-print-ir-module-scope",
                                             "--mlir-disable-threading"};
  if (llvm::any_of(llvm::drop_begin(arguments), [](llvm::StringRef argument) {
        return argument.ltrim('-').starts_with("mlir-print-ir-");
      }))
    arguments.insert(arguments.begin() + 1, {flags[0].data(), flags[1].data()});
}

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

static mlir::LogicalResult report(llvm::StringRef problem) {
  llvm::errs() << problem << '\n';
  return mlir::failure();
}

/// As upstream's, but looks at the text before the parser does.
static mlir::LogicalResult run(llvm::StringRef inputName,
                               llvm::StringRef outputName,
                               mlir::DialectRegistry &registry,
                               const mlir::MlirOptMainConfig &config) {
  std::string problem;
  auto input = mlir::openInputFile(inputName, &problem);
  if (!input)
    return report(problem);
  if (std::optional<std::string> error = hetero::opt::checkInput(*input))
    return report(*error);
  if (hetero::tool::isStandardOutput(outputName.str()))
    return mlir::MlirOptMain(llvm::outs(), std::move(input), registry, config);
  // A file is replaced only by the whole output of a run that has succeeded.
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (failed(mlir::MlirOptMain(stream, std::move(input), registry, config)))
    return mlir::failure();
  hetero::tool::writeFiles({{outputName.str(), {text}}});
  return mlir::success();
}

int main(int argc, char **argv) try {
  const std::vector<const char *> commandLine(argv, argv + argc);
  mlir::registerAllPasses();
  hetero::passes::registerPipelines();
  hetero::codegen::registerConversionPasses();
  std::vector<char *> arguments(argv, argv + argc);
  if (llvm::Error error = loadPlugins(arguments)) {
    llvm::logAllUnhandledErrors(std::move(error), llvm::errs(), "hetero-opt: ");
    return 1;
  }
  dumpWholeModules(arguments);
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  hetero::passes::registerDialects(registry);
  hetero::codegen::registerBackendDialects(registry);
  argc = static_cast<int>(arguments.size());
  argv = arguments.data();
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv,
      "Runs Hetero's and MLIR's passes on an MLIR file.\n\n"
      "Example: hetero-opt matmul.mlir --hetero-to-gpu=target=sm_90a\n",
      registry);
  if (!plainNames)
    hetero::tile::registerNames(registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, input, output, registry));
  llvm::InitLLVM stackTraces(argc, argv);
  hetero::tool::checkFiles(commandLine, input, output);
  return mlir::asMainReturnCode(run(input, output, registry, config));
} catch (const std::exception &error) {
  llvm::errs() << "hetero-opt: " << error.what() << '\n';
  return 1;
}
