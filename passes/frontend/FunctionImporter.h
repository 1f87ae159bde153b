// The state of `hetero-import-linalg` for one function. ImportLinalg.cpp
// explains the method.

#ifndef HETERO_PASSES_FRONTEND_FUNCTIONIMPORTER_H
#define HETERO_PASSES_FRONTEND_FUNCTIONIMPORTER_H

#include "passes/frontend/Reshapes.h"
#include "passes/frontend/SourceCode.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace hetero::passes {

class FunctionImporter {
public:
  FunctionImporter(mlir::func::FuncOp source, mlir::SymbolTable &symbols)
      : source(source), symbols(symbols), builder(source.getContext()) {}
  FunctionImporter(const FunctionImporter &) = delete;
  FunctionImporter &operator=(const FunctionImporter &) = delete;

  /// The new function, which is in no module yet.
  mlir::OwningOpRef<mlir::func::FuncOp> run();

private:
  using LogicalResult = mlir::LogicalResult;
  using Operation = mlir::Operation;
  using Value = mlir::Value;
  using ValueRange = mlir::ValueRange;

  /// How a view picks its elements from another tensor or memref: a slice if
  /// there are `ranges`, and then a reshape to `sizes`.
  struct ViewRecipe {
    mlir::Location loc;
    llvm::SmallVector<SliceRange> ranges;
    Formulas sizes;
    /// Or else a transposition: the source's axis for each of its own.
    Axes order;
  };
  /// What a value stands for. Memrefs that are the same share a place.
  struct Place {
    Value content;
    /// For a view of a memref: that memref's place, and the content of it that
    /// `content` was made from.
    std::optional<ViewRecipe> view;
    size_t parent = 0;
    Value parentContent;
  };

  void importArguments();
  LogicalResult importResults(mlir::func::FuncOp function);
  LogicalResult importBody(mlir::func::FuncOp function);
  LogicalResult importOp(Operation *op);
  LogicalResult importCall(mlir::func::CallOp op);
  LogicalResult importLinalg(mlir::linalg::LinalgOp op);
  LogicalResult importSoftmax(mlir::linalg::SoftmaxOp op);
  LogicalResult importArithmetic(Operation *op);
  LogicalResult importDim(Operation *op);
  LogicalResult importFill(Operation *op, Value scalar, ValueRange sizes);
  LogicalResult importGlobal(Operation *op, llvm::StringRef name);
  LogicalResult addArgument(Value old);
  bool tryImport(Operation *op);
  void standInFor(ValueRange olds);
  LogicalResult importClone(Operation *op);
  LogicalResult importCopy(Operation *op);
  LogicalResult classifyNewSizes();
  LogicalResult checkSizes(Operation *op, ValueRange sizes);

  // In ImportViews.cpp.
  template <typename Op>
  LogicalResult importCollapse(Op op);
  template <typename Op>
  LogicalResult importExpand(Op op);
  LogicalResult importReshape(Operation *op);
  LogicalResult importSlice(mlir::OffsetSizeAndStrideOpInterface op);
  LogicalResult importTranspose(mlir::memref::TransposeOp op);
  LogicalResult importAssert(mlir::cf::AssertOp op);
  LogicalResult defineView(Operation *op, const ViewRecipe &recipe);
  Value buildView(Value tensor, const ViewRecipe &recipe);
  /// The parent, after `value` has been written to its view.
  Value writeThrough(Value parent, const ViewRecipe &recipe, Value value);
  /// Refuses `op` unless a launch can work out these numbers, which are given
  /// as the old function has them.
  mlir::FailureOr<Formulas>
  traceNumbers(Operation *op, llvm::ArrayRef<mlir::OpFoldResult> olds);
  mlir::FailureOr<Formulas> traceShape(Operation *op, Value oldTensor);
  /// The ranges of a slice of `oldTensor`. Each launch checks their bounds.
  mlir::FailureOr<llvm::SmallVector<SliceRange>>
  traceRanges(mlir::OffsetSizeAndStrideOpInterface op, Value oldTensor);
  /// An old size, in its simplest form.
  mlir::OpFoldResult importSize(Value old);
  /// Has each launch check `condition`, unless it is known to hold.
  LogicalResult require(ir::SizeFormula condition, const llvm::Twine &message,
                        mlir::Location loc);

  // In ImportScalars.cpp.
  LogicalResult importFromElements(mlir::tensor::FromElementsOp op);
  LogicalResult importExtract(Operation *op);
  LogicalResult importGatheredSlice(mlir::tensor::ExtractSliceOp op);
  LogicalResult importAffine(Operation *op, mlir::AffineMap map);
  Value findElement(Value tensor, int64_t position);
  bool isDataScalar(Value old);
  /// Refuses `op` if it has a data scalar where it cannot take one.
  LogicalResult checkDataScalars(Operation *op);

  Value lookup(Value old) { return read(places.at(old)); }
  Value read(size_t place);
  LogicalResult define(Value old, mlir::FailureOr<Value> value);
  LogicalResult write(Value old, Value value);
  LogicalResult alias(Value old, Value other);
  LogicalResult refine(Value tensor, Value old);

  mlir::func::FuncOp source;
  mlir::SymbolTable &symbols;
  mlir::OpBuilder builder;
  /// Indices into `contents`, where the arguments come first.
  llvm::DenseMap<Value, size_t> places;
  llvm::SmallVector<Place, 0> contents;
  /// The scalars that a small tensor is known to hold, such as a shape.
  llvm::DenseMap<Value, llvm::SmallVector<Value>> elements;
  llvm::MapVector<mlir::Attribute, mlir::Attribute> assertions;
  SizeTracer tracer;
  SizeClasses classes;
  std::function<Value(Value)> lookupForOps = [this](Value old) {
    return lookup(old);
  };
  ImportContext context{builder, lookupForOps, tracer, classes,
                        std::bind_front(&FunctionImporter::require, this)};
  /// The ops that were refused, and the values that nothing can stand in for.
  llvm::DenseSet<Operation *> refused;
  llvm::DenseSet<Value> unknown;
  bool hasFailed = false;
  Operation *lastClassified = nullptr;
  llvm::SmallVector<mlir::func::FuncOp> callers;
  int64_t opCount = 0;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_FUNCTIONIMPORTER_H
