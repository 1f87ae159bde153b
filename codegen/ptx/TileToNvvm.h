// The tile dialect's thread ops, each as one instruction of the nvvm dialect.

#ifndef HETERO_CODEGEN_PTX_TILETONVVM_H
#define HETERO_CODEGEN_PTX_TILETONVVM_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/PatternMatch.h"

namespace hetero::codegen {

/// Also teaches `types` the dialect's types. A memref must convert to a
/// pointer.
void populateTileToNvvmPatterns(mlir::LLVMTypeConverter &types,
                                mlir::RewritePatternSet &patterns);

} // namespace hetero::codegen

#endif // HETERO_CODEGEN_PTX_TILETONVVM_H
