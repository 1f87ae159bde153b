// Writes the body of a program's function: see EmissionPlan.h for its ops.

#ifndef HETERO_COMPILER_BUILDER_PROGRAMEMITTER_H
#define HETERO_COMPILER_BUILDER_PROGRAMEMITTER_H

#include "compiler/builder/EmissionPlan.h"
#include "passes/frontend/ScalarCode.h"

namespace hetero::compiler {

class ProgramEmitter {
public:
  explicit ProgramEmitter(mlir::Block *body);

  /// `input` is the next one, and is real.
  void addArgument(const ExprNode &input);
  /// Has each launch check the sizes of `input` that nothing else gives.
  void assertSizes(const ExprNode &input);
  llvm::SmallVector<mlir::Value> emit(const std::vector<Expr> &outputs);

private:
  // In ProgramEmitter.cpp: sizes, numbers and maps.
  mlir::Value valueOfFactor(const DimPolynomial &size,
                            const std::string &factor);
  mlir::Value valueOf(const Dim &size);
  llvm::SmallVector<mlir::OpFoldResult> sizesOf(llvm::ArrayRef<Dim> shape);
  mlir::RankedTensorType typeOf(const ExprNode &node);
  mlir::Value outsideValue(const ExprNode &leaf);
  mlir::Value numberOf(const ExprNode &node);
  mlir::Value tensorOf(const ExprNode &node);
  mlir::Value emitElement(passes::ScalarCode &code, const ExprNode &root,
                          const ExprNode *product = nullptr,
                          mlir::Value sum = {});
  mlir::Value emitMap(const ExprNode &root);
  mlir::Value emitRoot(const ExprNode &root);

  // In EmitProducts.cpp.
  mlir::Value emitProduct(const ExprNode &product, const ExprNode &root);
  mlir::Value scaleWholeSum(passes::ScalarCode &code, const ExprNode &product,
                            mlir::Value sum);
  mlir::Value emitConvolution(const ExprNode &node);

  // In EmitTensors.cpp.
  mlir::Value emitTable(const ExprNode &node);
  mlir::Value emitReshape(const ExprNode &node);
  mlir::Value emitSlice(const ExprNode &node);
  mlir::Value emitConcatenation(const ExprNode &node);
  mlir::Value emitPadding(const ExprNode &node);
  mlir::Value emitReduction(const ExprNode &node);

  mlir::ImplicitLocOpBuilder builder;
  EmissionPlan plan;
  /// Of arguments and roots. A reduction has its first result.
  llvm::DenseMap<const ExprNode *, mlir::Value> values;
  /// Of the nodes that get a tensor on demand, and that code never reads there.
  llvm::DenseMap<const ExprNode *, mlir::Value> copies;
  /// For each name of a size, the first axis that has it.
  std::map<std::string, std::pair<mlir::Value, int64_t>> namedAxes;
  std::map<std::string, mlir::Value> sizes; ///< By their text.
};

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_PROGRAMEMITTER_H
