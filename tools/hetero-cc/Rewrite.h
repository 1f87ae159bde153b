// Puts a call of libhetero_loops before each nest that a kernel can replace.

#ifndef HETERO_TOOLS_HETERO_CC_REWRITE_H
#define HETERO_TOOLS_HETERO_CC_REWRITE_H

#include "tools/hetero-cc/CommandLine.h"

namespace hetero::cc {

/// What has become of one marked nest.
struct NestOutcome {
  std::string place; ///< FILE:LINE
  bool isOffloaded;
  std::string detail;
  std::string mlir;
};

struct Rewritten {
  /// A preprocessed source, or nothing if no nest is offloaded.
  std::string text;
  bool isCxx = false;
  std::vector<NestOutcome> verdicts;
};

/// `preprocessed` is the output of `CommandLine::preprocess`, and `library` the
/// path of libhetero_loops.
Rewritten rewrite(const std::string &preprocessed, const CommandLine &command,
                  const std::string &library);

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_REWRITE_H
