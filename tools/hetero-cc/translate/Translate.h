// From a marked statement to the plan that replaces it at run time.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_TRANSLATE_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_TRANSLATE_H

#include "tools/hetero-cc/translate/Directives.h"

namespace hetero::cc {

struct Translation {
  loops::Plan plan;
  /// What the program passes for each `Op::Root` of the plan.
  std::vector<SlotVariable> roots;
  /// Such as `c from a, b`.
  std::string summary;
};

/// `directives` are the mark and all pragmas after it in the statement. Throws
/// `Kept` where a kernel could change what the program does.
Translation translate(const Syntax &syntax,
                      const std::vector<Directive> &directives,
                      const Preprocessed &source);

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_TRANSLATE_H
