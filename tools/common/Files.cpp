#include "tools/common/Files.h"

#include "compiler/support/WriteWhole.h"
#include "explore/support/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <array>
#include <iostream>
#include <span>

#include <fcntl.h>
#include <unistd.h>

using namespace hetero::explore;

namespace hetero::tool {
namespace {

using cache::checked;

struct PendingFile {
  Destination to;
  llvm::ArrayRef<std::string_view> pieces;
};

void writeStream(const PendingFile &file) try {
  int stream = checked(
      file.to.descriptor ? ::dup(*file.to.descriptor)
                         : ::open(file.to.path.c_str(), O_WRONLY | O_CLOEXEC));
  llvm::scope_exit close([&] { ::close(stream); });
  cache::writeAll(stream, file.pieces);
} catch (const std::system_error &error) {
  file.to.refuse(error.code().message());
}

/// Writes each draft inside the writing of the one before, and calls
/// `whenReady` in the innermost. So nothing is renamed until all is written.
void replaceFiles(std::span<const PendingFile> files,
                  llvm::function_ref<void()> whenReady) try {
  if (files.empty())
    return whenReady();
  const Destination &to = files.front().to;
  if (to.old) // Renaming would get round a file's being read-only.
    checked(::faccessat(AT_FDCWD, to.path.c_str(), W_OK, AT_EACCESS));
  auto finish = [&](int draft) {
    // Only root may give a file away, but its owner may choose its group.
    if (to.old && ::fchown(draft, to.old->st_uid, to.old->st_gid) != 0)
      std::ignore = ::fchown(draft, -1, to.old->st_gid);
    if (to.old)
      ::fchmod(draft, to.old->st_mode & ACCESSPERMS);
    checked(::fsync(draft));
    replaceFiles(files.subspan(1), whenReady);
  };
  cache::writeWhole(AT_FDCWD, to.path, to.old ? 0600 : 0666,
                    files.front().pieces, finish);
} catch (const std::system_error &error) {
  files.front().to.refuse(error.code().message());
}

} // namespace

std::string readFile(const std::string &path, std::size_t limit) try {
  int file = checked(path == "-" ? ::dup(STDIN_FILENO)
                                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  llvm::scope_exit close([&] { ::close(file); });
  std::string bytes;
  if (struct stat status = {};
      ::fstat(file, &status) == 0 && status.st_size > 0)
    bytes.reserve(std::min<std::size_t>(status.st_size, limit));
  std::array<char, 1 << 16> piece;
  while (ssize_t count = checked(::read(file, piece.data(), piece.size())))
    if (bytes.append(piece.data(), count).size() > limit)
      fail(path, " has more than the limit of ", limit, " bytes");
  return bytes;
} catch (const std::system_error &error) {
  fail("cannot read ", path, ": ", error.code().message());
}

void writeFiles(const std::vector<OutputFile> &files) {
  // Whatever can fail comes before whatever cannot be taken back.
  if (!std::cout.flush())
    fail("cannot write to standard output");
  std::vector<PendingFile> streams, regular;
  std::vector<std::string> paths;
  for (const OutputFile &file : files) {
    Destination to(file.path);
    if (to.descriptor && !to.old) // A draft could get its number.
      to.refuse("it is not open");
    (to.isStream() ? streams : regular).push_back({to, file.pieces});
    paths.push_back(file.path);
  }
  checkOutputs(paths, {});

  // The first file is renamed last. If that or another renaming fails, second
  // links bring back the files that have already been replaced.
  std::vector<std::pair<const Destination *, std::string>> backups;
  llvm::scope_exit restore([&] {
    for (const auto &[to, link] : backups)
      if (!to->old)
        ::unlink(to->path.c_str());
      else if (::rename(link.c_str(), to->path.c_str()) == 0)
        ::unlink(link.c_str()); // It stays if the file was never replaced.
  });
  replaceFiles(regular, [&] {
    std::ranges::for_each(streams, writeStream);
    for (std::size_t i = 1; i < regular.size(); ++i) {
      const Destination &to = regular[i].to;
      backups.emplace_back(&to, cache::nameDraft(to.path));
      std::ignore = ::link(to.path.c_str(), backups.back().second.c_str());
    }
  });
  restore.release();
  for (const auto &[to, link] : backups)
    ::unlink(link.c_str());
}

} // namespace hetero::tool
