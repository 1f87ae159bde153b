#include "runtime/launch/BufferViews.h"

#include "runtime/launch/Executable.h"
#include "runtime/support/Errors.h"

#include <optional>

namespace hetero::runtime {
namespace {

/// Bytes from one index along `axis` to the next. A view can run past the end
/// of an axis, and on into those that enclose it. An axis of size 1 has no
/// stride of its own, so it takes that of the next longer one outside it.
std::int64_t pitchOf(const Layout &layout, int axis) {
  for (; axis >= 0; --axis)
    if (layout.sizes[axis] > 1)
      return layout.strides[axis] * layout.width();
  return 0;
}

[[noreturn]] void refuseView(const Layout &base) {
  refuse("at these sizes, a view reaches outside its tensor of ", base.str());
}

std::int64_t bytesAlong(const Layout &base, int axis, std::int64_t count) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, pitchOf(base, axis), &bytes) ||
      bytes > kMaxBytes || bytes < -kMaxBytes)
    refuseView(base);
  return bytes;
}

} // namespace

Binding planView(const BufferView &view, std::span<const Binding> bindings) {
  const Layout &base = bindings[view.buffer].layout;
  Extents sizes = extentsOfRank(view.axes.size()), strides = sizes;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    sizes[axis] = resolve(view.axes[axis].size, bindings);
  if (Layout empty{base.type, sizes, strides}; empty.isEmpty())
    return {empty};

  OperandLookup lookup = sizesIn(bindings);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    if (const BufferView::Axis &own = view.axes[axis]; sizes[axis] > 1)
      strides[axis] = bytesAlong(base, own.along, evaluate(own.step, lookup)) /
                      base.width();
  Binding binding{Layout::checked(base.type, sizes, strides)};
  for (int axis = 0; axis < std::ssize(view.offsets); ++axis)
    binding.offset +=
        bytesAlong(base, axis, evaluate(view.offsets[axis], lookup));
  if (base.isEmpty() ||
      binding.offset + binding.layout.lowByte() < base.lowByte() ||
      binding.offset + binding.layout.highByte() > base.highByte())
    refuseView(base);
  return binding;
}

bool axesAreNested(const Layout &layout, int joinedAxes, int unitAxis) {
  if (layout.isEmpty())
    return true;
  std::optional<std::int64_t> expected;
  for (int axis = static_cast<int>(layout.rank()) - 1; axis >= 0; --axis) {
    if ((joinedAxes >> axis & 1) == 0)
      expected.reset();
    if (layout.sizes[axis] == 1 && axis != unitAxis)
      continue;
    std::int64_t stride = axis == unitAxis ? 1 : layout.strides[axis];
    if (expected && *expected != stride)
      return false;
    expected = stride * layout.sizes[axis];
  }
  return true;
}

} // namespace hetero::runtime
