#include "compiler/support/WriteWhole.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <climits>
#include <cstdio>
#include <random>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace hetero::cache {
namespace {

constexpr std::size_t kRandomDigits = 16;
constexpr llvm::StringLiteral kDraftExtension = ".part";
constexpr std::size_t kSuffixLength =
    1 + kRandomDigits + kDraftExtension.size();

/// A write past `ulimit -f` would not fail, but end the process with SIGXFSZ.
void checkFileSizeLimit(llvm::ArrayRef<std::string_view> pieces) {
  std::size_t size = 0;
  for (std::string_view piece : pieces)
    size += piece.size();
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    throw std::system_error(EFBIG, std::generic_category());
}

} // namespace

void writeWhole(int folder, const std::string &name, mode_t mode,
                llvm::ArrayRef<std::string_view> pieces,
                llvm::function_ref<void(int draft)> beforeRename) {
  checkFileSizeLimit(pieces);
  std::string draft = nameDraft(name);
  int file = checked(::openat(folder, draft.c_str(),
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  llvm::scope_exit removeDraft([&] { ::unlinkat(folder, draft.c_str(), 0); });
  llvm::scope_exit closeDraft([&] { ::close(file); });
  writeAll(file, pieces);
  beforeRename(file);
  // A network file system may report a full disk no sooner than this.
  closeDraft.release();
  checked(::close(file));
  checked(::renameat(folder, draft.c_str(), folder, name.c_str()));
  removeDraft.release();
}

void writeAll(int file, llvm::ArrayRef<std::string_view> pieces) {
  llvm::raw_fd_ostream out(file, /*shouldClose=*/false, /*unbuffered=*/true);
  for (std::string_view piece : pieces)
    out << piece;
  std::error_code error = out.error();
  out.clear_error(); // Or its destructor would end the process.
  if (error)
    throw std::system_error(error);
}

std::string nameDraft(const std::string &target) {
  // A process id would not do: containers that share a folder have equal ones.
  std::random_device random;
  std::uint64_t number = std::uniform_int_distribution<std::uint64_t>()(random);
  std::size_t start = target.rfind('/') + 1;
  return target.substr(0, start + NAME_MAX - kSuffixLength) + "." +
         llvm::utohexstr(number, /*LowerCase=*/true, kRandomDigits) +
         kDraftExtension.str();
}

std::string_view targetOfDraft(std::string_view name) {
  llvm::StringRef stem = name;
  if (!stem.consume_back(kDraftExtension))
    return {};
  auto [target, digits] = stem.rsplit('.');
  if (digits.size() != kRandomDigits || !llvm::all_of(digits, llvm::isHexDigit))
    return {};
  return target;
}

} // namespace hetero::cache
