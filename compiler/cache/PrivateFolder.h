// A folder whose files only this user can have written.

#ifndef HETERO_COMPILER_CACHE_PRIVATEFOLDER_H
#define HETERO_COMPILER_CACHE_PRIVATEFOLDER_H

#include "hetero/Export.h"

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <dirent.h>

namespace hetero::cache {

/// Where `name` is under `HETERO_CACHE_DIR` or the XDG cache folder. Empty if
/// the process has neither, nor a home.
HETERO_API std::string pathInCache(std::string_view name);

/// Each check is made on an open descriptor, and each file is reached through
/// the folder's. So nothing can be swapped between a check and a use, and it
/// does not matter who may write the folders above.
///
/// A failure is a `std::runtime_error` with the reason, but not the path.
class PrivateFolder {
public:
  /// Gives nothing if there is no such folder.
  static std::optional<PrivateFolder> open(const std::string &path);
  /// Makes it, and those above it, where they are missing.
  static PrivateFolder create(const std::string &path);

  /// Gives nothing if there is no such file.
  [[nodiscard]] std::optional<std::string> read(const std::string &name,
                                                std::uint64_t maxBytes) const;

  /// Whether a file is worth the wait for the disk.
  enum class Durability : std::uint8_t { Disposable, Precious };
  /// Replaces the file in one step, or leaves it as it was.
  void write(const std::string &name, std::string_view bytes,
             Durability durability) const;

  /// Sets the file's time to now, if that is allowed.
  void touch(const std::string &name) const;
  /// Says whether it was still there.
  bool remove(const std::string &name) const;

  struct File {
    std::string name;
    std::uint64_t bytes = 0;
    std::chrono::system_clock::time_point time;
  };
  /// The regular files, with no links or folders.
  [[nodiscard]] std::vector<File> list() const;
  /// Removes those of `files` that are drafts which a killed process left.
  void sweep(const std::vector<File> &files) const;

private:
  /// Takes what `opendir` gave, and throws if that failed.
  explicit PrivateFolder(DIR *opened);
  [[nodiscard]] int descriptor() const { return ::dirfd(folder.get()); }

  std::unique_ptr<DIR, int (*)(DIR *)> folder;
};

} // namespace hetero::cache

#endif // HETERO_COMPILER_CACHE_PRIVATEFOLDER_H
