// Translates a program, as imported and before fusion, for the interpreter.

#ifndef HETERO_CHECK_REFERENCE_READGRAPH_H
#define HETERO_CHECK_REFERENCE_READGRAPH_H

#include "check/reference/Graph.h"
#include "compiler/program/Program.h"

#include <map>

namespace hetero::reference {

/// Sizes may depend on the integer arguments in `given`.
Graph readGraph(const compiler::Program &program,
                const std::vector<ArrayLayout> &inputs,
                const std::map<std::size_t, Array> &given);

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_READGRAPH_H
