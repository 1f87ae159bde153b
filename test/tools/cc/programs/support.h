// Small integers make every sum exact, in whatever order it is taken.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline int draw(void) {
  static uint32_t seed = 7;
  seed = seed * 1664525u + 1013904223u;
  return (int)((seed >> 16) % 13) - 6;
}

#define FILL(array, count)                                                     \
  for (long at = 0; at < (long)(count); at++)                                  \
  (array)[at] = draw()

// Prints a checksum that depends on the order of the values.
#define SHOW(array, count)                                                     \
  do {                                                                         \
    uint64_t sum = 1;                                                          \
    for (long at = 0; at < (long)(count); at++)                                \
      sum = (sum ^ (uint64_t)(int64_t)(array)[at]) * 0x9e3779b97f4a7c15u + 1;  \
    printf("%s:%d %016lx\n", __func__, __LINE__, (unsigned long)sum);          \
  } while (0)

#define MIN(x, y) ((x) < (y) ? (x) : (y))
