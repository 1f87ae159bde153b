// Parses a source with Clang, and reads the statements that pragmas mark.

#ifndef HETERO_TOOLS_HETERO_CC_SOURCE_FINDNESTS_H
#define HETERO_TOOLS_HETERO_CC_SOURCE_FINDNESTS_H

#include "tools/hetero-cc/source/Preprocessed.h"
#include "tools/hetero-cc/source/Syntax.h"

namespace hetero::cc {

/// A statement in a plain function, or in one instantiation of a template.
struct Instance {
  /// A constant expression that holds in this instantiation alone.
  std::string selector;
  /// The template's arguments, as in `T = float`.
  std::string arguments;
  std::optional<Syntax> syntax;
  std::string reason; ///< Why there is no syntax.
};

struct MarkedStatement {
  std::size_t end = 0;
  std::vector<Instance> instances;
};

/// Reads the statements that start at the offsets in `starts`, apart from those
/// inside another of them. `flags` are those of the user's that Clang needs.
/// Throws `Kept` if Clang cannot parse the user's code.
std::map<std::size_t, MarkedStatement>
findNests(const Preprocessed &source, const std::set<std::size_t> &starts,
          const std::vector<std::string> &flags);

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_SOURCE_FINDNESTS_H
