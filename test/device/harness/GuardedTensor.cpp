#include "test/device/harness/GuardedTensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

namespace hetero::test {
namespace {

/// Guard bands and chunks are multiples of this, which keeps their alignment.
constexpr int64_t kGuardUnit = 256;

int64_t roundUp(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

int64_t pad(int64_t elements, const Operand &operand) {
  if (operand.view.pitch == Pitch::Dense)
    return elements;
  int64_t unit = 16 / bytesOf(operand.type);
  return roundUp(elements, unit) + unit + (operand.view.pitch == Pitch::Odd);
}

/// From the largest stride to the smallest.
std::vector<Axis> memoryOrderOf(const Operand &operand) {
  std::vector<Axis> order = operand.axes;
  if (operand.view.columnMajor && order.size() >= 2)
    std::swap(order.back(), order[order.size() - 2]);
  if (operand.view.shared)
    std::erase(order, operand.axes.front());
  return order;
}

Extents select(const Index &index, const std::vector<Axis> &axes) {
  std::vector<int64_t> selected(axes.size());
  std::transform(axes.begin(), axes.end(), selected.begin(),
                 [&](Axis axis) { return index[axis]; });
  return selected;
}

/// NaN and infinity in turn, which no sum hides, not even times zero.
std::vector<std::byte> poison(ElementType type, int64_t elements) {
  int64_t bytes = bytesOf(type);
  std::vector<std::byte> memory(elements * bytes, std::byte{0x5b});
  if (isFloat(type))
    for (int64_t i = 0; i < elements; ++i)
      encode(type, i % 2 == 0 || type == E4M3 ? NAN : INFINITY,
             &memory[i * bytes]);
  return memory;
}

} // namespace

std::string describe(const View &view) {
  constexpr std::array kPitches = {"dense", "padded", "odd pitch"};
  auto number = [](const char *name, int64_t value, int64_t usual) {
    return value == usual ? "" : name + std::to_string(value);
  };
  return kPitches[static_cast<int>(view.pitch)] +
         number(", offset ", view.offset, 0) + number(", step ", view.step, 1) +
         number(", reach ", view.reach, 0) +
         (view.columnMajor ? ", column-major" : "") +
         (view.reversed ? ", reversed" : "") +
         (view.shared ? ", stride 0" : "") +
         (view.guarded ? "" : ", unguarded");
}

int64_t bufferBytesOf(const Operand &operand) {
  return GuardedTensor::Layout(operand).bufferElements() *
         bytesOf(operand.type);
}

GuardedTensor::Layout::Layout(const Operand &operand) {
  const View &view = operand.view;
  std::vector<Axis> order = memoryOrderOf(operand);
  auto sizeOf = [&](Axis axis) {
    return std::max<int64_t>(operand.values.sizes()[axis], 1);
  };

  int64_t stride = view.step, span = 1;
  for (Axis axis : std::views::reverse(order)) {
    hostStrides[axis] = stride;
    span += stride * (sizeOf(axis) - 1);
    stride = pad(stride * sizeOf(axis), operand);
  }
  // Room for two more of the outermost rows, or of the batches.
  Axis outer = order.empty() ? Batch : order.front();
  int64_t guard = std::min<int64_t>(2 * hostStrides[outer] + 1, 1 << 18);
  guard = view.guarded ? roundUp(guard, kGuardUnit) : 0;
  origin = guard + view.offset;
  chunkElements = origin + span + guard;
  deviceStrides = hostStrides;

  if (view.reach != 0) {
    chunks = sizeOf(outer);
    chunkElements -= hostStrides[outer] * (chunks - 1);
    chunkDistance = roundUp(view.reach / (chunks - 1), kGuardUnit) +
                    (view.pitch == Pitch::Odd);
    hostStrides[outer] = chunkElements;
    deviceStrides[outer] = chunkDistance;
  } else if (view.reversed) {
    origin += hostStrides[outer] * (sizeOf(outer) - 1);
    deviceStrides[outer] = hostStrides[outer] *= -1;
  }
}

int64_t GuardedTensor::Layout::hostOffsetOf(const Index &at) const {
  return origin + at[0] * hostStrides[0] + at[1] * hostStrides[1] +
         at[2] * hostStrides[2];
}

int64_t GuardedTensor::Layout::bufferElements() const {
  return (chunks - 1) * chunkDistance + chunkElements;
}

std::vector<std::byte> GuardedTensor::Layout::image(const Operand &operand,
                                                    Contents contents) const {
  std::vector<std::byte> memory = poison(operand.type, chunks * chunkElements);
  if (contents == Contents::Values)
    forEachIndex(operand.values.sizes(), [&](const Index &at) {
      encode(operand.type, operand.values[at],
             &memory[hostOffsetOf(at) * bytesOf(operand.type)]);
    });
  return memory;
}

GuardedTensor::GuardedTensor(const Queue &queue, const Operand &operand,
                             Contents contents)
    : queue(queue), type(operand.type), sizes(operand.values.sizes()),
      layout(operand), buffer(queue.device(), bufferBytesOf(operand)),
      view(buffer, type, select(sizes, operand.axes),
           select(layout.deviceStrides, operand.axes), layout.origin),
      uploaded(layout.image(operand, contents)) {
  int64_t chunkBytes = layout.chunkElements * bytesOf(type);
  for (int64_t i = 0; i < layout.chunks; ++i)
    queue.write(chunk(i), &uploaded[i * chunkBytes], chunkBytes).wait();
}

Buffer GuardedTensor::chunk(int64_t index) const {
  return buffer.slice(index * layout.chunkDistance * bytesOf(type),
                      layout.chunkElements * bytesOf(type));
}

GuardedTensor::Snapshot GuardedTensor::read() const {
  int64_t bytes = bytesOf(type), chunkBytes = layout.chunkElements * bytes;
  std::vector<std::byte> memory(uploaded.size());
  for (int64_t i = 0; i < layout.chunks; ++i)
    queue.read(chunk(i), &memory[i * chunkBytes], chunkBytes).wait();

  // Puts an element's first bytes back, and says whether they had changed.
  auto restore = [&](int64_t offset) {
    std::byte *now = &memory[offset * bytes];
    const std::byte *before = &uploaded[offset * bytes];
    bool changed = std::memcmp(now, before, bytes) != 0;
    std::memcpy(now, before, bytes);
    return changed;
  };
  Snapshot snapshot{Array(sizes)};
  forEachIndex(sizes, [&](const Index &at) {
    int64_t offset = layout.hostOffsetOf(at);
    snapshot.values[at] = decode(type, &memory[offset * bytes]);
    snapshot.changedInside += restore(offset);
  });
  if (std::memcmp(memory.data(), uploaded.data(), memory.size()) != 0)
    for (int64_t i = 0; i < layout.chunks * layout.chunkElements; ++i)
      if (restore(i))
        snapshot.changedOutside.push_back(i - layout.origin);
  return snapshot;
}

} // namespace hetero::test
