// Keeps hetero-opt from writing over a file that it reads or writes already.

#ifndef HETERO_TOOLS_HETERO_OPT_CHECKFILES_H
#define HETERO_TOOLS_HETERO_OPT_CHECKFILES_H

#include "llvm/ADT/ArrayRef.h"

#include <string>

namespace hetero::tool {

/// Throws if `output`, or a file that one of upstream's flags among `arguments`
/// writes, is `input`, a file that a flag reads, or another output.
void checkFiles(llvm::ArrayRef<const char *> arguments,
                const std::string &input, const std::string &output);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_OPT_CHECKFILES_H
