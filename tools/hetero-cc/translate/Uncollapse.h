// Undoes the collapsing of two loops by hand.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_UNCOLLAPSE_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_UNCOLLAPSE_H

#include "tools/hetero-cc/source/Syntax.h"

namespace hetero::cc {

/// A nest of only two levels that starts
///
///   for (cell = 0; cell < cells; ++cell) { i = cell / n; j = cell % n; ...
///
/// gets a loop over each of `i` and `j`, and a check that `n` divides `cells`.
/// Any other is returned as it is.
Syntax uncollapse(Syntax syntax);

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_UNCOLLAPSE_H
