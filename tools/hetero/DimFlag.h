// The parts of a `--dim` flag.

#ifndef HETERO_TOOLS_HETERO_DIMFLAG_H
#define HETERO_TOOLS_HETERO_DIMFLAG_H

#include "explore/support/Text.h"
#include "explore/workload/GemmProblem.h"

namespace hetero::tool {

struct DimFlag {
  std::size_t input = 0;
  std::size_t axis = 0;
  std::string value;
};

inline DimFlag splitDim(const std::string &flag) {
  std::size_t colon = flag.find(':');
  std::size_t equals = flag.find('=');
  if (equals == std::string::npos || colon > equals)
    explore::fail("--dim is '", flag,
                  "'; it must be ARG:AXIS=N, such as 0:1=512");
  return {static_cast<std::size_t>(
              explore::parseSize("--dim's ARG", flag.substr(0, colon))),
          static_cast<std::size_t>(explore::parseSize(
              "--dim's AXIS", flag.substr(colon + 1, equals - colon - 1))),
          flag.substr(equals + 1)};
}

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_DIMFLAG_H
