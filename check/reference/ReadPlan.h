// Translates a program, as imported and before fusion, for the interpreter.

#ifndef HETERO_CHECK_REFERENCE_READPLAN_H
#define HETERO_CHECK_REFERENCE_READPLAN_H

#include "check/reference/Plan.h"
#include "compiler/program/Program.h"

namespace hetero::reference {

Plan readPlan(const compiler::Program &program,
              const std::vector<Layout> &inputs);

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_READPLAN_H
