// The `hetero.size_checks` attribute of a function: pairs of sizes that must be
// equal at each launch, though no op of the function needs that any more.
//
//   hetero.size_checks = [[[0, 1], [1, 0]], [["+", [0, 0], 1], [2]]]
//
// A size is a *term*: a number; `[input, axis]`, the size of a tensor argument;
// `[input]`, an integer argument; or an operator's name and its operands.
//
// `hetero.assertions` has terms that must not be 0, each with its message:
//
//   hetero.assertions = [[["<=", [0, 1], 1024], "the sequence is too long"]]

#ifndef HETERO_DIALECTS_HETERO_SIZECHECKS_H
#define HETERO_DIALECTS_HETERO_SIZECHECKS_H

#include "dialects/hetero/Signature.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace hetero::ir {

inline constexpr llvm::StringLiteral kSizeChecksAttrName = "hetero.size_checks";
inline constexpr llvm::StringLiteral kAssertionsAttrName = "hetero.assertions";

/// An operator, or else a size, whose axis is -1 for an integer argument.
struct SizeTerm {
  llvm::StringRef op;
  FunctionSignature::Size size;
};

/// One term, or the two of a check, in postfix order.
using SizeEquation = llvm::SmallVector<SizeTerm, 2>;

/// Appends the steps of `term`, and says whether it is well formed.
bool readTerm(mlir::Attribute term, SizeEquation &steps);

struct SizeAssertion {
  SizeEquation condition;
  llvm::StringRef message;
};

mlir::FailureOr<llvm::SmallVector<SizeAssertion>>
readAssertions(mlir::FunctionOpInterface function);

/// Fails, with a message, unless the checks of `function` are well formed.
mlir::FailureOr<llvm::SmallVector<SizeEquation>>
readSizeChecks(mlir::FunctionOpInterface function);

} // namespace hetero::ir

#endif // HETERO_DIALECTS_HETERO_SIZECHECKS_H
