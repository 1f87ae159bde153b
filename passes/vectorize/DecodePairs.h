// Decodes two quantised weights at once, in the halves of one register.

#ifndef HETERO_PASSES_VECTORIZE_DECODEPAIRS_H
#define HETERO_PASSES_VECTORIZE_DECODEPAIRS_H

#include "mlir/IR/IRMapping.h"
#include "passes/vectorize/Evaluator.h"

namespace hetero::passes {

class PairDecoder {
public:
  /// Nothing unless the result is sure to be, bit for bit, that of `map`.
  static std::optional<PairDecoder> match(tile::MapOp map);

  tile::UnpackOp getCodes() const { return codes; }
  /// The elements of the map at `offset` and after it. `pair` has their codes
  /// in its halves, and `inputs` evaluates the map's other inputs.
  llvm::SmallVector<mlir::Value> emit(Builder &builder, mlir::Value pair,
                                      Evaluator &inputs, Offset offset);

private:
  /// What the codes stand for: fp4, or else `(code ^ flip) + bias`.
  struct CodeMeaning {
    bool isFp4 = false;
    int64_t flip = 0, bias = 0;
  };

  PairDecoder(tile::MapOp map, tile::UnpackOp codes, mlir::Value code);

  bool isShared(mlir::Value value) const;
  std::optional<CodeMeaning> tabulate(mlir::Value value) const;
  bool matchLevel(mlir::Value value);
  bool matchZeroPoint(mlir::Operation *difference);
  void matchScale();
  mlir::Value evaluate(Builder &builder, mlir::Value value,
                       mlir::IRMapping &mapping) const;
  mlir::Value emitLevels(Builder &builder, Int pair,
                         mlir::IRMapping &shared) const;

  mutable tile::MapOp map; // An op's accessors are not const.
  mutable tile::UnpackOp codes;
  mlir::Value code;
  mlir::FloatType type;
  CodeMeaning meaning;
  /// Values in the map's body. `level` is the weight before it is scaled. The
  /// other two may be null.
  mlir::Value level, zeroPoint, scale;
  bool isZeroPointSigned = false;
  /// What has been computed, for each set of the shared inputs' elements.
  std::map<llvm::SmallVector<void *>, mlir::IRMapping> computed;
};

} // namespace hetero::passes

#endif // HETERO_PASSES_VECTORIZE_DECODEPAIRS_H
