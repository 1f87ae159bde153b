// Counts calls of operator new, in a program that links Allocations.cpp.

#ifndef HETERO_TEST_RUNTIME_ALLOCATIONS_H
#define HETERO_TEST_RUNTIME_ALLOCATIONS_H

#include <cstddef>

namespace hetero::test {

std::size_t allocationsOnThisThread();

} // namespace hetero::test

#endif // HETERO_TEST_RUNTIME_ALLOCATIONS_H
