// Writes into a module what one variant is compiled for.

#ifndef HETERO_COMPILER_PROGRAM_SPECIALIZE_H
#define HETERO_COMPILER_PROGRAM_SPECIALIZE_H

#include "compiler/source/Session.h"
#include "dialects/hetero/HeteroAttrs.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/artifact/TargetInfo.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::compiler {

/// Adds `hetero.target`. Throws if the device cannot run the module's types.
/// With `keepsOwn`, a target that the module has stays, if it fits the device.
void setTarget(Session &session, mlir::ModuleOp module,
               const runtime::TargetInfo &info, bool keepsOwn = false);

/// Adds `hetero.no_workspace`, and unless `keepsViews` each `hetero.view`.
void setGuard(mlir::func::FuncOp function, const runtime::Signature &signature,
              const runtime::Guard &guard, bool keepsViews = false);

/// `text` is a `#hetero.schedule<...>`, or just its fields.
ir::ScheduleAttr parseSchedule(Session &session, llvm::StringRef text);

inline constexpr llvm::StringLiteral kScheduleSeparator = "; ";

/// `text` is one such schedule, or several with `;` between them.
llvm::SmallVector<ir::ScheduleAttr> parseSchedules(Session &session,
                                                   llvm::StringRef text);

/// Fuses the products of a function that has its target and views, and gives
/// its kernels the schedules in `text`, if any. A single one goes to every
/// kernel that multiplies, or to every map if there is none. Of several, each
/// kernel gets one, in order. A list with one for each GEMM and map that the
/// front end left keeps those apart. The heuristic may replace the fields that
/// `text` leaves out.
void planKernels(Session &session, mlir::func::FuncOp function,
                 llvm::StringRef text);

/// Its fields, as `parseSchedule` takes them.
std::string printSchedule(ir::ScheduleAttr schedule);

/// The fields of each op's schedule, in order.
std::vector<std::string> printSchedules(mlir::ModuleOp module);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_SPECIALIZE_H
