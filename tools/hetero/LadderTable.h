// The ladder as `hetero explore` prints it.

#ifndef HETERO_TOOLS_HETERO_LADDERTABLE_H
#define HETERO_TOOLS_HETERO_LADDERTABLE_H

#include "explore/report/Report.h"

#include <iosfwd>

namespace hetero::tool {

void printLadder(std::ostream &out, const explore::Report &report,
                 bool showsSchedules);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_LADDERTABLE_H
