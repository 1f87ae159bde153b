// Small helpers for reading and printing text.

#ifndef HETERO_EXPLORE_SUPPORT_TEXT_H
#define HETERO_EXPLORE_SUPPORT_TEXT_H

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hetero::explore {

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void fail(const Parts &...parts) {
  throw std::runtime_error(concat(parts...));
}

/// The number, if all of `text` is one.
template <typename T>
std::optional<T> parseNumber(std::string_view text) {
  T value{};
  const char *begin = std::to_address(text.begin());
  const char *end = begin + text.size();
  auto [stop, error] = std::from_chars(begin, end, value);
  return error == std::errc() && stop == end ? std::optional(value)
                                             : std::nullopt;
}

inline std::string lowerCase(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return text;
}

/// Such as `1 input` or `2 inputs`.
inline std::string counted(std::size_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

} // namespace hetero::explore

#endif // HETERO_EXPLORE_SUPPORT_TEXT_H
