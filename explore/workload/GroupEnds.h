// Random ends for grouped products.

#ifndef HETERO_EXPLORE_WORKLOAD_GROUPENDS_H
#define HETERO_EXPLORE_WORKLOAD_GROUPENDS_H

#include "explore/workload/Workload.h"

namespace hetero::explore {

/// Redraws the random `arrays` that are a product's ends, as if each row chose
/// its group by chance. Integers of the whole range would make one group of all
/// rows, which neither tests nor times the others.
void drawGroupEnds(const Workload &workload,
                   const std::vector<reference::Array> &arrays);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_GROUPENDS_H
