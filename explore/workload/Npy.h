// NumPy's .npy files: format versions 1 to 3.

#ifndef HETERO_EXPLORE_WORKLOAD_NPY_H
#define HETERO_EXPLORE_WORKLOAD_NPY_H

#include "check/reference/Array.h"

#include <optional>
#include <string_view>

namespace hetero::explore {

/// A file's header, and a view of its elements.
struct Npy {
  /// Throws if the file is damaged, or holds no plain array.
  explicit Npy(std::string_view bytes);

  /// NumPy has no bf16 or fp8. They are read from unsigned integers of their
  /// width, or from what the ml_dtypes package saves for that very type.
  bool holds(ElementType type) const;
  /// As NumPy calls it, such as `float32`.
  std::string typeName() const;
  /// The elements in row-major order and this machine's byte order. The array
  /// has the stored type (see `storedTypeOf`).
  reference::Array toArray(ElementType type) const;

  char kind = 0; ///< NumPy's letter: `f`, `i`, `u`, `V` and so on.
  std::int64_t width = 0;
  bool isBigEndian = false;
  bool isFortran = false;
  reference::Sizes sizes;
  std::string_view elements;
};

/// The NumPy type that stands for `type`, for messages.
std::string npyTypeName(ElementType type);

/// What comes before the elements in an array's file. `declared` is the type
/// that the array stores, if that is not its own.
std::string npyHeader(const reference::Array &array,
                      std::optional<ElementType> declared = std::nullopt);

} // namespace hetero::explore

#endif // HETERO_EXPLORE_WORKLOAD_NPY_H
