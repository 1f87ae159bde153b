// Which sizes a function needs to be equal.
//
// The front end drops operands that it need not read, such as the zeros that a
// product is added to:
//
//   %zeros = tensor.splat %zero[%m, %k]       // A slip: it should be M x N.
//   %c = linalg.matmul ins(%a, %b) outs(%zeros)
//
// The GEMM that remains no longer says that K must equal N. So a pass that
// drops operands collects the equalities first, and afterwards records the lost
// ones in `hetero.size_checks`, which each launch checks.

#ifndef HETERO_PASSES_FRONTEND_SIZECLASSES_H
#define HETERO_PASSES_FRONTEND_SIZECLASSES_H

#include "dialects/hetero/SizeChecks.h"
#include "passes/frontend/Sizes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace hetero::passes {

/// Classes of equal sizes. A size is a *term* of `hetero.size_checks`: a
/// constant, or an expression of the function's arguments. A class with two
/// different constants is an error, which the method that forms it reports.
class SizeClasses {
public:
  /// Adds what the arguments' types and all ops of `function` need.
  mlir::LogicalResult addFunction(mlir::func::FuncOp function);
  /// Adds what earlier passes have recorded.
  mlir::LogicalResult addRecorded(mlir::func::FuncOp function);
  /// Adds what a GEMM or map needs. Its operands' ops must have been added.
  mlir::LogicalResult addOp(mlir::Operation *op);

  mlir::LogicalResult requireEqual(TensorAxis axis, TensorAxis other,
                                   mlir::Location loc);
  mlir::LogicalResult requireSize(TensorAxis axis, mlir::OpFoldResult size,
                                  mlir::Location loc);
  mlir::LogicalResult requireSameShape(mlir::Value tensor, mlir::Value other,
                                       mlir::Location loc);

  /// The constant in the class of `axis`, or else its first axis of an
  /// argument. The class must have one of the two.
  ir::FunctionSignature::Size sizeOf(TensorAxis axis);

  /// Records on `function` the equalities that its ops no longer imply.
  mlir::LogicalResult recordLost(mlir::func::FuncOp function) const;

private:
  mlir::Attribute termOf(TensorAxis of) const;
  mlir::Attribute termOf(mlir::Value scalar, int &opsLeft) const;
  mlir::LogicalResult unify(mlir::Attribute term, mlir::Attribute other,
                            mlir::Location loc);
  mlir::Attribute representativeOf(mlir::Attribute term);

  /// For the dynamic axes of GEMMs and maps.
  llvm::DenseMap<TensorAxis, mlir::Attribute> terms;
  llvm::EquivalenceClasses<mlir::Attribute> classes;
  /// By leader, for classes of several terms: the term that says the most.
  llvm::DenseMap<mlir::Attribute, mlir::Attribute> representatives;
  /// The pairs that joined two classes. They imply all other equalities.
  llvm::SmallVector<std::array<mlir::Attribute, 2>> equalities;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SIZECLASSES_H
