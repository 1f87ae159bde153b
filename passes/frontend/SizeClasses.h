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
  /// Adds what a GEMM, map or view needs. Its operands' ops must have been
  /// added.
  mlir::LogicalResult addOp(mlir::Operation *op);
  /// Adds what follows from a condition that each launch checks.
  mlir::LogicalResult addAssertion(mlir::Attribute condition,
                                   mlir::Location loc);

  mlir::LogicalResult requireEqual(TensorAxis axis, TensorAxis other,
                                   mlir::Location loc);
  mlir::LogicalResult requireEqual(ir::SizeFormula size, ir::SizeFormula other,
                                   mlir::Location loc);
  mlir::LogicalResult requireSize(TensorAxis axis, mlir::OpFoldResult size,
                                  mlir::Location loc);
  mlir::LogicalResult requireSameShape(mlir::Value tensor, mlir::Value other,
                                       mlir::Location loc);

  /// The constant in the class of `axis`, or else its first axis of an
  /// argument, or else a formula. The size must be known.
  ir::FunctionSignature::Size sizeOf(TensorAxis axis);
  /// Null if a launch could not evaluate the integer scalar.
  ir::SizeFormula formulaOf(mlir::OpFoldResult number);
  /// Whether the two can be seen to be equal. It needs no op to be alive.
  bool areEqual(ir::SizeFormula size, ir::SizeFormula other);

  /// Records on `function` the equalities that its ops no longer imply.
  mlir::LogicalResult recordLost(mlir::func::FuncOp function) const;
  /// Records those that a signature cannot state, since they hold a formula.
  void recordFormulas(mlir::func::FuncOp function);

private:
  mlir::LogicalResult addReduce(ir::ReduceOp op);
  mlir::Attribute termOf(TensorAxis of) const;
  ir::SizeFormula normalize(ir::SizeFormula formula);
  mlir::LogicalResult addView(mlir::Operation *op);
  mlir::LogicalResult requireFormula(TensorAxis axis, ir::SizeFormula size,
                                     mlir::Location loc);
  mlir::LogicalResult unify(mlir::Attribute term, mlir::Attribute other,
                            mlir::Location loc);
  mlir::Attribute representativeOf(mlir::Attribute term);

  ir::ScalarTracer scalars;
  /// For the dynamic axes of ops' results.
  llvm::DenseMap<TensorAxis, mlir::Attribute> terms;
  llvm::EquivalenceClasses<mlir::Attribute> classes;
  /// By leader, for classes of several terms: the term that says the most.
  llvm::DenseMap<mlir::Attribute, mlir::Attribute> representatives;
  /// The pairs that joined two classes. They imply all other equalities.
  llvm::SmallVector<std::array<mlir::Attribute, 2>> equalities;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_SIZECLASSES_H
