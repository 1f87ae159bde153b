#include "check/reference/Array.h"

#include "check/reference/Formats.h"
#include "check/reference/Vectorized.h"
#include "compiler/support/Parallel.h"
#include "runtime/support/Arithmetic.h"

#include <array>
#include <charconv>
#include <cstdlib>
#include <stdexcept>

#include <sys/mman.h>

namespace hetero::reference {

std::int64_t countElements(const Sizes &sizes) {
  constexpr std::int64_t kMaxElements = std::int64_t{1} << 56;
  if (std::ranges::find(sizes, 0) != sizes.end())
    return 0;
  std::int64_t count = 1;
  for (std::int64_t size : sizes)
    if (__builtin_mul_overflow(count, size, &count) || count > kMaxElements)
      throw std::length_error("an array of sizes " + toString(sizes) +
                              " has more than 2^56 elements");
  return count;
}

Sizes rowMajorStrides(const Sizes &sizes) {
  Sizes strides(sizes.size(), 1);
  if (countElements(sizes) != 0)
    for (std::size_t axis = sizes.size(); axis-- > 1;)
      strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

Sizes coordinatesOf(std::int64_t index, const Sizes &sizes) {
  Sizes coordinates(sizes.size());
  for (std::size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis])
    coordinates[axis] = index % sizes[axis];
  return coordinates;
}

std::string toString(const Sizes &sizes) {
  std::string text;
  for (std::int64_t size : sizes)
    text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

/// Page faults cost more than the arithmetic on a large array, and a driver
/// that copies into it would take them all on one thread.
static void touchPages(std::byte *memory, std::int64_t bytes) {
  constexpr std::int64_t kPage = 4096;
  constexpr std::int64_t kGrain = 4 << 20;
  if (bytes < 2 * kGrain)
    return;
  madvise(memory + (-reinterpret_cast<std::uintptr_t>(memory) % kPage),
          bytes - kPage, MADV_HUGEPAGE);
  compiler::parallelFor(bytes, kGrain,
                        [=](std::int64_t begin, std::int64_t end) {
                          for (; begin < end; begin += kPage)
                            memory[begin] = {};
                        });
}

Array::Array(ElementType type, Sizes sizes)
    : elementType(type), shape(std::move(sizes)),
      elements(countElements(shape)),
      storage(static_cast<std::byte *>(std::malloc(bytes() + 1)), std::free) {
  if (!storage)
    throw std::length_error("the host has no room for an array of sizes " +
                            toString(shape) + " (" +
                            std::to_string(bytes() >> 20) + " MiB)");
  touchPages(data(), static_cast<std::int64_t>(bytes()));
}

std::size_t Array::bytes() const { return elements * bytesOf(elementType); }

template <typename Value>
static void decodeRun(const Array &array, std::int64_t first,
                      std::span<Value> values, std::int64_t stride) {
  withFormat(array.type(), [&]<typename Format>(Format) {
    const auto *bits =
        reinterpret_cast<const Format::Bits *>(array.data()) + first;
    auto decode = [](Format::Bits element) -> Value {
      if constexpr (std::is_integral_v<Value>)
        return static_cast<Value>(element);
      else
        return Format::decode(element);
    };
    vectorized([=] {
      if (stride == 1)
        for (std::size_t i = 0; i < values.size(); ++i)
          values[i] = decode(bits[i]);
      else
        for (std::size_t i = 0; i < values.size(); ++i)
          values[i] = decode(bits[i * stride]);
    });
  });
}

template <typename Value>
static void encodeRun(const Array &array, std::int64_t first,
                      std::span<const Value> values) {
  withFormat(array.type(), [&]<typename Format>(Format) {
    auto *bits = reinterpret_cast<Format::Bits *>(array.data()) + first;
    vectorized([=] {
      for (std::size_t i = 0; i < values.size(); ++i) {
        if constexpr (std::is_integral_v<Value>)
          bits[i] = static_cast<Format::Bits>(values[i]);
        else
          bits[i] = Format::encode(values[i]);
      }
    });
  });
}

void Array::load(std::int64_t first, std::span<double> values,
                 std::int64_t stride) const {
  decodeRun(*this, first, values, stride);
}

void Array::load(std::int64_t first, std::span<std::int64_t> values,
                 std::int64_t stride) const {
  decodeRun(*this, first, values, stride);
}

void Array::store(std::int64_t first, std::span<const double> values) const {
  encodeRun(*this, first, values);
}

void Array::store(std::int64_t first,
                  std::span<const std::int64_t> values) const {
  encodeRun(*this, first, values);
}

std::string Array::print(std::int64_t index) const {
  if (!isFloat(elementType)) {
    std::int64_t value = 0;
    load(index, {&value, 1});
    return std::to_string(elementType == ElementType::U8 ? value & 255 : value);
  }
  double value = 0;
  load(index, {&value, 1});
  std::array<char, 32> text{};
  char *end = text.data() + text.size();
  if (elementType == ElementType::F64)
    return {text.data(), std::to_chars(text.data(), end, value).ptr};
  return {text.data(),
          std::to_chars(text.data(), end, static_cast<float>(value)).ptr};
}

/// Copies in square blocks, so that a transposition stays in the cache.
template <typename Bits>
static void gatherBlocks(const Bits *from, Bits *to, const Sizes &sizes,
                         const Sizes &strides) {
  constexpr std::int64_t kBlock = 64;
  std::int64_t width = sizes.back();
  std::int64_t step = strides.back();
  std::int64_t height = countElements(sizes) / width;
  std::int64_t strip = 16 * kBlock;
  std::int64_t strips = runtime::ceilDiv(width, strip);
  auto copyStrip = [&](std::int64_t top, std::int64_t left) {
    std::int64_t rows = std::min(kBlock, height - top);
    std::array<std::int64_t, kBlock> starts{};
    for (std::int64_t row = 0; row < rows; ++row) {
      Sizes coordinates = coordinatesOf((top + row) * width, sizes);
      for (std::size_t axis = 0; axis < sizes.size(); ++axis)
        starts[row] += coordinates[axis] * strides[axis];
    }
    std::int64_t right = std::min(width, left + strip);
    for (; left < right; left += kBlock / 4)
      for (std::int64_t row = 0; row < rows; ++row)
        for (std::int64_t i = left; i < std::min(right, left + (kBlock / 4));
             ++i)
          to[((top + row) * width) + i] = from[starts[row] + (i * step)];
  };
  compiler::parallelFor(runtime::ceilDiv(height, kBlock) * strips, 8,
                        [&](std::int64_t begin, std::int64_t end) {
                          for (std::int64_t i = begin; i < end; ++i)
                            copyStrip(i / strips * kBlock, i % strips * strip);
                        });
}

Array Array::gather(const Sizes &sizes, const Sizes &strides) const {
  Sizes dense = rowMajorStrides(sizes);
  bool isDense = true;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    isDense &= sizes[axis] == 1 || strides[axis] == dense[axis];
  if (isDense || countElements(sizes) == 0) {
    Array view = *this;
    view.shape = sizes;
    view.elements = countElements(sizes);
    return view;
  }
  Array result(elementType, sizes);
  withFormat(elementType, [&]<typename Format>(Format) {
    using Bits = Format::Bits;
    gatherBlocks(reinterpret_cast<const Bits *>(data()),
                 reinterpret_cast<Bits *>(result.data()), sizes, strides);
  });
  return result;
}

} // namespace hetero::reference
