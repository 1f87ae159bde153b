// The most that a device can compute and move.

#ifndef HETERO_TOOLS_HETERO_EXPLORE_ROOF_H
#define HETERO_TOOLS_HETERO_EXPLORE_ROOF_H

#include "hetero/Device.h"
#include "tools/hetero/explore/Report.h"

namespace hetero::tool {

Roof findRoof(const codegen::Plan &plan, const std::optional<Device> &device);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_EXPLORE_ROOF_H
