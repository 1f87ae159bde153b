#include "codegen/cache/Descriptor.h"

#include <array>

namespace hetero::cache {

std::string Descriptor::readToEnd(std::size_t most) const {
  std::string bytes;
  std::array<char, 1 << 14> piece;
  while (ssize_t count = ::read(number, piece.data(), piece.size())) {
    if (count > 0 || errno != EINTR)
      bytes.append(piece.data(), checked(count));
    if (bytes.size() > most)
      break;
  }
  return bytes;
}

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    ssize_t count = ::write(number, bytes.data(), bytes.size());
    if (count >= 0 || errno != EINTR)
      bytes.remove_prefix(checked(count));
  }
}

} // namespace hetero::cache
