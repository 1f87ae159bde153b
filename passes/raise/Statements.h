// Writes the statements of a nest as ops on whole arrays.

#ifndef HETERO_PASSES_RAISE_STATEMENTS_H
#define HETERO_PASSES_RAISE_STATEMENTS_H

#include "passes/raise/Nest.h"

namespace hetero::raise {

/// The statements must have been ordered. Leaves the loops in place, but with
/// no other op using their results.
void emitStatements(Nest &nest);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_STATEMENTS_H
