// Building and throwing error messages.

#ifndef HETERO_RUNTIME_SUPPORT_ERRORS_H
#define HETERO_RUNTIME_SUPPORT_ERRORS_H

#include "hetero/Error.h"

#include <concepts>
#include <string_view>

namespace hetero::runtime {

inline void append(std::string &text, std::string_view part) { text += part; }
void append(std::string &text, std::integral auto number) {
  text += std::to_string(number);
}

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Error::Code code,
                                                 const Parts &...parts) {
  throw Error(code, concat(parts...));
}

/// Fails because of the caller's arguments.
template <typename... Parts>
[[noreturn]] void refuse(const Parts &...parts) {
  fail(Error::Code::InvalidArgument, parts...);
}

/// For destructors, which have no one to tell. A device that fails here also
/// fails the next call that can throw.
void ignoringErrors(std::invocable auto &&body) noexcept {
  try {
    body();
  } catch (...) { // NOLINT(bugprone-empty-catch)
  }
}

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_ERRORS_H
