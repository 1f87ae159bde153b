// Prepares maps that unpack quantised weights for planning, which looks for
// codes that have one axis along K.

#ifndef HETERO_PASSES_FRONTEND_PACKEDAXES_H
#define HETERO_PASSES_FRONTEND_PACKEDAXES_H

#include "dialects/hetero/HeteroOps.h"
#include "passes/frontend/SizeClasses.h"

namespace hetero::passes {

/// Whether `map` shifts integers to the right, as it must to get at bit fields.
bool unpacksBits(ir::MapOp map);

/// Joins the axes along K of the integers that a GEMM's operands unpack.
void joinPackedAxes(ir::GemmOp gemm, SizeClasses &classes);

} // namespace hetero::passes

#endif // HETERO_PASSES_FRONTEND_PACKEDAXES_H
