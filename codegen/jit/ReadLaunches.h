// From the host function that hetero-map-to-gpu leaves, to the runtime's data.

#ifndef HETERO_CODEGEN_JIT_READLAUNCHES_H
#define HETERO_CODEGEN_JIT_READLAUNCHES_H

#include "runtime/Artifact.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hetero::codegen {

/// Fills the variant's constants, temporaries and launches, all of image 0.
mlir::LogicalResult readLaunches(mlir::func::FuncOp function,
                                 runtime::Variant &variant);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_JIT_READLAUNCHES_H
