// How much memory the process holds, drivers and compilers included.

#ifndef HETERO_TEST_RUNTIME_FOOTPRINT_H
#define HETERO_TEST_RUNTIME_FOOTPRINT_H

#include <cstdint>
#include <fstream>
#include <malloc.h>

/// Defined by the sanitizers, which replace the allocator.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace hetero::test {

struct Footprint {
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
    struct mallinfo2 heap = mallinfo2();
    footprint.heapBytes = __sanitizer_get_current_allocated_bytes
                              ? __sanitizer_get_current_allocated_bytes()
                              : heap.uordblks + heap.hblkhd;
    return footprint;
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
