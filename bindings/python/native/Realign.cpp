#include "Realign.h"

#include "Interpreter.h"

#include <algorithm>
#include <cstring>

namespace hetero::python {
namespace {

/// The elements of an array, as runs of bytes that are contiguous both in the
/// original and in the copy. The gaps between them belong to someone else.
class Runs {
public:
  explicit Runs(const ForeignArray &array)
      : original(array.misaligned->data), copy(array.data),
        runBytes(bytesOf(array.type)) {
    for (int axis = 0; axis < array.rank(); ++axis)
      if (array.sizes[axis] > 1 && array.strides[axis] != 0)
        axes.push_back({array.sizes[axis], array.misaligned->byteStrides[axis],
                        array.strides[axis] * bytesOf(array.type)});
    std::ranges::sort(axes, std::greater{}, [](const Axis &axis) {
      return std::abs(axis.originalStride);
    });
    while (!axes.empty() && axes.back().originalStride == runBytes &&
           axes.back().copyStride == runBytes) {
      runBytes *= axes.back().size;
      axes.pop_back();
    }
  }

  /// Calls `visit(original, copy, bytes)` for each run.
  void forEach(const auto &visit) const { walk(0, original, copy, visit); }

private:
  struct Axis {
    std::int64_t size, originalStride, copyStride; ///< Strides are in bytes.
  };

  void walk(std::size_t axis, std::byte *inOriginal, std::byte *inCopy,
            const auto &visit) const {
    if (axis == axes.size())
      return visit(inOriginal, inCopy, runBytes);
    for (std::int64_t index = 0; index < axes[axis].size; ++index)
      walk(axis + 1, inOriginal + index * axes[axis].originalStride,
           inCopy + index * axes[axis].copyStride, visit);
  }

  std::byte *original, *copy;
  std::int64_t runBytes;
  std::vector<Axis> axes;
};

} // namespace

void realign(const Site &site, ForeignArray &array, AccessKind use) {
  if (!array.misaligned)
    return;
  // The copy has the same strides, so that the runtime sees the same view. On
  // the host its gaps are never touched, and so take no memory.
  std::span<std::byte> span = array.bytes();
  ForeignArray copy = site.allocate(ElementType::U8, span.size());
  array.data = copy.data + (array.data - span.data());
  array.misaligned->copy = copy.object;
  if (use == AccessKind::Write)
    return;
  if (array.gpu != ForeignArray::kHost)
    return site.copyOnGpu(copy.data, span.data(), span.size());
  ReleasedGil released;
  Runs(array).forEach([](std::byte *from, std::byte *to, std::size_t bytes) {
    std::memcpy(to, from, bytes);
  });
}

void finishWriting(const Site &site, const ForeignArray &array) {
  if (array.misaligned && array.gpu != ForeignArray::kHost) {
    Runs(array).forEach([&](std::byte *to, std::byte *from, std::size_t bytes) {
      site.copyOnGpu(to, from, bytes);
    });
  } else if (array.misaligned) {
    ReleasedGil released;
    Runs(array).forEach([](std::byte *to, std::byte *from, std::size_t bytes) {
      std::memcpy(to, from, bytes);
    });
  }
  array.library->markWritten(array.object);
}

} // namespace hetero::python
