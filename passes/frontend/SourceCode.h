// Copies scalar code from a region of the source into the body of a map.

#ifndef HETERO_PASSES_FRONTEND_SOURCECODE_H
#define HETERO_PASSES_FRONTEND_SOURCECODE_H

#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/SizeClasses.h"

#include "mlir/IR/IRMapping.h"

namespace hetero::passes {

/// What the import of one op needs of the import of its function.
struct ImportContext {
  /// Inserts at the end of the new function.
  mlir::OpBuilder &builder;
  /// Gives the imported tensor or scalar for a value of the source.
  llvm::function_ref<mlir::Value(mlir::Value)> lookup;
  SizeTracer &sizes;
  SizeClasses &classes;
  /// Has each launch check a condition on sizes, unless it is known to hold.
  std::function<mlir::LogicalResult(ir::SizeFormula, const llvm::Twine &,
                                    mlir::Location)>
      require;

  /// The imported form of a size, offset or stride of the source.
  mlir::OpFoldResult lookupSize(mlir::OpFoldResult size) const;

  /// Refuses `op` if one of its constant sizes is negative.
  mlir::LogicalResult
  checkSizes(mlir::Operation *op,
             llvm::ArrayRef<mlir::OpFoldResult> sizes) const;
};

/// Whether `SourceCode` takes `op`, which is none of `arith` and `math`.
bool isIndexingOp(mlir::Operation *op);

/// Whether each divisor is a positive constant.
bool hasPlainDivisors(mlir::AffineMap map);

/// The value of `expression`, which has such divisors, in `index` arithmetic.
mlir::Value evaluateAffine(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::AffineExpr expression, mlir::ValueRange dims,
                           mlir::ValueRange symbols = {});

class SourceCode {
public:
  SourceCode(const ImportContext &context, ScalarCode &code)
      : context(context), code(code) {}

  /// Lets `value` stand for `old`, as for a region's argument.
  void map(mlir::Value old, mlir::Value value) { mapping.map(old, value); }
  /// The copy of a scalar. One from outside the region becomes an input.
  mlir::Value lookup(mlir::Value old);
  /// Copies an op of `arith` or `math`, or one that `isIndexingOp`.
  void copy(mlir::Operation *op);

private:
  const ImportContext &context;
  ScalarCode &code;
  mlir::IRMapping mapping;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SOURCECODE_H
