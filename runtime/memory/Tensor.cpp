#include "runtime/memory/Storage.h"
#include "runtime/memory/Transfer.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

#include <algorithm>

namespace hetero {

using namespace runtime;

namespace {

std::shared_ptr<const View> share(View view) {
  return std::make_shared<const View>(std::move(view));
}

/// A device uses a buffer where it lies, and may need aligned elements.
View requireAligned(View view) {
  const Layout &layout = view.layout();
  if (!layout.isEmpty() && view.region.origin().byte % layout.width() != 0)
    refuse("the address of a tensor of ", layout.str(),
           " is not a multiple of its element's ", layout.width(), " bytes");
  return view;
}

/// Replaces the first size of -1 by what the others leave of the elements.
Extents withRestFilledIn(const Layout &layout, Extents sizes) {
  auto rest = std::ranges::find(sizes, -1) - sizes.begin();
  if (rest == std::ssize(sizes))
    return sizes;
  sizes[rest] = 1;
  std::int64_t others = Layout::checked(layout.type, sizes).elements();
  if (others == 0 || layout.elements() % others != 0)
    refuse("cannot reshape a tensor of ", layout.str(),
           " with a size of -1: "
           "the other sizes make ",
           others, " elements");
  sizes[rest] = layout.elements() / others;
  return sizes;
}

/// Gives `to` the strides that visit the elements of `from` in the same order,
/// if there are any. Both have as many elements, and at least one.
bool takeStrides(const Layout &from, Layout &to) {
  // From the last axis, this walks runs of `from` that have one stride.
  std::int64_t left = 1, stride = 1;
  std::size_t next = from.rank();
  for (std::size_t axis = to.rank(); axis-- > 0;) {
    while (left % to.sizes[axis] != 0) {
      --next;
      if (left == 1)
        stride = from.strides[next];
      else if (from.sizes[next] != 1 && from.strides[next] != stride * left)
        return false;
      left *= from.sizes[next];
    }
    to.strides[axis] = stride;
    left /= to.sizes[axis];
    stride *= to.sizes[axis];
  }
  return true;
}

/// The dense host memory that `read` and `write` are given.
Region denseRegion(const Layout &layout, const void *data, std::size_t bytes) {
  Layout dense = Layout::checked(layout.type, layout.sizes);
  if (bytes != static_cast<std::size_t>(dense.highByte()))
    refuse("a tensor of ", layout.str(), " has ", dense.highByte(),
           " bytes, not ", bytes);
  if (!data && bytes != 0)
    refuse("cannot copy a tensor of ", layout.str(), " at a null pointer");
  return {Address::of(data), dense};
}

void copyPlaced(const Placement &placement, const Region &host,
                AccessMode access) {
  const Region &own = placement.region;
  if (!placement.memory) {
    const Region &to = access == AccessMode::Read ? host : own;
    const Region &from = access == AccessMode::Read ? own : host;
    copyElements(pointerTo(to), to.layout(), pointerTo(from), from.layout());
  } else if (access == AccessMode::Read) {
    download(*placement.memory, own, host);
  } else {
    upload(*placement.memory, own, host, /*gapsArePadding=*/false);
  }
}

/// The host's access to a view is a task like any other, on a queue of its own
/// so that it waits for nothing but the tasks that it conflicts with.
void accessFromHost(const View &view, const Region &host, AccessMode access) {
  if (host.isEmpty())
    return;
  if (view.region.overlaps(host) && !view.region.isSame(host))
    refuse("a tensor of ", view.layout().str(),
           " overlaps the memory that it is copied to or from");
  // ThreadSanitizer confuses the locks of objects that share a stack address.
  auto queue = std::make_unique<QueueState>(hostDevice());
  {
    Submission submission(*queue, {});
    Placement placement = view.storage->place(submission, view, access);
    bool writes = access == AccessMode::Write;
    bool rewritesGaps = writes && placement.memory && !placement.memory->host;
    const Region &own = placement.region;
    submission.use(*placement.log, rewritesGaps ? own.hull(own) : own, access);
    submission.usePointer(host, writes ? AccessMode::Read : AccessMode::Write);
    submission.commitOnHost([=] { copyPlaced(placement, host, access); });
    if (writes)
      view.storage->written(submission, view, placement);
    submission.end();
  }
  queue->finish();
  reportWatchedAssertions();
}

} // namespace

Tensor::Tensor(void *data, ElementType type, const Extents &sizes,
               const Extents &strides)
    : impl(share(borrowedView(data, Layout::checked(type, sizes, strides),
                              /*isReadOnly=*/false))) {}

Tensor::Tensor(const void *data, ElementType type, const Extents &sizes,
               const Extents &strides)
    : impl(share(borrowedView(data, Layout::checked(type, sizes, strides),
                              /*isReadOnly=*/true))) {}

Tensor::Tensor(const Buffer &buffer, ElementType type, const Extents &sizes,
               const Extents &strides, std::int64_t offset)
    : impl(share(requireAligned(
          bufferView(buffer, Layout::checked(type, sizes, strides), offset)))) {
}

Tensor::Tensor(ElementType type, const Extents &sizes)
    : impl(share(ownedView(Layout::checked(type, sizes)))) {}

ElementType Tensor::type() const { return impl->layout().type; }
const Extents &Tensor::sizes() const { return impl->layout().sizes; }
const Extents &Tensor::strides() const { return impl->layout().strides; }
std::int64_t Tensor::elements() const { return impl->layout().elements(); }

Tensor Tensor::transposed() const {
  Layout layout = impl->layout();
  if (layout.rank() < 2)
    refuse("a tensor of ", layout.str(), " has no two axes to transpose");
  std::size_t last = layout.rank() - 1;
  std::swap(layout.sizes[last - 1], layout.sizes[last]);
  std::swap(layout.strides[last - 1], layout.strides[last]);
  return Tensor(share({impl->storage, Region(impl->region.origin(), layout)}));
}

Tensor Tensor::slice(int axis, std::int64_t begin, std::int64_t end,
                     std::int64_t step) const {
  Layout layout = impl->layout();
  if (axis < 0 || axis >= rank())
    refuse("a tensor of ", layout.str(), " has no axis ", axis);
  if (begin < 0 || begin > end || end > layout.sizes[axis] || step < 1)
    refuse("cannot slice axis ", axis, " of a tensor of ", layout.str(),
           " from ", begin, " to ", end, " in steps of ", step);
  Address origin =
      impl->region.origin() + begin * layout.strides[axis] * layout.width();
  layout.sizes[axis] = ceilDiv(end - begin, std::min(step, kMaxSize));
  if (layout.sizes[axis] > 1)
    layout.strides[axis] *= step;
  return Tensor(share({impl->storage, Region(origin, layout)}));
}

Tensor Tensor::at(int axis, std::int64_t index) const {
  const Layout &layout = impl->layout();
  if (axis < 0 || axis >= rank())
    refuse("a tensor of ", layout.str(), " has no axis ", axis);
  if (index < 0 || index >= layout.sizes[axis])
    refuse("a tensor of ", layout.str(), " has no index ", index,
           " along axis ", axis);
  Layout rest{layout.type, extentsOfRank(rank() - 1),
              extentsOfRank(rank() - 1)};
  for (int kept = 0; kept + 1 < rank(); ++kept) {
    int own = kept < axis ? kept : kept + 1;
    rest.sizes[kept] = layout.sizes[own];
    rest.strides[kept] = layout.strides[own];
  }
  Address origin =
      impl->region.origin() + index * layout.strides[axis] * layout.width();
  return Tensor(share({impl->storage, Region(origin, rest)}));
}

Tensor Tensor::permuted(const Extents &axes) const {
  Layout layout = impl->layout();
  for (int axis = 0; axis < rank(); ++axis)
    if (std::ranges::count(axes, axis) != 1)
      refuse("a permutation of a tensor of ", layout.str(), " must name axis ",
             axis, " once");
  if (axes.size() != layout.rank())
    refuse("a permutation of a tensor of ", layout.str(), " has ", rank(),
           " axes, not ", axes.size());
  for (int axis = 0; axis < rank(); ++axis) {
    layout.sizes[axis] = sizes()[axes[axis]];
    layout.strides[axis] = strides()[axes[axis]];
  }
  return Tensor(share({impl->storage, Region(impl->region.origin(), layout)}));
}

Tensor Tensor::reshaped(const Extents &sizes) const {
  const Layout &layout = impl->layout();
  Layout to = Layout::checked(layout.type, withRestFilledIn(layout, sizes));
  if (to.elements() != layout.elements())
    refuse("cannot reshape a tensor of ", layout.str(), " to ", to.str(),
           ": it has ", layout.elements(), " elements, not ", to.elements());
  if (!layout.isEmpty() && !takeStrides(layout, to))
    refuse("cannot reshape a tensor of ", layout.str(), " to ", to.str(),
           ": the strides of the axes to merge do not continue each other; "
           "clone it first");
  return Tensor(share({impl->storage, Region(impl->region.origin(), to)}));
}

Tensor Tensor::broadcast(const Extents &sizes) const {
  const Layout &layout = impl->layout();
  Layout to = Layout::checked(layout.type, sizes, extentsOfRank(sizes.size()));
  int added = static_cast<int>(sizes.size()) - rank();
  for (int axis = 0; axis < rank(); ++axis) {
    std::int64_t size = layout.sizes[axis];
    if (added < 0 || (size != 1 && size != sizes[added + axis]))
      refuse("cannot broadcast a tensor of ", layout.str(), " to ", to.str());
    to.strides[added + axis] = size == 1 ? 0 : layout.strides[axis];
  }
  return Tensor(share({impl->storage, Region(impl->region.origin(), to)}));
}

Tensor Tensor::clone() const {
  std::vector<std::byte> bytes(elements() * bytesOf(type()));
  read(bytes.data(), bytes.size());
  Tensor copy(type(), sizes());
  copy.write(bytes.data(), bytes.size());
  return copy;
}

void Tensor::read(void *to, std::size_t bytes) const {
  accessFromHost(*impl, denseRegion(impl->layout(), to, bytes),
                 AccessMode::Read);
}

void Tensor::write(const void *from, std::size_t bytes) const {
  if (impl->storage->isReadOnly)
    refuse("cannot write a tensor that borrows const memory");
  if (impl->region.overlapsItself())
    refuse("cannot write a tensor of ", impl->layout().str(),
           " whose elements overlap each other");
  accessFromHost(*impl, denseRegion(impl->layout(), from, bytes),
                 AccessMode::Write);
}

void Tensor::checkFits(std::size_t available) const {
  const Layout &layout = impl->layout();
  std::int64_t low = layout.lowByte() / layout.width();
  std::int64_t high = layout.highByte() / layout.width();
  if (low < 0 || static_cast<std::size_t>(high) > available)
    refuse("a view of ", layout.str(), " covers elements ", low, " to ", high,
           ", but its container has ", available);
}

void Tensor::checkType(ElementType expected) const {
  if (type() != expected)
    refuse("a tensor of ", impl->layout().str(), " does not hold ",
           nameOf(expected));
}

} // namespace hetero
