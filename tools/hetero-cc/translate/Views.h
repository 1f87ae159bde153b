// Turns each array into a kernel argument that covers just the elements that
// the nest touches, with one axis for each counter in its subscripts. So
// `a[(i - 1) * lda + k]` and `rows[i][k]` both become `a[i, k]`, and how they
// lie in memory is left to run time.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_VIEWS_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_VIEWS_H

#include "tools/hetero-cc/translate/IterationSpace.h"

namespace hetero::cc {

struct Views {
  Views(const Dataflow &flow, const DataUses &uses, IterationSpace &space,
        Terms &terms);

  struct Use {
    int view;
    std::vector<int> subscripts; ///< The loop on each axis.
  };
  std::vector<loops::ArrayView> all;
  std::vector<std::string> names;
  std::map<int, Use> ofAccess;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_VIEWS_H
