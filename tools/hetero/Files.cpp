#include "tools/hetero/Files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include <unistd.h>

namespace hetero::tool {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;

[[noreturn]] static void fail(const char *verb, const std::string &path,
                              int code = errno) {
  throw std::system_error(code, std::generic_category(),
                          std::string("cannot ") + verb + " " + path);
}

static File borrow(std::FILE *stream) {
  return {stream, [](std::FILE *) { return 0; }};
}

std::string readFile(const std::string &path) {
  File file = path == "-" ? borrow(stdin)
                          : File(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file)
    fail("read", path);
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (std::size_t count =
             std::fread(piece.data(), 1, piece.size(), file.get()))
    bytes.append(piece.data(), count);
  if (std::ferror(file.get()))
    fail("read", path);
  return bytes;
}

static void writeTo(const File &file, const OutputFile &output) {
  if (!file)
    fail("write", output.path);
  for (std::string_view piece : output.pieces)
    if (std::fwrite(piece.data(), 1, piece.size(), file.get()) != piece.size())
      fail("write", output.path);
  if (std::fflush(file.get()) != 0)
    fail("write", output.path);
}

namespace {

/// Files that wait for their real names. Those that never get them are removed.
class Drafts {
public:
  ~Drafts() {
    std::error_code ignored;
    for (const auto &[draft, target] : names)
      fs::remove(draft, ignored);
  }

  void write(const OutputFile &output) {
    // A link is followed, and a file that is replaced keeps its permissions.
    fs::path target = fs::weakly_canonical(output.path);
    std::string draft = target.string() + ".part" + std::to_string(getpid()) +
                        "-" + std::to_string(names.size());
    File file(std::fopen(draft.c_str(), "wbx"), std::fclose);
    if (!file)
      fail("write", output.path);
    names.emplace_back(draft, target);
    if (fs::exists(target))
      fs::permissions(draft, fs::status(target).permissions());
    writeTo(file, output);
    if (fsync(fileno(file.get())) != 0)
      fail("write", output.path);
  }

  void publish() {
    for (const auto &[draft, target] : names)
      if (std::rename(draft.c_str(), target.c_str()) != 0)
        fail("write", target);
  }

private:
  std::vector<std::pair<fs::path, fs::path>> names;
};

} // namespace

void writeFiles(const std::vector<OutputFile> &files) {
  Drafts drafts;
  for (const OutputFile &output : files) {
    std::error_code ignored;
    fs::file_status status = fs::status(output.path, ignored);
    if (output.path == "-")
      writeTo(borrow(stdout), output);
    else if (fs::exists(status) && !fs::is_regular_file(status))
      // A pipe or a device must not be replaced.
      writeTo(File(std::fopen(output.path.c_str(), "wb"), std::fclose), output);
    else
      drafts.write(output);
  }
  drafts.publish();
}

} // namespace hetero::tool
