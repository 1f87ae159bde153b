// How much memory the process holds, drivers and compilers included.

#ifndef HETERO_TEST_RUNTIME_FOOTPRINT_H
#define HETERO_TEST_RUNTIME_FOOTPRINT_H

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <malloc.h>

/// Defined by the sanitizers, which replace the allocator.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace hetero::test {

struct Footprint {
  static std::int64_t heap() {
    if (__sanitizer_get_current_allocated_bytes)
      return __sanitizer_get_current_allocated_bytes();
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
  }

  static Footprint now() {
    Footprint footprint;
    std::ifstream maps("/proc/self/maps");
    // Allocators and threads add writable mappings as they please, and keep
    // them. What a kernel leaves behind is code.
    for (std::string line; std::getline(maps, line);)
      if (line[line.find(' ') + 3] == 'x')
        footprint.codeBytes +=
            std::stoull(line.substr(line.find('-') + 1), nullptr, 16) -
            std::stoull(line, nullptr, 16);
    footprint.heapBytes = heap();
    return footprint;
  }

  /// How much the heap may seem to grow with no leak. glibc counts the blocks
  /// in each thread's cache as in use, unless it is told to keep none.
  static std::int64_t noise() {
    const char *tunables = std::getenv("GLIBC_TUNABLES");
    bool isExact = tunables && std::strstr(tunables, "tcache_count=0");
    return isExact ? 16 << 10 : 512 << 10;
  }

  [[nodiscard]] Footprint growth() const {
    Footprint later = now();
    return {later.heapBytes - heapBytes, later.codeBytes - codeBytes};
  }

  std::int64_t heapBytes = 0;
  std::int64_t codeBytes = 0; ///< Of executable mappings.
};

} // namespace hetero::test

#endif // HETERO_TEST_RUNTIME_FOOTPRINT_H
