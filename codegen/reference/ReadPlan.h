// Translates a program, as imported and before fusion, for the interpreter.

#ifndef HETERO_CODEGEN_REFERENCE_READPLAN_H
#define HETERO_CODEGEN_REFERENCE_READPLAN_H

#include "codegen/jit/Program.h"
#include "codegen/reference/Plan.h"

namespace hetero::reference {

Plan readPlan(const codegen::Program &program,
              const std::vector<Layout> &inputs);

} // namespace hetero::reference

#endif // HETERO_CODEGEN_REFERENCE_READPLAN_H
