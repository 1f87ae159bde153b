// Reads files, and writes them whole or not at all.

#ifndef HETERO_TOOLS_HETERO_FILES_H
#define HETERO_TOOLS_HETERO_FILES_H

#include <string>
#include <string_view>
#include <vector>

namespace hetero::tool {

/// `-` is standard input.
std::string readFile(const std::string &path);

struct OutputFile {
  std::string path; ///< `-` is standard output.
  std::vector<std::string_view> pieces;
};

/// Writes each file under another name, and renames them once all are written.
void writeFiles(const std::vector<OutputFile> &files);

} // namespace hetero::tool

#endif // HETERO_TOOLS_HETERO_FILES_H
