// Builds one `linalg.generic`, whose loops follow from what its code uses.

#ifndef HETERO_PASSES_RAISE_BODY_H
#define HETERO_PASSES_RAISE_BODY_H

#include "passes/raise/Output.h"

namespace hetero::raise {

/// A tensor, and the axis of a `Space` along each of its dimensions. A field
/// without axes may also be a scalar.
struct Field {
  mlir::Value tensor;
  Vars axes;

  mlir::Type elementType() const;
};

/// The axes of both, sorted.
Vars unite(llvm::ArrayRef<Var> x, llvm::ArrayRef<Var> y);

class Body {
public:
  explicit Body(Output &output);

  /// The current element of `field`.
  mlir::Value read(const Field &field);
  /// The current position along `axis`.
  mlir::Value position(Var axis);
  /// Whether all of `constraints` hold. They depend on no data.
  mlir::Value test(const Polynomials &constraints);
  /// The element of `tensor` at `indices`, or any value if it has none there.
  mlir::Value gather(mlir::Value tensor, mlir::ValueRange indices);
  mlir::Value constant(mlir::Type type, double number);

  /// `value` along the axes that it depends on.
  Field finish(mlir::Value value);
  /// `value` as a tensor along `axes`, which include those.
  Field finish(mlir::Value value, llvm::ArrayRef<Var> axes);
  /// Starts from `start`, and applies `step` at each point of `summed`.
  Field reduce(Field start, llvm::ArrayRef<Var> summed,
               llvm::function_ref<mlir::Value(mlir::Value)> step);

  mlir::ImplicitLocOpBuilder builder;

private:
  Field build(mlir::Value value, const Field &out, llvm::ArrayRef<Var> summed);

  Output &output;
  std::unique_ptr<mlir::Block> block = std::make_unique<mlir::Block>();
  std::vector<Field> inputs;
  std::map<Var, mlir::Value> positions;
  Vars used;
};

/// `field` along `axes`, which include its own.
Field broadcast(Output &output, const Field &field, llvm::ArrayRef<Var> axes);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_BODY_H
