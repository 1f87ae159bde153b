// Kernels need strides that are whole elements, and on a GPU each element at a
// multiple of its size. Other arrays, such as the fields of packed records, go
// through an aligned copy.

#ifndef HETERO_PYTHON_REALIGN_H
#define HETERO_PYTHON_REALIGN_H

#include "Site.h"

namespace hetero::python {

enum class AccessKind : std::uint8_t { Read, Write };

/// Points a misaligned array at a copy from the site's allocator, which has the
/// array's values if it is to be read. Other arrays stay as they are.
void realign(const Site &site, ForeignArray &array, AccessKind use);

/// For one of the caller's arrays that a launch has written: moves the values
/// back from its copy, if it has one, and tells its library.
void finishWriting(const Site &site, const ForeignArray &array);

} // namespace hetero::python

#endif // HETERO_PYTHON_REALIGN_H
