#include "codegen/cache/PrivateFolder.h"

#include "codegen/cache/Draft.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

namespace hetero::cache {
namespace {

constexpr mode_t kFolderMode = 0700;
constexpr mode_t kFileMode = 0600;
/// Writing takes moments, so a draft of this age has no writer any more.
constexpr std::chrono::minutes kAbandonedAfter(10);

llvm::StringRef variable(const char *name) { return std::getenv(name); }

struct stat checkPrivate(const Descriptor &file, const std::string &what) {
  struct stat status = {};
  checked(::fstat(file.get(), &status));
  if (status.st_uid != ::geteuid())
    throw std::runtime_error("another user owns " + what);
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    throw std::runtime_error("other users can write " + what);
  return status;
}

int openFolder(const std::string &path) {
  return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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

PrivateFolder::PrivateFolder(Descriptor opened) : folder(std::move(opened)) {
  checkPrivate(folder, "the folder");
}

std::optional<PrivateFolder> PrivateFolder::open(const std::string &path) {
  int opened = openFolder(path);
  if (opened < 0 && (errno == ENOENT || errno == ENOTDIR))
    return std::nullopt;
  return PrivateFolder(Descriptor(opened));
}

PrivateFolder PrivateFolder::create(const std::string &path) {
  makeFolders(path);
  return PrivateFolder(Descriptor(openFolder(path)));
}

std::optional<std::string> PrivateFolder::read(const std::string &name,
                                               std::uint64_t maxBytes) const {
  // Without O_NONBLOCK, a pipe of that name would be waited on for ever.
  int opened =
      ::openat(folder.get(), name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (opened < 0 && errno == ENOENT)
    return std::nullopt;
  Descriptor file(opened);
  struct stat status = checkPrivate(file, "it");
  if (!S_ISREG(status.st_mode))
    throw std::runtime_error("it is not a regular file");
  if (std::cmp_greater(status.st_size, maxBytes))
    throw std::runtime_error(llvm::formatv("it has {0} bytes; the limit is {1}",
                                           status.st_size, maxBytes));
  // A mapping would turn a file that shrinks into a crash.
  return file.readToEnd();
}

void PrivateFolder::write(const std::string &name, std::string_view bytes,
                          Durability durability) const {
  Draft draft(folder.get(), name, kFileMode);
  ::fchmod(draft.descriptor(), kFileMode);
  draft.append(bytes);
  if (durability == Durability::Precious)
    draft.sync();
  draft.publish();
  if (durability == Durability::Precious)
    ::fsync(folder.get()); // Not every file system can.
}

void PrivateFolder::touch(const std::string &name) const {
  ::utimensat(folder.get(), name.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

bool PrivateFolder::remove(const std::string &name) const {
  int result = ::unlinkat(folder.get(), name.c_str(), 0);
  if (result < 0 && errno == ENOENT)
    return false;
  return checked(result) == 0;
}

std::vector<PrivateFolder::File> PrivateFolder::list() const {
  // The stream closes its descriptor, so it gets one of its own.
  std::unique_ptr<DIR, int (*)(DIR *)> stream(
      ::fdopendir(checked(::openat(folder.get(), ".", O_RDONLY | O_CLOEXEC))),
      ::closedir);
  if (!stream)
    throw std::bad_alloc();
  std::vector<File> files;
  while (const dirent *entry = ::readdir(stream.get())) {
    struct stat status = {};
    if (::fstatat(folder.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ==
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
    if (!Draft::targetOf(file.name).empty() && file.time < deadline)
      ::unlinkat(folder.get(), file.name.c_str(), 0);
}

} // namespace hetero::cache
