// Writes out how one element of a tensor is computed, as scalar code.
//
// The same formula reaches planning in many forms, depending on where its
// reshapes stood and on which of its maps the front end fused. Here maps and
// reshapes are inlined, and equal ops are merged. Two elements that are
// computed alike are then the same value, which makes a pattern easy to match.

#ifndef HETERO_PASSES_PLANNING_ELEMENTCODE_H
#define HETERO_PASSES_PLANNING_ELEMENTCODE_H

#include "dialects/hetero/HeteroOps.h"
#include "mlir/IR/IRMapping.h"
#include "passes/planning/IndexFactors.h"

#include <deque>

namespace hetero::passes {

/// An element of a tensor, or a scalar.
struct PlacedValue {
  mlir::Value value;
  AxisFactors placement;

  bool operator==(const PlacedValue &) const = default;
};

/// Whether `map` adds up an axis of an input.
bool addsUp(ir::MapOp map);

/// The element that `element` is a plain copy of, one reshape or map further
/// back.
std::optional<PlacedValue> findCopied(const PlacedValue &element,
                                      IndexFactors &factors);

/// The code has an argument for each thing that it cannot compute. In it, the
/// axis of a `hetero.index` is the number of a factor.
class ElementCode {
public:
  struct Argument : PlacedValue {
    bool isGathered = false;
    bool isAccumulator = false; ///< Of the GEMM that makes `value`.
    ir::SizeFormula size;       ///< In place of a `value`.
  };

  /// The first GEMM that has the factor `key` as its M or its N is inlined as
  /// far as its accumulator.
  ElementCode(IndexFactors &factors, int64_t key, mlir::Location loc);

  /// Null if the code would be too long.
  mlir::Value compute(const PlacedValue &element);
  /// Inlines the map or the epilogue that has `argument`, with the float
  /// `element` in its place. Gives what its values have become, as far as the
  /// code is not too long.
  mlir::IRMapping computeWith(mlir::BlockArgument argument, mlir::Value element,
                              const AxisFactors &placement);

  /// Null unless `value` is an argument of the code.
  const Argument *argumentOf(mlir::Value value) const;
  /// The argument for that GEMM's accumulator, or null.
  mlir::Value getAccumulator() const { return accumulator; }

private:
  mlir::Value compute(const PlacedValue &element, int depth);
  mlir::Value inlineMap(ir::MapOp map, const AxisFactors &placement, int depth);
  mlir::Value inlineGemm(ir::GemmOp gemm, const AxisFactors &placement,
                         int depth);
  template <typename Op>
  mlir::Value inlineCode(Op op, mlir::IRMapping &mapping,
                         const AxisFactors &placement, int depth);
  mlir::Value argumentFor(const Argument &argument, mlir::Type type);
  mlir::Value indexAlong(const FactorList &list);
  mlir::Value merge(mlir::Value value);

  IndexFactors &factors;
  int64_t key;
  mlir::Block block;
  mlir::ImplicitLocOpBuilder builder;
  std::deque<Argument> arguments;
  std::vector<std::pair<PlacedValue, mlir::Value>> known;
  mlir::Value accumulator;
  int64_t budget;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_PLANNING_ELEMENTCODE_H
