// Runs a plan on the host, and bounds each of its results.

#ifndef HETERO_CHECK_REFERENCE_INTERPRETER_H
#define HETERO_CHECK_REFERENCE_INTERPRETER_H

#include "check/reference/Sums.h"

namespace hetero::reference {

std::vector<Bounds> interpret(const Graph &plan,
                              const std::vector<Array> &inputs,
                              const Multiplier &multiplier = nullptr);

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_INTERPRETER_H
