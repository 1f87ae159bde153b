// A parameter type that takes `{a, b}` as well as a vector, array or span.

#ifndef HETERO_LIST_H
#define HETERO_LIST_H

#include <concepts>
#include <initializer_list>
#include <span>

namespace hetero {

/// Refers to its elements, so it is for parameters and must not be stored.
template <typename T>
class List : public std::span<const T> {
public:
  List() = default;
  List(std::initializer_list<T> elements)
      : std::span<const T>(elements.begin(), elements.size()) {}
  template <std::convertible_to<std::span<const T>> Range>
  List(const Range &elements) : std::span<const T>(elements) {}
};

} // namespace hetero

#endif // HETERO_LIST_H
