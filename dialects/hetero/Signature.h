// The `hetero.signature` attribute: how a program is called.
//
// Lowering changes a function's types and body, so what a caller must know is
// written down before it starts:
//
//   hetero.signature = {
//     inputs = [{type = ui8, sizes = [[0, 0], 96]}, {type = f32}],
//     outputs = [{type = f32, sizes = [[0, 0]], in_place = [], updates = 0}]}
//
// A size is a number or `[input, axis]`, and a scalar has no sizes. An output's
// size may be a formula of these, such as `["*", [0, 0], [0, 1]]`.

#ifndef HETERO_DIALECTS_HETERO_SIGNATURE_H
#define HETERO_DIALECTS_HETERO_SIGNATURE_H

#include "dialects/hetero/SizeFormula.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"

namespace hetero::ir {

inline constexpr llvm::StringLiteral kSignatureAttrName = "hetero.signature";
/// On a result of a function that was written on memrefs: the number of the
/// argument whose new value it is.
inline constexpr llvm::StringLiteral kUpdatesAttrName = "hetero.updates";

struct FunctionSignature {
  /// A constant, the size that an input has along one axis, or a formula.
  struct Size {
    int64_t constant = 0;
    int64_t input = -1; ///< Negative for a constant.
    int64_t axis = 0;
    mlir::Attribute formula; ///< A term with an operator (SizeChecks.h).

    bool isConstant() const { return input < 0 && !formula; }
    bool operator==(const Size &) const = default;
  };

  struct Parameter {
    mlir::Type type; ///< Of the elements; `ui8` for unsigned bytes.
    bool isScalar = false;
    llvm::SmallVector<Size> sizes;
    /// For an output: the inputs that may be the very same view.
    llvm::SmallVector<int64_t> inPlaceInputs;
    /// For an output: its `hetero.updates`, or -1.
    int64_t updatedInput = -1;
  };

  llvm::SmallVector<Parameter, 0> inputs, outputs;

  mlir::DictionaryAttr toAttribute(mlir::MLIRContext *context) const;
  /// Fails, with a message, unless `attribute` is a well-formed signature.
  static mlir::FailureOr<FunctionSignature>
  fromAttribute(mlir::Attribute attribute,
                llvm::function_ref<mlir::InFlightDiagnostic()> emitError);
};

/// Empty if `function` has none.
FunctionSignature statedSignatureOf(mlir::Operation *function);

/// The size that the attribute `signature`, which may be null, states for an
/// axis of `argument`.
SizeFormula findStatedSize(mlir::Attribute signature,
                           mlir::BlockArgument argument, int64_t axis);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_SIGNATURE_H
