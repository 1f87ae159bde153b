#include "tools/common/Destination.h"

#include "explore/support/Text.h"

#include <filesystem>

#include <unistd.h>

using namespace hetero::explore;

namespace hetero::tool {
namespace {

namespace fs = std::filesystem;

std::string describe(const std::string &output) {
  return output == "-" ? "to standard output" : output;
}

/// Links are followed one by one, because the last may lead to no file yet, and
/// because one in /proc means an open file and not that file's name.
void followLinks(Destination &to) {
  constexpr int kMaxLinks = 40;
  fs::path path = fs::absolute(to.name);
  for (int links = 0; links <= kMaxLinks; ++links) {
    fs::path folder = fs::canonical(path.parent_path());
    to.path = folder / path.filename();
    if (std::error_code ignored;
        fs::equivalent(folder, "/proc/self/fd", ignored))
      to.descriptor = parseNumber<int>(path.filename().string());
    if (to.descriptor || !fs::is_symlink(to.path))
      return;
    path = folder / fs::read_symlink(to.path);
  }
  throw std::system_error(ELOOP, std::generic_category());
}

std::optional<struct stat> statusOf(const std::string &path,
                                    std::optional<int> descriptor) {
  struct stat status = {};
  int result = descriptor ? ::fstat(*descriptor, &status)
                          : ::stat(path.c_str(), &status);
  return result == 0 ? std::optional(status) : std::nullopt;
}

/// Only a regular file counts: a terminal or a device loses nothing.
bool isSameFile(const std::optional<struct stat> &a,
                const std::optional<struct stat> &b) {
  return a && b && S_ISREG(a->st_mode) && a->st_dev == b->st_dev &&
         a->st_ino == b->st_ino;
}

/// Two writes to one descriptor do not clash: the second follows the first.
bool clash(const Destination &a, const Destination &b) {
  if (a.descriptor && a.descriptor == b.descriptor)
    return false;
  return a.old ? isSameFile(a.old, b.old) : a.path == b.path;
}

} // namespace

Destination::Destination(std::string given) : name(std::move(given)) {
  try {
    if (name == "-")
      descriptor = STDOUT_FILENO;
    else
      followLinks(*this);
  } catch (const std::system_error &error) {
    refuse(error.code().message());
  }
  old = statusOf(path, descriptor);
}

void Destination::refuse(const std::string &reason) const {
  fail("cannot write ", describe(name), ": ", reason);
}

bool isStandardOutput(const std::string &path) {
  return Destination(path).descriptor == STDOUT_FILENO;
}

bool replaces(const std::string &output, const std::string &input) {
  Destination to(output);
  return !to.isStream() &&
         isSameFile(to.old, input == "-" ? statusOf({}, STDIN_FILENO)
                                         : statusOf(input, std::nullopt));
}

void checkOutputs(const std::vector<std::string> &outputs,
                  const std::vector<std::string> &inputs) {
  std::vector<Destination> earlier;
  for (const std::string &output : outputs) {
    Destination to(output);
    for (const std::string &input : inputs) {
      if (input == "-" && isSameFile(to.old, statusOf({}, STDIN_FILENO)))
        to.refuse("it is the same file as standard input");
      if (input != "-" && isSameFile(to.old, statusOf(input, std::nullopt)))
        to.refuse("it is the same file as the input " + input);
    }
    for (const Destination &other : earlier)
      if (clash(to, other))
        fail("cannot write ", describe(other.name), " and ", describe(output),
             ": they are the same file");
    earlier.push_back(std::move(to));
  }
}

} // namespace hetero::tool
