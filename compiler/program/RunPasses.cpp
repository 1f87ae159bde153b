#include "compiler/program/RunPasses.h"

#include "compiler/isolate/Isolate.h"
#include "compiler/program/Resume.h"
#include "compiler/source/Plugins.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/Limits.h"
#include "passes/Pipelines.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassRegistry.h"

#include <mutex>

using namespace mlir;

namespace hetero::compiler {
namespace {

/// Splits at the commas that are inside no brackets.
SmallVector<StringRef> splitList(StringRef text) {
  SmallVector<StringRef> parts;
  size_t start = 0;
  int depth = 0;
  for (auto [offset, c] : llvm::enumerate(text)) {
    depth += static_cast<int>(c == '(' || c == '{');
    depth -= static_cast<int>(depth > 0 && (c == ')' || c == '}'));
    // Upstream's parser of pipelines recurses without a limit.
    if (depth > ir::kMaxNesting)
      throw Error(Error::Code::InvalidArgument,
                  "the pipeline nests too deeply");
    if (c == ',' && depth == 0)
      parts.push_back(text.slice(std::exchange(start, offset + 1), offset));
  }
  parts.push_back(text.drop_front(start));
  return parts;
}

/// Turns `a,f(b,c)` into `a`, `f(b)` and `f(c)`.
std::vector<std::string> splitPipeline(StringRef text) {
  std::vector<std::string> steps;
  for (StringRef part : splitList(text)) {
    part = part.trim();
    if (!part.ends_with(")")) {
      steps.push_back(part.str());
      continue;
    }
    auto [anchor, nested] = part.drop_back().split('(');
    for (const std::string &step : splitPipeline(nested))
      steps.push_back((anchor + "(" + step + ")").str());
  }
  return steps;
}

/// Upstream's parser wants `func.func(...)` around a pass on functions. A pass
/// that is added by name finds its place by itself, as on a command line.
LogicalResult addStep(StringRef step, OpPassManager &manager,
                      raw_ostream &problem) {
  auto [name, options] = step.split('{');
  const PassInfo *pass = PassInfo::lookup(name.trim());
  if (!pass || (step.contains('{') && !options.consume_back("}")))
    return parsePassPipeline(step, manager, problem);
  return pass->addToPipeline(manager, options, [&](const Twine &message) {
    problem << name << ": " << message;
    if (StringRef(message.str()).trim().empty())
      problem << "an option cannot take its value in '" << options << "'";
    return failure();
  });
}

void addPasses(StringRef text, OpPassManager &manager) {
  static std::once_flag registered;
  std::call_once(registered, passes::registerPipelines);

  StringRef list = text.trim();
  if (splitList(list).size() == 1 && list.ends_with(")") &&
      list.consume_front("builtin.module("))
    list = list.drop_back();
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  for (StringRef step : splitList(list))
    if (failed(addStep(step.trim(), manager, stream)))
      throw Error(Error::Code::InvalidArgument,
                  ("in the pipeline: " + StringRef(problem).trim()).str());
}

std::vector<std::string> parseJob(ArrayRef<StringRef> arguments) {
  OpPassManager manager(ModuleOp::getOperationName(),
                        OpPassManager::Nesting::Implicit);
  addPasses(arguments.front(), manager);
  return {};
}

} // namespace

void parsePipeline(StringRef text, OpPassManager &manager) {
  // LLVM prints to stderr if an option cannot take its value.
  if (text.contains('{'))
    if (Ending ending = runIsolated(parseJob, text, ir::kMaxReadSeconds).ending;
        ending != Ending::Returned)
      throw Error(Error::Code::InvalidArgument,
                  "reading the pipeline " +
                      describeEnding(ending, ir::kMaxReadSeconds));
  addPasses(text, manager);
}

void runPasses(Session &session, OwningModule &module, BuildPipeline build,
               Scrutiny scrutiny) {
  auto manager = PassManager::on<ModuleOp>(session.context(),
                                           OpPassManager::Nesting::Implicit);
  build(manager);
  manager.enableVerifier(scrutiny == Scrutiny::VerifyEach);
  session.check(manager.run(*module));
  if (scrutiny == Scrutiny::VerifyAtEnd)
    session.check(verify(*module), Error::Code::Internal);
}

std::vector<std::string> listSteps(ModuleOp module,
                                   const CompileOptions &options) {
  std::string text = options.pipeline;
  if (text.empty() && !options.plugins.empty())
    throw Error(Error::Code::InvalidArgument,
                "a plugin's passes run only where a pipeline names them");
  if (text.empty()) {
    OpPassManager manager(ModuleOp::getOperationName());
    passes::buildLoweringPipeline(manager);
    llvm::raw_string_ostream stream(text);
    manager.printAsTextualPipeline(stream);
  }
  StringRef first = options.pipeline.empty() ? firstPassLeft(module) : "";
  std::vector<std::string> steps;
  for (const std::string &nested : splitPipeline(text)) {
    StringRef step = nested;
    while (step.consume_back(")"))
      step = step.split('(').second;
    if (!step.empty() && (!steps.empty() || step.starts_with(first)))
      steps.push_back(step.str());
  }
  return steps;
}

void runSteps(Session &session, OwningModule &module,
              ArrayRef<std::string> steps, const CompileOptions &options) {
  if (!options.plugins.empty()) {
    runWithPlugins(session, module, steps, options.plugins, options.onWarning);
    return;
  }
  runPasses(session, module, [&](OpPassManager &manager) {
    for (const std::string &step : steps)
      parsePipeline(step, manager);
  });
}

} // namespace hetero::compiler
