#include "codegen/cache/Draft.h"

#include <climits>
#include <cstdio>
#include <random>

#include <fcntl.h>
#include <sys/resource.h>

namespace hetero::cache {
namespace {

// A draft of `y.npy` is called like `y.npy.0f3a9c1e77b2d405.part`.
constexpr std::string_view kDigits = "0123456789abcdef";
constexpr std::size_t kRandomDigits = 16;
constexpr std::string_view kExtension = ".part";
constexpr std::size_t kSuffixLength = 1 + kRandomDigits + kExtension.size();

/// A process id would not do: containers that share a folder have equal ones.
std::string nameBeside(const std::string &target) {
  std::size_t start = target.rfind('/') + 1;
  std::string name = target.substr(0, start + NAME_MAX - kSuffixLength) + ".";
  std::random_device random;
  for (std::size_t i = 0; i < kRandomDigits; ++i)
    name += kDigits[random() % kDigits.size()];
  return name.append(kExtension);
}

/// A write past `ulimit -f` would not fail, but end the process with SIGXFSZ.
void checkFileSizeLimit(std::size_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    throw std::system_error(EFBIG, std::generic_category());
}

} // namespace

Draft::Draft(int folder, std::string target, mode_t mode)
    : folder(folder), target(std::move(target)), name(nameBeside(this->target)),
      file(::openat(folder, name.c_str(),
                    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {}

Draft::~Draft() {
  if (!isPublished)
    ::unlinkat(folder, name.c_str(), 0);
  if (!backup.empty())
    ::unlinkat(folder, backup.c_str(), 0);
}

void Draft::append(std::string_view bytes) {
  size += bytes.size();
  checkFileSizeLimit(size);
  file.write(bytes);
}

void Draft::sync() { checked(::fsync(file.get())); }

void Draft::publish() {
  file.close();
  checked(::renameat(folder, name.c_str(), folder, target.c_str()));
  isPublished = true;
}

void Draft::publishRevocably() {
  std::string link = nameBeside(target);
  if (::linkat(folder, target.c_str(), folder, link.c_str(), 0) == 0)
    backup = std::move(link);
  else
    wasAbsent = errno == ENOENT;
  publish();
}

void Draft::revoke() noexcept {
  if (!isPublished)
    return;
  if (wasAbsent)
    ::unlinkat(folder, target.c_str(), 0);
  else if (!backup.empty())
    ::renameat(folder, backup.c_str(), folder, target.c_str());
  backup.clear(); // Should the renaming have failed, this is the only copy.
}

std::string_view Draft::targetOf(std::string_view name) {
  if (name.size() <= kSuffixLength || !name.ends_with(kExtension))
    return {};
  std::size_t dot = name.size() - kSuffixLength;
  bool isDraft = name[dot] == '.' && name.find_first_not_of(kDigits, dot + 1) ==
                                         dot + 1 + kRandomDigits;
  return isDraft ? name.substr(0, dot) : std::string_view();
}

} // namespace hetero::cache
