// From a program that C++ has put together to a module.

#ifndef HETERO_COMPILER_BUILDER_BUILDMODULE_H
#define HETERO_COMPILER_BUILDER_BUILDMODULE_H

#include "compiler/source/Session.h"
#include "hetero/ProgramBuilder.h"

namespace hetero::compiler {

/// Whether the module asserts that each input has the sizes that it was given.
/// The product of a `Gemm` already ties all of its sizes together.
enum class AssertSizes : std::uint8_t { No, Yes };

OwningModule buildModule(Session &session, const ProgramBuilder &program,
                         AssertSizes assertSizes);

} // namespace hetero::compiler

#endif // HETERO_COMPILER_BUILDER_BUILDMODULE_H
