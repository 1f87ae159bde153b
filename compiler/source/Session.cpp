#include "compiler/source/Session.h"

#include "codegen/Backend.h"
#include "passes/Pipelines.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

/// One fault often brings many after it.
constexpr int kMaxErrors = 5;
/// A message may quote a constant of any size.
constexpr size_t kMaxMessageBytes = 1000;

/// A context loads only those of the dialects that it comes to need.
DialectRegistry makeRegistry() {
  DialectRegistry registry;
  passes::registerDialects(registry);
  codegen::registerBackendDialects(registry);
  return registry;
}

std::string describe(Diagnostic &diagnostic, StringRef severity) {
  std::string text;
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    text = llvm::formatv("{0}:{1}:{2}: {3}: ", place.getFilename().getValue(),
                         place.getLine(), place.getColumn(), severity);
  std::string message = diagnostic.str();
  if (message.size() > kMaxMessageBytes)
    message.replace(kMaxMessageBytes, std::string::npos, "...");
  // The parser may quote any byte of a file that is not text.
  std::ranges::replace_if(
      message,
      [](char c) { return c != '\n' && llvm::isASCII(c) && !llvm::isPrint(c); },
      '?');
  return text + message;
}

} // namespace

Session::Session()
    : mlirContext(makeRegistry(), MLIRContext::Threading::DISABLED) {
  mlirContext.printOpOnDiagnostic(false);
  mlirContext.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { record(diagnostic); });
}

void Session::record(Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
    return;
  // The importer's refusals do not follow from each other, so all are listed.
  if (!diagnostic.str().starts_with("cannot import") &&
      ++errorCount > kMaxErrors)
    return;
  errors += (errors.empty() ? "" : "\n") + describe(diagnostic, "error");
  for (Diagnostic &note : diagnostic.getNotes())
    errors += "\n" + describe(note, "note");
}

void Session::check(LogicalResult result, Error::Code code) {
  if (succeeded(result))
    return;
  if (errors.empty())
    throw Error(Error::Code::Internal, "the compiler failed with no message");
  errorCount = 0;
  throw Error(code, std::exchange(errors, {}));
}

} // namespace hetero::compiler
