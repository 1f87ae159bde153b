// The MLIR side of a `Program`, for code inside the library.

#ifndef HETERO_COMPILER_PROGRAM_PROGRAMSTATE_H
#define HETERO_COMPILER_PROGRAM_PROGRAMSTATE_H

#include "compiler/program/Program.h"
#include "compiler/source/Session.h"
#include "runtime/launch/ConstantPool.h"

#include <functional>
#include <mutex>

namespace hetero::compiler {

struct Program::State {
  /// Makes the module as its author wrote it, with the entry as its one public
  /// function.
  std::function<OwningModule(Session &)> loadSource;
  /// The module after the front end. Each variant starts from a copy.
  std::string bytecode;
  /// The elements that it leaves out, or null: see PoolConstants.h.
  runtime::ConstantPool::Pointer constants;
  runtime::Signature signature;
  /// The source was past the front end, and brings its own target and views.
  bool isResumed = false;
  /// It was lowered so far that `loadUnfused` has nothing to give.
  bool isLowered = false;
  std::string statedTarget;
  /// For a described GEMM whose sums are right only up to some K.
  struct Wider {
    int64_t afterK;
    Gemm gemm;
    std::once_flag once;
    std::optional<Program> program; ///< Made when it is first needed.
  };
  std::shared_ptr<Wider> wider;
  /// As `passes::findFreeHeads` gives them.
  std::vector<cost::OpShape> freeHeads;
};

/// The program's one function after `hetero-import-linalg` and
/// `hetero-infer-signature`, but not fused: what a reference should compute.
OwningModule loadUnfused(const Program &program, Session &session);

/// The module as the pipeline gets it for one variant, with pooled constants.
OwningModule specialize(Session &session, const Program::State &state,
                        const runtime::TargetInfo &target,
                        const runtime::Guard &guard, llvm::StringRef schedule);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_PROGRAMSTATE_H
