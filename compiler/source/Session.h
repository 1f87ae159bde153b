// An MLIR context for one job, whose diagnostics become exceptions.

#ifndef HETERO_COMPILER_SOURCE_SESSION_H
#define HETERO_COMPILER_SOURCE_SESSION_H

#include "hetero/Error.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/MLIRContext.h"
#include "mlir/IR/OwningOpRef.h"

namespace hetero::compiler {

using OwningModule = mlir::OwningOpRef<mlir::ModuleOp>;

/// Each job has a context of its own, so jobs run side by side without locks,
/// and all that one interned is freed with it.
///
/// LLVM is built without exceptions. So diagnostics are only collected while
/// its code runs, and `check` throws once that code has returned.
class Session {
public:
  Session();

  mlir::MLIRContext *context() { return &mlirContext; }

  [[nodiscard]] bool hasErrors() const { return !errors.empty(); }

  /// Unless `result` is a success, throws the errors reported so far.
  void check(mlir::LogicalResult result,
             Error::Code code = Error::Code::InvalidProgram);

  /// The same, and gives the value of a success.
  template <typename T>
  T take(mlir::FailureOr<T> result, Error::Code code) {
    check(result, code);
    return std::move(*result); // NOLINT(bugprone-unchecked-optional-access)
  }

private:
  void record(mlir::Diagnostic &diagnostic);

  mlir::MLIRContext mlirContext;
  std::string errors;
  int errorCount = 0;
};

} // namespace hetero::compiler

#endif // HETERO_COMPILER_SOURCE_SESSION_H
