// From the host function that hetero-map-to-gpu leaves, to the runtime's data.

#ifndef HETERO_COMPILER_PROGRAM_READLAUNCHES_H
#define HETERO_COMPILER_PROGRAM_READLAUNCHES_H

#include "runtime/artifact/Artifact.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::compiler {

/// Fills the variant's constants, temporaries and launches, all of image 0.
mlir::LogicalResult readLaunches(mlir::func::FuncOp function,
                                 runtime::Variant &variant);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_PROGRAM_READLAUNCHES_H
