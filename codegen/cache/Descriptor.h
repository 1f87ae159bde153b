// An open file that closes itself, and the errors of system calls.

#ifndef HETERO_CODEGEN_CACHE_DESCRIPTOR_H
#define HETERO_CODEGEN_CACHE_DESCRIPTOR_H

#include "hetero/Export.h"

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace hetero::cache {

/// Gives a system call's result, or throws its `errno`.
template <typename T>
T checked(T result) {
  if (result < 0)
    throw std::system_error(errno, std::generic_category());
  return result;
}

class HETERO_API Descriptor {
public:
  /// Takes what `open` gave, and throws if that failed.
  explicit Descriptor(int opened) : number(checked(opened)) {}
  Descriptor(Descriptor &&other) noexcept
      : number(std::exchange(other.number, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~Descriptor() {
    if (number >= 0)
      ::close(number);
  }

  [[nodiscard]] int get() const { return number; }

  /// These carry on through interruptions and short counts.
  /// Reading stops early once it has more than `most` bytes.
  [[nodiscard]] std::string
  readToEnd(std::size_t most = std::string::npos) const;
  void write(std::string_view bytes) const;

  /// A network file system may report a full disk no sooner than this.
  void close() { checked(::close(std::exchange(number, -1))); }

private:
  int number;
};

} // namespace hetero::cache

#endif // HETERO_CODEGEN_CACHE_DESCRIPTOR_H
