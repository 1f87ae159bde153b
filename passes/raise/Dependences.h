// Proves that the statements of a nest may run one after the other, each for
// all its iterations at once.

#ifndef HETERO_PASSES_RAISE_DEPENDENCES_H
#define HETERO_PASSES_RAISE_DEPENDENCES_H

#include "passes/raise/Nest.h"

namespace hetero::raise {

/// Fills in the `versions` of each statement, or refuses the nest.
void orderStatements(Nest &nest);

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_DEPENDENCES_H
