// The user's compiler flags, and the commands that hetero-cc makes of them.

#ifndef HETERO_TOOLS_HETERO_CC_COMMANDLINE_H
#define HETERO_TOOLS_HETERO_CC_COMMANDLINE_H

#include <map>
#include <string>
#include <vector>

namespace hetero::cc {

using CommandWords = std::vector<std::string>;

class CommandLine {
public:
  CommandLine(const CommandWords &given, bool isCxx);

  /// A C or C++ file that the command compiles.
  struct Source {
    std::size_t position; ///< In `words`.
    std::string path;
    std::string language; ///< From the `-x` before it, or `none`.
  };
  /// A preprocessed file that stands in for a source.
  struct Replacement {
    std::string path;
    bool isCxx;
  };

  [[nodiscard]] CommandWords preprocess(const Source &source,
                                        const std::string &output) const;
  /// The whole command, quiet, with the sources at some positions replaced.
  [[nodiscard]] CommandWords
  recompile(const std::map<std::size_t, Replacement> &replacements) const;

  /// Whether the command is for `c++`.
  const bool isCxx;
  /// As given, but for hetero-cc's own flags.
  CommandWords original;
  /// Empty if the command generates no code.
  std::vector<Source> sources;
  /// Those that Clang needs to find the same headers and the same layouts.
  CommandWords clangFlags;
  /// A flag under which a kernel would not do what the loop does.
  std::string obstacle;
  bool wantsReport = false, wantsMlir = false;

private:
  [[nodiscard]] std::string languageOf(const Source &source) const;

  /// `original`, with its response files read.
  CommandWords words;
  CommandWords preprocessorFlags;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_COMMANDLINE_H
