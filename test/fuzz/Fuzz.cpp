#include "test/fuzz/Fuzz.h"

#include <cstdint>
#include <cstdio>
#include <cstdlib>

void hetero::fuzz::require(bool holds, std::string_view property,
                           std::source_location where) {
  if (holds)
    return;
  std::fprintf(stderr, "%s:%u: it is not so that %.*s\n", where.file_name(),
               where.line(), static_cast<int>(property.size()),
               property.data());
  std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data,
                                      std::size_t size) {
  hetero::fuzz::checkInput({reinterpret_cast<const char *>(data), size});
  return 0;
}
