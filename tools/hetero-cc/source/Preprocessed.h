// A source file as the user's compiler has preprocessed it, with `-E -dD -dI`.
// Starting from that text, Hetero sees the very tokens that the compiler sees,
// whatever the macros, and also the nests in the user's headers.

#ifndef HETERO_TOOLS_HETERO_CC_SOURCE_PREPROCESSED_H
#define HETERO_TOOLS_HETERO_CC_SOURCE_PREPROCESSED_H

#include <map>
#include <string>
#include <vector>

namespace hetero::cc {

/// A `#pragma omp` or `#pragma acc` outside the system's headers.
struct Pragma {
  std::vector<std::string> tokens; ///< From `omp` or `acc` on.
  std::size_t offset;              ///< Of its `#`.
  std::size_t target;              ///< Of the code that follows.
};

struct SourcePlace {
  std::string file;
  int line = 0;
};

/// An offset means the same place in both texts.
class Preprocessed {
public:
  explicit Preprocessed(const std::string &text);

  [[nodiscard]] SourcePlace placeOf(std::size_t offset) const;
  /// The value of a macro that the compiler defines, or null.
  [[nodiscard]] const std::string *builtin(const std::string &name) const;

  /// For the user's compiler: what `-E` alone would have given.
  std::string compilerText;
  /// For Clang. The system's headers are `#include` lines again, since what
  /// they give one compiler does not suit another, and the pragmas are blank.
  std::string clangText;
  /// The folders in which the compiler found those headers.
  std::vector<std::string> systemFolders;
  std::vector<Pragma> pragmas;
  /// The offset of the first token that is in no directive.
  std::size_t firstCode = std::string::npos;

private:
  class Scanner;
  /// The place of the line that starts at an offset.
  std::map<std::size_t, SourcePlace> markers;
  std::map<std::string, std::string> builtins;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_SOURCE_PREPROCESSED_H
