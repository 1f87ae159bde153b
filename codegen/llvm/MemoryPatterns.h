// Memrefs as plain pointers.
//
// Upstream turns a memref into a descriptor, a struct of five or more fields
// that the optimiser must take apart again, and that a kernel would receive as
// as many parameters. Kernels here use only memrefs with constant strides and
// never ask for a size, so the address of the first element is all they need.

#ifndef HETERO_CODEGEN_LLVM_MEMORYPATTERNS_H
#define HETERO_CODEGEN_LLVM_MEMORYPATTERNS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace hetero::codegen {

/// With `flat`, all memory spaces become LLVM's address space 0.
void addMemRefConversion(mlir::LLVMTypeConverter &types, bool flat);

/// Converts loads, stores, prefetches, views and `memref.alloca`.
void populateMemoryPatterns(const mlir::LLVMTypeConverter &types,
                            mlir::RewritePatternSet &patterns);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_LLVM_MEMORYPATTERNS_H
