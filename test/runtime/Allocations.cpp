#include "test/runtime/Allocations.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t allocations = 0;

void *allocate(std::size_t bytes, std::size_t alignment) {
  ++allocations;
  void *memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof memory),
                     std::max<std::size_t>(bytes, 1)) != 0)
    throw std::bad_alloc();
  return memory;
}

} // namespace

std::size_t hetero::test::allocationsOnThisThread() { return allocations; }

// The standard library's other forms lead to these.
void *operator new(std::size_t bytes) {
  return allocate(bytes, alignof(std::max_align_t));
}
void *operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void *memory, std::align_val_t) noexcept {
  std::free(memory);
}
void operator delete(void *memory, std::size_t, std::align_val_t) noexcept {
  std::free(memory);
}
