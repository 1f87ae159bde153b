// Writes a file whole or not at all, for the kernel cache, the tuning records
// and the commands' outputs. Failures are thrown as `std::system_error`.

#ifndef HETERO_COMPILER_SUPPORT_WRITEWHOLE_H
#define HETERO_COMPILER_SUPPORT_WRITEWHOLE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include <sys/types.h>

namespace hetero::cache {

/// Gives a system call's result, or throws its `errno`.
template <typename T>
T checked(T result) {
  if (result < 0)
    throw std::system_error(errno, std::generic_category());
  return result;
}

/// Writes `pieces` to a draft beside `name`, calls `beforeRename` with the open
/// draft, and renames it. So writers need no lock, and a reader finds the old
/// contents or the new ones. If anything throws, the draft is removed.
///
/// `name` is in the open `folder`, or is a path if that is `AT_FDCWD`. The
/// umask applies to `mode`.
///
/// `llvm::writeToOutput` works alike, but takes no open folder, and installs
/// signal handlers in what is somebody else's process.
void writeWhole(int folder, const std::string &name, mode_t mode,
                llvm::ArrayRef<std::string_view> pieces,
                llvm::function_ref<void(int draft)> beforeRename);

/// Writes to an open file, through interruptions and short counts.
void writeAll(int file, llvm::ArrayRef<std::string_view> pieces);

/// A new name for a draft: for `y.npy`, such as `y.npy.0f3a9c1e77b2d405.part`.
std::string nameDraft(const std::string &target);
/// The target of a draft with this name; empty for any other name.
std::string_view targetOfDraft(std::string_view name);

} // namespace hetero::cache

#endif // HETERO_COMPILER_SUPPORT_WRITEWHOLE_H
