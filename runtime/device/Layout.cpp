#include "runtime/device/Layout.h"

#include "runtime/artifact/Artifact.h"
#include "runtime/support/Errors.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace hetero {

Extents::Extents(std::span<const std::int64_t> each) : rank(each.size()) {
  if (rank > kMaxRank)
    runtime::refuse("a tensor has rank ", rank, "; the limit is ", kMaxRank);
  std::ranges::copy(each, values.begin());
}

namespace runtime {
namespace {

/// `total + count * step`, which must stay within kMaxBytes.
std::int64_t addProduct(const Layout &layout, std::int64_t total,
                        std::int64_t count, std::int64_t step) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(count, step, &product) || product > kMaxBytes ||
      product < -kMaxBytes ||
      total + std::abs(product) > kMaxBytes / layout.width())
    refuse("a tensor of ", layout.str(),
           " spans too many bytes; the limit is 2^56");
  return total + std::abs(product);
}

/// The axes, from the smallest stride to the largest; the last first in a tie.
Extents axesByStride(const Layout &layout) {
  Extents axes = extentsOfRank(layout.rank());
  std::span order(&axes[0], axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t axis) {
    return std::pair(std::abs(layout.strides[axis]), -axis);
  });
  return axes;
}

/// Evenly spaced elements, along which one or more axes of a view run. Both
/// axes of `windows[i][j] = signal[3 * i + 2 * j]` run along the signal.
struct Line {
  std::int64_t step = 0, count = 0;

  /// The shortest line that holds every sum of an offset on each.
  [[nodiscard]] Line joinedWith(const Line &other) const {
    std::int64_t common = std::gcd(step, other.step);
    std::int64_t reach = (count - 1) * step + (other.count - 1) * other.step;
    return {common, reach / common + 1};
  }
};

struct Loop {
  std::int64_t count, toStep, fromStep;
};

void visitLoops(std::span<const Loop> loops, CopyRun run,
                const std::function<void(const CopyRun &)> &visit) {
  if (loops.empty())
    return visit(run);
  const Loop &outer = loops.back();
  for (std::int64_t index = 0; index < outer.count; ++index)
    visitLoops(loops.first(loops.size() - 1),
               {run.toOffset + index * outer.toStep,
                run.fromOffset + index * outer.fromStep, run.bytes},
               visit);
}

} // namespace

Extents extentsOfRank(std::size_t rank) {
  static constexpr std::array<std::int64_t, Extents::kMaxRank> zeros{};
  if (rank > zeros.size())
    return std::vector<std::int64_t>(rank); // Refused, with the usual message.
  return std::span<const std::int64_t>(zeros).first(rank);
}

Layout Layout::checked(ElementType type, const Extents &sizes,
                       const Extents &strides) {
  Layout layout{type, sizes, strides};
  if (type > ElementType::C128)
    refuse("there is no element type ", static_cast<int>(type));
  for (std::int64_t size : sizes)
    if (size < 0 || size > kMaxSize)
      refuse("a tensor of ", layout.str(), " has the size ", size,
             "; sizes go from 0 to ", kMaxSize);
  Layout dense = padded(type, sizes, static_cast<int>(sizes.size()) - 1, 1);
  if (strides.empty())
    return dense;
  if (strides.size() != sizes.size())
    refuse("a tensor of ", layout.str(), " needs ", sizes.size(),
           " strides, not ", strides.size());
  std::int64_t span = 0;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    span = addProduct(layout, span, std::max<std::int64_t>(sizes[axis] - 1, 1),
                      strides[axis]);
  return layout;
}

Layout Layout::padded(ElementType type, const Extents &sizes, int unitAxis,
                      std::int64_t rowBytes) {
  Layout layout{type, sizes, sizes};
  if (unitAxis < 0)
    return layout;
  auto atLeastOne = [&](int axis) {
    return std::max<std::int64_t>(sizes[axis], 1);
  };
  layout.strides[unitAxis] = 1;
  std::int64_t stride =
      roundUp(atLeastOne(unitAxis), ceilDiv(rowBytes, layout.width()));
  for (int axis = static_cast<int>(sizes.size()) - 1; axis >= 0; --axis) {
    if (axis == unitAxis)
      continue;
    layout.strides[axis] = stride;
    stride = addProduct(layout, 0, atLeastOne(axis), stride);
  }
  return layout;
}

