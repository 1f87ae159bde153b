#include "compiler/cache/PrivateFolder.h"

#include "compiler/support/WriteWhole.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace hetero::cache {
namespace {

constexpr mode_t kFolderMode = 0700;
constexpr mode_t kFileMode = 0600;
/// Writing takes moments, so a draft of this age has no writer any more.
constexpr std::chrono::minutes kAbandonedAfter(10);

llvm::StringRef variable(const char *name) { return std::getenv(name); }

struct stat checkPrivate(int file, const std::string &what) {
  struct stat status = {};
  checked(::fstat(file, &status));
  if (status.st_uid != ::geteuid())
    throw std::runtime_error("another user owns " + what);
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    throw std::runtime_error("other users can write " + what);
  return status;
}

void makeFolders(const std::string &path) {
  std::string parent = llvm::sys::path::parent_path(path).str();
  if (!parent.empty() && ::access(parent.c_str(), F_OK) != 0)
    makeFolders(parent);
  int result = ::mkdir(path.c_str(), kFolderMode);
  if (result == 0)
    ::chmod(path.c_str(), kFolderMode); // The umask may have taken too much.
  else if (errno != EEXIST)
    checked(result);
}

std::chrono::system_clock::time_point timeOf(const struct stat &status) {
  using namespace std::chrono;
  return system_clock::from_time_t(status.st_mtim.tv_sec) +
         duration_cast<system_clock::duration>(
             nanoseconds(status.st_mtim.tv_nsec));
}

} // namespace

std::string pathInCache(std::string_view name) {
  namespace path = llvm::sys::path;
  llvm::SmallString<128> folder = variable("HETERO_CACHE_DIR");
  if (folder.empty()) {
    // The XDG specification has empty and relative paths ignored.
    folder = variable("XDG_CACHE_HOME");
    if (!path::is_absolute(folder)) {
      if (!path::home_directory(folder) || !path::is_absolute(folder))
        return {};
      path::append(folder, ".cache");
    }
    path::append(folder, "hetero");
  }
  path::append(folder, name);
  return folder.str().str();
}

PrivateFolder::PrivateFolder(DIR *opened) : folder(opened, ::closedir) {
  if (!opened)
    throw std::system_error(errno, std::generic_category());
  checkPrivate(descriptor(), "the folder");
}

std::optional<PrivateFolder> PrivateFolder::open(const std::string &path) {
  DIR *opened = ::opendir(path.c_str());
  if (!opened && (errno == ENOENT || errno == ENOTDIR))
    return std::nullopt;
  return PrivateFolder(opened);
}

PrivateFolder PrivateFolder::create(const std::string &path) {
  makeFolders(path);
  return PrivateFolder(::opendir(path.c_str()));
}

std::optional<std::string> PrivateFolder::read(const std::string &name,
                                               std::uint64_t maxBytes) const {
  // Without O_NONBLOCK, a pipe of that name would be waited on for ever.
  int file =
      ::openat(descriptor(), name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0 && errno == ENOENT)
    return std::nullopt;
  checked(file);
  llvm::scope_exit close([&] { ::close(file); });
  struct stat status = checkPrivate(file, "it");
  if (!S_ISREG(status.st_mode))
    throw std::runtime_error("it is not a regular file");
  if (std::cmp_greater(status.st_size, maxBytes))
    throw std::runtime_error(llvm::formatv("it has {0} bytes; the limit is {1}",
                                           status.st_size, maxBytes));
  // It is read and not mapped, which would crash if the file shrank.
  auto contents = llvm::MemoryBuffer::getOpenFile(
      file, name, status.st_size, /*RequiresNullTerminator=*/true,
      /*IsVolatile=*/true);
  if (!contents)
    throw std::system_error(contents.getError());
  return (*contents)->getBuffer().str();
}

void PrivateFolder::write(const std::string &name, std::string_view bytes,
                          Durability durability) const {
  writeWhole(descriptor(), name, kFileMode, bytes, [&](int draft) {
    ::fchmod(draft, kFileMode); // The umask may have taken too much.
    if (durability == Durability::Precious)
      checked(::fsync(draft));
  });
  if (durability == Durability::Precious)
    ::fsync(descriptor()); // Not every file system can.
}

void PrivateFolder::touch(const std::string &name) const {
  ::utimensat(descriptor(), name.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

bool PrivateFolder::remove(const std::string &name) const {
  int result = ::unlinkat(descriptor(), name.c_str(), 0);
  if (result < 0 && errno == ENOENT)
    return false;
  return checked(result) == 0;
}

std::vector<PrivateFolder::File> PrivateFolder::list() const {
  ::rewinddir(folder.get());
  std::vector<File> files;
  while (const dirent *entry = ::readdir(folder.get())) {
    struct stat status = {};
    if (::fstatat(descriptor(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ==
            0 &&
        S_ISREG(status.st_mode))
      files.push_back({entry->d_name,
                       static_cast<std::uint64_t>(status.st_size),
                       timeOf(status)});
  }
  return files;
}

void PrivateFolder::sweep(const std::vector<File> &files) const {
  auto deadline = std::chrono::system_clock::now() - kAbandonedAfter;
  for (const File &file : files)
    if (!targetOfDraft(file.name).empty() && file.time < deadline)
      ::unlinkat(descriptor(), file.name.c_str(), 0);
}

} // namespace hetero::cache
