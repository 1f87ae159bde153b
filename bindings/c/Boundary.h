// The border between C and C++: what C passes in is checked, and exceptions
// leave as status codes.

#ifndef HETERO_BINDINGS_C_BOUNDARY_H
#define HETERO_BINDINGS_C_BOUNDARY_H

#include "bindings/c/Handles.h"
#include "runtime/support/Errors.h"

namespace hetero::capi {

/// Makes the exception that is being handled this thread's last error.
HETERO_API hetero_status recordFailure(const char *function) noexcept;

hetero_status guarded(const char *function, const auto &body) noexcept {
  try {
    body();
    return HETERO_OK;
  } catch (...) {
    return recordFailure(function);
  }
}

template <typename T>
T *nonNull(T *pointer, std::string_view name) {
  if (!pointer)
    runtime::refuse("'", name, "' is null");
  return pointer;
}

template <typename Handle>
const auto &unwrap(const Handle *handle, std::string_view name) {
  return nonNull(handle, name)->value;
}

template <typename T>
std::span<T> arrayOf(T *first, std::size_t count, std::string_view name) {
  return {count == 0 ? first : nonNull(first, name), count};
}

/// Gives the caller a new handle to what `make` returns, or null.
template <typename Handle>
hetero_status create(const char *function, Handle **result,
                     const auto &make) noexcept {
  return guarded(function, [&] {
    if (!result)
      runtime::refuse("the pointer that receives the result is null");
    *result = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` does.
    *result = new Handle{make()};
  });
}

inline ElementType elementTypeFrom(hetero_type type) {
  static_assert(static_cast<int>(ElementType::C128) == HETERO_C128);
  if (type < HETERO_F64 || type > HETERO_C128)
    runtime::refuse(type, " is no hetero_type; they go from 0 to ",
                    int{HETERO_C128});
  return static_cast<ElementType>(type);
}

} // namespace hetero::capi

#endif // HETERO_BINDINGS_C_BOUNDARY_H