bool Layout::isEmpty() const {
  return std::ranges::find(sizes, 0) != sizes.end();
}

std::int64_t Layout::elements() const {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1},
                         std::multiplies<>());
}

std::int64_t Layout::lowByte() const {
  if (isEmpty())
    return 0;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < rank(); ++axis)
    offset += (sizes[axis] - 1) * std::min<std::int64_t>(strides[axis], 0);
  return offset * width();
}

std::int64_t Layout::highByte() const {
  if (isEmpty())
    return 0;
  std::int64_t offset = 1;
  for (std::size_t axis = 0; axis < rank(); ++axis)
    offset += (sizes[axis] - 1) * std::max<std::int64_t>(strides[axis], 0);
  return offset * width();
}

bool Layout::isSame(const Layout &other) const {
  if (width() != other.width() || sizes != other.sizes)
    return false;
  for (std::size_t axis = 0; axis < rank(); ++axis)
    if (sizes[axis] > 1 && strides[axis] != other.strides[axis])
      return false;
  return true;
}

std::string Layout::str() const {
  std::string text;
  for (std::int64_t size : sizes)
    text += concat(size, "x");
  return concat(text, nameOf(type));
}

// Each axis, from the finest, joins the first line with which it has fewer
// elements than the two have apart, or else starts a line. Only axes that
// overlap can do the former. Each line is one axis of the copy.
Compaction::Compaction(const Layout &view) : layout(view) {
  std::array<Line, Extents::kMaxRank> lines{};
  // A line is known by its first axis, and is copied in that axis's direction.
  std::array<std::int64_t, Extents::kMaxRank> lineOf{};
  Extents order = axesByStride(view);
  auto moves = [&](std::int64_t axis) {
    return view.strides[axis] != 0 && view.sizes[axis] > 1;
  };
  for (std::int64_t axis : order) {
    if (!moves(axis))
      continue;
    Line own{std::abs(view.strides[axis]), view.sizes[axis]};
    const auto *host = std::ranges::find_if(order, [&](std::int64_t first) {
      const Line &line = lines[first];
      return line.count != 0 &&
             line.joinedWith(own).count / own.count < line.count;
    });
    bool joins = host != order.end();
    lineOf[axis] = joins ? *host : axis;
    lines[lineOf[axis]] = joins ? lines[*host].joinedWith(own) : own;
  }

  target = source = view;
  std::int64_t stride = 1;
  for (std::int64_t axis : order) {
    if (!moves(axis)) {
      source.sizes[axis] = target.sizes[axis] =
          std::min<std::int64_t>(view.sizes[axis], 1);
      continue;
    }
    std::int64_t first = lineOf[axis];
    const Line &line = lines[first];
    if (axis == first) {
      source.strides[axis] = view.strides[axis] < 0 ? -line.step : line.step;
      target.strides[axis] = stride;
      stride = roundUp(stride * line.count, kVectorBytes / view.width());
    }
    source.sizes[axis] = target.sizes[axis] = axis == first ? line.count : 1;
    layout.strides[axis] =
        view.strides[axis] / source.strides[first] * target.strides[first];
    if (layout.strides[axis] < 0)
      sourceOffset +=
          (view.sizes[axis] - 1) * view.strides[axis] * view.width();
  }
  origin = -layout.lowByte();
}

void forEachRun(const Layout &to, const Layout &from,
                const std::function<void(const CopyRun &)> &visit) {
  if (to.isEmpty())
    return;
  std::vector<Loop> loops;
  std::int64_t bytes = to.width();
  for (std::int64_t axis : axesByStride(to)) {
    Loop loop{to.sizes[axis], to.strides[axis] * to.width(),
              from.strides[axis] * to.width()};
    if (loop.count == 1 || (loop.toStep == 0 && loop.fromStep == 0))
      continue;
    if (loop.toStep == bytes && loop.fromStep == bytes)
      bytes *= loop.count;
    else
      loops.push_back(loop);
  }
  visitLoops(loops, {0, 0, bytes}, visit);
}

void copyElements(std::byte *to, const Layout &toLayout, const std::byte *from,
                  const Layout &fromLayout) {
  forEachRun(toLayout, fromLayout, [&](const CopyRun &run) {
    std::memmove(to + run.toOffset, from + run.fromOffset, run.bytes);
  });
}

} // namespace runtime
} // namespace hetero
