// Writes a file whole or not at all, for the kernel cache, the tuning records
// and the command's outputs. Failures are thrown as `std::system_error`.

#ifndef HETERO_CODEGEN_CACHE_DRAFT_H
#define HETERO_CODEGEN_CACHE_DRAFT_H

#include "codegen/cache/Descriptor.h"

#include <sys/types.h>

namespace hetero::cache {

/// The next contents of a file, under a name of their own beside it until
/// `publish` renames them. So writers need no lock, and a reader finds the old
/// contents or the new ones. A draft that is never published is removed.
///
/// LLVM's `TempFile` would do, but it installs signal handlers in what is
/// somebody else's process.
class HETERO_API Draft {
public:
  /// `target` is a name in the open `folder`, or a path if that is `AT_FDCWD`.
  /// The umask applies to `mode`.
  Draft(int folder, std::string target, mode_t mode);
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  [[nodiscard]] int descriptor() const { return file.get(); }

  void append(std::string_view bytes);
  /// Waits for the disk, so that a power cut cannot leave an empty file.
  void sync();
  void publish();

  /// As `publish`, but keeps what was there for as long as the draft lives.
  void publishRevocably();
  /// Puts that back, if the file system could keep it.
  void revoke() noexcept;

  /// The target of a draft with this name; empty for any other name.
  static std::string_view targetOf(std::string_view name);

private:
  int folder;
  std::string target;
  std::string name;
  Descriptor file;
  std::size_t size = 0;
  bool isPublished = false;
  bool wasAbsent = false;
  std::string backup; ///< A second link to the file that was replaced.
};

} // namespace hetero::cache

#endif // HETERO_CODEGEN_CACHE_DRAFT_H
