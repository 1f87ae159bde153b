// The sizes of a program's tensors, which may be known only at a launch.

#ifndef HETERO_DIM_H
#define HETERO_DIM_H

#include "hetero/Export.h"

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hetero {

namespace compiler {
struct DimPolynomial;
} // namespace compiler

/// A number, a name such as `"tokens"`, or arithmetic on those. A name stands
/// for the size that a launch brings along the axes that have that name.
class HETERO_API Dim {
public:
  template <std::integral T>
  Dim(T number) : Dim(constant(static_cast<std::int64_t>(number))) {}
  /// A name has letters, digits and `_`, and starts with no digit.
  Dim(const std::string &name);
  Dim(const char *name) : Dim(std::string(name ? name : "")) {}

  /// The number, if the size depends on no name.
  [[nodiscard]] std::optional<std::int64_t> value() const;
  /// Such as `batch * tokens + 1`.
  [[nodiscard]] std::string str() const;

  /// Whether both are the same formula once products are multiplied out.
  bool operator==(const Dim &other) const;

private:
  friend compiler::DimPolynomial;
  explicit Dim(std::shared_ptr<const compiler::DimPolynomial> impl)
      : impl(std::move(impl)) {}
  static Dim constant(std::int64_t number);
  std::shared_ptr<const compiler::DimPolynomial> impl;
};

HETERO_API Dim operator+(const Dim &x, const Dim &y);
HETERO_API Dim operator-(const Dim &x, const Dim &y);
HETERO_API Dim operator*(const Dim &x, const Dim &y);
/// Rounds down.
HETERO_API Dim operator/(const Dim &x, const Dim &y);
/// Rounds up: the number of blocks of `y` that cover `x`.
HETERO_API Dim divideUp(const Dim &x, const Dim &y);

/// A shape: one size for each axis.
using Dims = std::vector<Dim>;

} // namespace hetero

#endif // HETERO_DIM_H
