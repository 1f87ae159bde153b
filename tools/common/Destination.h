// Where the path of an output leads, and whether writing there would destroy
// another of the command's files.

#ifndef HETERO_TOOLS_COMMON_DESTINATION_H
#define HETERO_TOOLS_COMMON_DESTINATION_H

#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <sys/stat.h>

namespace hetero::tool {

struct Destination {
  /// Throws if the path's folder does not exist. `-` is standard output.
  explicit Destination(std::string given);

  /// A pipe or a device is written to, where a file is replaced.
  [[nodiscard]] bool isStream() const {
    return descriptor || (old && !S_ISREG(old->st_mode));
  }
  /// Throws "cannot write NAME: REASON".
  [[noreturn]] void refuse(const std::string &reason) const;

  std::string name; ///< As the user gave it.
  std::string path; ///< With all symbolic links followed.
  /// One that the process was given, as `/dev/stdout` and `/dev/fd/3` name.
  std::optional<int> descriptor;
  std::optional<struct stat> old; ///< Of what is there, if anything is.
};

/// Whether `path` is `-`, `/dev/stdout` or another name for the same.
bool isStandardOutput(const std::string &path);

/// Whether writing `output` would replace the file `input` as a whole.
bool replaces(const std::string &output, const std::string &input);

/// Throws if an output is the same file as one of `inputs` or as another
/// output, by whatever name or link. Among `inputs`, `-` is standard input.
void checkOutputs(const std::vector<std::string> &outputs,
                  const std::vector<std::string> &inputs);

} // namespace hetero::tool

#endif // HETERO_TOOLS_COMMON_DESTINATION_H
