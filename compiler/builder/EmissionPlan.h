// Decides which nodes of a program become ops of their own.
//
// An elementwise node goes into the code of its reader if all its readers are
// in one code, and read it at their own position. One product may go in too,
// and the code is then its epilogue. Nothing that reads a tensor is thus
// computed twice; whether that would pay is for `hetero-fuse` to say.

#ifndef HETERO_COMPILER_BUILDER_EMISSIONPLAN_H
#define HETERO_COMPILER_BUILDER_EMISSIONPLAN_H

#include "compiler/builder/ExprNode.h"

#include "llvm/ADT/DenseMap.h"

namespace hetero::compiler {

struct EmissionPlan {
  /// The nodes that get a tensor, each after those that it reads. Free nodes
  /// and rearrangements are not among them: they get one only on demand.
  std::vector<const ExprNode *> roots;
  /// For each root that is an epilogue, its product.
  llvm::DenseMap<const ExprNode *, const ExprNode *> products;
};

/// No output is complex.
EmissionPlan planEmission(const std::vector<Expr> &outputs);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_EMISSIONPLAN_H
