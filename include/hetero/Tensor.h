// Typed, strided views of memory: the arguments and results of kernels.

#ifndef HETERO_TENSOR_H
#define HETERO_TENSOR_H

#include "hetero/Buffer.h"
#include "hetero/ElementType.h"

#include <array>
#include <concepts>
#include <iterator>
#include <type_traits>

namespace hetero {

namespace runtime {
struct View;
} // namespace runtime

/// One number per axis: sizes, or strides counted in elements.
class HETERO_API Extents {
public:
  static constexpr std::size_t kMaxRank = 8;

  template <std::integral... Integers>
    requires(sizeof...(Integers) <= kMaxRank)
  Extents(Integers... each)
      : values{static_cast<std::int64_t>(each)...}, rank(sizeof...(each)) {}
  Extents(std::span<const std::int64_t> each);
  Extents(const std::vector<std::int64_t> &each) : Extents(std::span(each)) {}

  [[nodiscard]] std::size_t size() const { return rank; }
  [[nodiscard]] bool empty() const { return rank == 0; }
  [[nodiscard]] const std::int64_t *begin() const { return values.data(); }
  [[nodiscard]] const std::int64_t *end() const { return begin() + rank; }
  std::int64_t operator[](std::size_t axis) const { return values[axis]; }
  std::int64_t &operator[](std::size_t axis) { return values[axis]; }

  bool operator==(const Extents &) const = default;

private:
  std::array<std::int64_t, kMaxRank> values{};
  std::size_t rank = 0;
};

/// `std::complex`, whose header this one does without.
template <typename T>
concept ComplexNumber = requires(const T &number) {
  { number.imag() } -> std::floating_point;
};

/// The element type of a C++ type. The narrow floats have no such type, and
/// are given to `Tensor` as raw memory and an `ElementType`.
template <typename T>
constexpr ElementType elementTypeOf() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, double>)
    return ElementType::F64;
  else if constexpr (std::is_same_v<Plain, float>)
    return ElementType::F32;
  else if constexpr (std::is_same_v<Plain, bool>)
    return ElementType::Bool;
  else if constexpr (ComplexNumber<Plain>)
    return elementTypeOf<typename Plain::value_type>() == ElementType::F32
               ? ElementType::C64
               : ElementType::C128;
  else if constexpr (std::unsigned_integral<Plain>)
    return sizeof(T) == 1   ? ElementType::U8
           : sizeof(T) == 2 ? ElementType::U16
           : sizeof(T) == 4 ? ElementType::U32
                            : ElementType::U64;
  else {
    static_assert(std::signed_integral<Plain>, "no such element type");
    return sizeof(T) == 1   ? ElementType::I8
           : sizeof(T) == 2 ? ElementType::I16
           : sizeof(T) == 4 ? ElementType::I32
                            : ElementType::I64;
  }
}

/// Launches that share elements of a tensor are ordered, across queues and
/// devices; others run freely. Omitted strides are dense and row-major; given
/// ones may be negative, and zero on inputs.
class HETERO_API Tensor {
public:
  /// Borrows host memory; `data` is the element at index 0. A launch reads what
  /// the memory holds, and has written its outputs there when its event is
  /// done. The last handle waits for such work when it is destroyed.
  Tensor(void *data, ElementType type, const Extents &sizes,
         const Extents &strides = {});
  /// As above, for inputs only.
  Tensor(const void *data, ElementType type, const Extents &sizes,
         const Extents &strides = {});
  template <typename T>
    requires std::is_arithmetic_v<T> || ComplexNumber<T>
  Tensor(T *data, const Extents &sizes, const Extents &strides = {})
      : Tensor(data, elementTypeOf<T>(), sizes, strides) {}
  /// Borrows a vector, array or span, and checks that the view stays inside it.
  template <typename Range>
    requires std::is_class_v<Range> &&
             requires(Range &range) { std::span(range); }
  Tensor(Range &range, const Extents &sizes, const Extents &strides = {})
      : Tensor(std::data(range), sizes, strides) {
    checkFits(std::size(range));
  }

  /// A view of a buffer, for launches on its device. `offset` is in elements.
  Tensor(const Buffer &buffer, ElementType type, const Extents &sizes,
         const Extents &strides = {}, std::int64_t offset = 0);

  /// An uninitialised tensor in the runtime's own memory. It stays where it was
  /// last written, and is copied only when it is needed somewhere else.
  Tensor(ElementType type, const Extents &sizes);

  [[nodiscard]] ElementType type() const;
  [[nodiscard]] const Extents &sizes() const;
  [[nodiscard]] const Extents &strides() const;
  [[nodiscard]] int rank() const { return static_cast<int>(sizes().size()); }
  [[nodiscard]] std::int64_t elements() const;

  /// Views of the same elements: with the last two axes swapped, and with only
  /// the indices `begin`, `begin + step`... below `end` along `axis`.
  [[nodiscard]] Tensor transposed() const;
  [[nodiscard]] Tensor slice(int axis, std::int64_t begin, std::int64_t end,
                             std::int64_t step = 1) const;
  /// The view of one index along `axis`, which lacks that axis.
  [[nodiscard]] Tensor at(int axis, std::int64_t index) const;
  /// The view whose axis `i` is this tensor's axis `axes[i]`.
  [[nodiscard]] Tensor permuted(const Extents &axes) const;
  /// The view with other sizes and the same row-major order. One size may be
  /// -1, which stands for the rest. Throws if no strides can describe that
  /// view, as when it merges transposed axes; a `clone` can always be reshaped.
  [[nodiscard]] Tensor reshaped(const Extents &sizes) const;
  /// The view that repeats axes of size 1 and adds leading ones, as in NumPy.
  [[nodiscard]] Tensor broadcast(const Extents &sizes) const;

  /// A dense copy in the runtime's own memory, as for weights that should stay
  /// on a device.
  [[nodiscard]] Tensor clone() const;

  /// Copy all elements, in row-major order, to or from `bytes` of dense host
  /// memory. Both wait for the launches that come before them.
  void read(void *to, std::size_t bytes) const;
  void write(const void *from, std::size_t bytes) const;

  template <typename T>
  [[nodiscard]] std::vector<T> read() const {
    checkType(elementTypeOf<T>());
    std::vector<T> values(static_cast<std::size_t>(elements()));
    read(values.data(), values.size() * sizeof(T));
    return values;
  }
  template <typename T>
  void write(const std::vector<T> &values) const {
    checkType(elementTypeOf<T>());
    write(values.data(), values.size() * sizeof(T));
  }

private:
  friend runtime::Handles;
  explicit Tensor(std::shared_ptr<const runtime::View> impl)
      : impl(std::move(impl)) {}
  void checkFits(std::size_t available) const;
  void checkType(ElementType expected) const;
  std::shared_ptr<const runtime::View> impl;
};

} // namespace hetero

#endif // HETERO_TENSOR_H
