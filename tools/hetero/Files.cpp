#include "tools/hetero/Files.h"

#include "codegen/cache/Draft.h"
#include "tools/hetero/Text.h"

#include <filesystem>
#include <iostream>
#include <memory>

#include <fcntl.h>
#include <sys/stat.h>

namespace hetero::tool {
namespace {

namespace fs = std::filesystem;
using cache::checked;

/// Runs `body`, and puts the path into the error of a system call.
template <typename Body>
auto naming(const char *verb, const std::string &path, const Body &body) {
  try {
    return body();
  } catch (const std::system_error &error) {
    throw std::system_error(error.code(), concat("cannot ", verb, " ", path));
  }
}

/// What a path stands for, once its links are followed.
struct Destination {
  fs::path path;
  /// One that the process was given, as `/dev/stdout` and `/dev/fd/3` name.
  std::optional<int> descriptor = {};
};

/// Links are followed one by one, because the last may lead to no file yet, and
/// because one in /proc means an open file and not that file's name.
Destination resolve(const std::string &name) {
  constexpr int kMaxLinks = 40;
  if (name == "-")
    return {name, STDOUT_FILENO};
  fs::path path = fs::absolute(name);
  for (int links = 0; links <= kMaxLinks; ++links) {
    fs::path folder = fs::canonical(path.parent_path());
    path = folder / path.filename();
    std::error_code ignored;
    if (fs::equivalent(folder, "/proc/self/fd", ignored))
      return {path, parseNumber<int>(path.filename().string())};
    if (!fs::is_symlink(path))
      return {path};
    path = folder / fs::read_symlink(path);
  }
  throw std::system_error(ELOOP, std::generic_category());
}

/// One of the files that are written together.
class Output {
public:
  explicit Output(const OutputFile &file)
      : file(file), destination(resolve(file.path)) {
    if (destination.descriptor)
      checked(::fcntl(*destination.descriptor, F_GETFD));
    else if (struct stat status = {};
             ::stat(destination.path.c_str(), &status) == 0)
      old = status;
  }

  /// A pipe or a device must not be replaced.
  [[nodiscard]] bool isStream() const {
    return destination.descriptor || (old && !S_ISREG(old->st_mode));
  }

  [[nodiscard]] bool replacesSameFile(const Output &other) const {
    return !isStream() && destination.path == other.destination.path;
  }

  void writeDraft() {
    const char *path = destination.path.c_str();
    // Renaming would get round a file's being read-only.
    if (old)
      checked(::faccessat(AT_FDCWD, path, W_OK, AT_EACCESS));
    draft = std::make_unique<cache::Draft>(AT_FDCWD, path, old ? 0600 : 0666);
    if (old) {
      // Only root may give a file away, but its owner may choose its group.
      if (::fchown(draft->descriptor(), old->st_uid, old->st_gid) != 0)
        std::ignore = ::fchown(draft->descriptor(), -1, old->st_gid);
      ::fchmod(draft->descriptor(), old->st_mode & ACCESSPERMS);
    }
    for (std::string_view piece : file.pieces)
      draft->append(piece);
    draft->sync();
  }

  void writeStream() const {
    cache::Descriptor opened(
        destination.descriptor
            ? ::dup(*destination.descriptor)
            : ::open(destination.path.c_str(), O_WRONLY | O_CLOEXEC));
    for (std::string_view piece : file.pieces)
      opened.write(piece);
    opened.close();
  }

  const OutputFile &file;
  std::unique_ptr<cache::Draft> draft;

private:
  Destination destination;
  std::optional<struct stat> old;
};

template <typename Body>
auto writing(const OutputFile &file, const Body &body) {
  return naming("write", file.path == "-" ? "to standard output" : file.path,
                body);
}

/// No file is opened yet, since it would get the number of a closed descriptor.
std::vector<Output> findOutputs(const std::vector<OutputFile> &files) {
  std::vector<Output> outputs;
  for (const OutputFile &file : files) {
    Output output = writing(file, [&] { return Output(file); });
    for (const Output &earlier : outputs)
      if (output.replacesSameFile(earlier))
        fail("cannot write ", earlier.file.path, " and ", file.path,
             ": they are the same file");
    outputs.push_back(std::move(output));
  }
  return outputs;
}

/// If one cannot be renamed, those before it are put back.
void publish(const std::vector<Output> &outputs) {
  try {
    for (const Output &output : outputs)
      if (output.draft)
        writing(output.file, [&] {
          &output == &outputs.back() ? output.draft->publish()
                                     : output.draft->publishRevocably();
        });
  } catch (...) {
    for (const Output &output : outputs)
      if (output.draft)
        output.draft->revoke();
    throw;
  }
}

} // namespace

std::string readFile(const std::string &path, std::size_t limit) {
  std::string bytes = naming("read", path, [&] {
    cache::Descriptor file(path == "-"
                               ? ::dup(STDIN_FILENO)
                               : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return file.readToEnd(limit);
  });
  if (bytes.size() > limit)
    fail(path + " has more than the limit of " + std::to_string(limit) +
         " bytes");
  return bytes;
}

bool isStandardOutput(const std::string &path) {
  try {
    return resolve(path).descriptor == STDOUT_FILENO;
  } catch (const std::system_error &) {
    return false; // Writing it will say what is wrong.
  }
}

void writeFiles(const std::vector<OutputFile> &files) {
  // Whatever can fail comes before whatever cannot be taken back.
  if (!std::cout.flush())
    fail("cannot write to standard output");
  std::vector<Output> outputs = findOutputs(files);
  for (Output &output : outputs)
    if (!output.isStream())
      writing(output.file, [&] { output.writeDraft(); });
  for (const Output &output : outputs)
    if (output.isStream())
      writing(output.file, [&] { output.writeStream(); });
  publish(outputs);
}

} // namespace hetero::tool
