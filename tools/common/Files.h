// Reads files, and writes them whole or not at all.

#ifndef HETERO_TOOLS_COMMON_FILES_H
#define HETERO_TOOLS_COMMON_FILES_H

#include "tools/common/Destination.h"

#include <string>
#include <string_view>
#include <vector>

namespace hetero::tool {

/// `-` is standard input. Refuses more than `limit` bytes, without reading on.
std::string readFile(const std::string &path,
                     std::size_t limit = std::string::npos);

struct OutputFile {
  std::string path; ///< `-` is standard output.
  std::vector<std::string_view> pieces;
};

/// Writes each file under another name, and renames them once all are written.
/// If it throws, every file is as it was; only a pipe or a device may have got
/// some of its bytes.
void writeFiles(const std::vector<OutputFile> &files);

} // namespace hetero::tool

#endif // HETERO_TOOLS_COMMON_FILES_H
