// The MLIR side of a `Program`, for code inside the library.

#ifndef HETERO_CODEGEN_JIT_PROGRAMSTATE_H
#define HETERO_CODEGEN_JIT_PROGRAMSTATE_H

#include "codegen/jit/Program.h"
#include "codegen/jit/Session.h"

#include <functional>

namespace hetero::codegen {

struct Program::State {
  /// Makes the module as its author wrote it, with the entry as its one public
  /// function.
  std::function<OwningModule(Session &)> loadSource;
  /// The module after the front end. Each variant starts from a copy.
  std::string bytecode;
  runtime::Signature signature;
};

/// The program's one function after `hetero-import-linalg` and
/// `hetero-infer-signature`, but not fused: what a reference should compute.
OwningModule loadUnfused(const Program &program, Session &session);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_PROGRAMSTATE_H
