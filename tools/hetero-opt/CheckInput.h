// `hetero-opt` has no helper process, so it looks at its input before MLIR
// does.

#ifndef HETERO_TOOLS_HETERO_OPT_CHECKINPUT_H
#define HETERO_TOOLS_HETERO_OPT_CHECKINPUT_H

#include "llvm/Support/MemoryBufferRef.h"

#include <optional>
#include <string>

namespace hetero::opt {

/// An error message if `input` is no MLIR, or its brackets nest too deeply.
/// From now on, a stack overflow is reported as deep nesting too.
std::optional<std::string> checkInput(llvm::MemoryBufferRef input);

} // namespace hetero::opt

#endif // HETERO_TOOLS_HETERO_OPT_CHECKINPUT_H
