// The ladder as `hetero explore` prints it.

#ifndef HETERO_TOOLS_HETERO_EXPLORE_LADDERTABLE_H
#define HETERO_TOOLS_HETERO_EXPLORE_LADDERTABLE_H

#include "tools/hetero/explore/Report.h"

#include <iosfwd>

namespace hetero::tool {

void printLadder(std::ostream &out, const Report &report, bool showsSchedules);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_EXPLORE_LADDERTABLE_H
