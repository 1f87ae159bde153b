#include "check/simulate/Machine.h"

#include "check/reference/Array.h"
#include "check/simulate/Code.h"

using namespace mlir;

namespace hetero::simulate {

void forEachPosition(ArrayRef<int64_t> sizes,
                     function_ref<void(const Indices &)> visit) {
  if (llvm::is_contained(sizes, 0))
    return;
  Indices position(sizes.size());
  for (size_t axis = 1; axis > 0;) {
    visit(position);
    for (axis = sizes.size(); axis > 0; position[--axis] = 0)
      if (++position[axis - 1] < sizes[axis - 1])
        break;
  }
}

std::byte *GlobalTensor::find(ArrayRef<int64_t> position) {
  if (position.size() != sizes.size())
    throw Fault("has {0} coordinates for a tensor of rank {1}", position.size(),
                sizes.size());
  int64_t offset = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (position[axis] < 0 || position[axis] >= sizes[axis])
      return nullptr;
    offset += position[axis] * strides[axis];
  }
  return &bytes[origin + offset * format.bytes];
}

std::byte *GlobalTensor::at(ArrayRef<int64_t> position) {
  if (std::byte *element = find(position))
    return element;
  throw Fault("reaches the element {0} of a tensor of {1}",
              reference::toString(position.vec()),
              reference::toString(ArrayRef(sizes).vec()));
}

Word Machine::allocate(Type element, const Indices &sizes, int64_t unit) {
  constexpr int64_t kLineBytes = 128, kMaxElements = int64_t{1} << 26;
  if (reference::countElements(ArrayRef(sizes).vec()) > kMaxElements)
    throw Fault("makes a tensor of {0}; the simulator's limit is {1} elements",
                reference::toString(ArrayRef(sizes).vec()), kMaxElements);
  GlobalTensor tensor{NumberFormat::of(element), sizes,
                      Indices(sizes.size(), 1)};
  int64_t count = 1;
  if (unit >= 0 && unit < std::ssize(sizes))
    count = llvm::alignTo(sizes[unit], kLineBytes / tensor.format.bytes);
  for (int64_t axis = std::ssize(sizes) - 1; axis >= 0; --axis)
    if (axis != unit)
      tensor.strides[axis] = std::exchange(count, count * sizes[axis]);
  // NaN, or an unlikely integer.
  tensor.bytes.assign(count * tensor.format.bytes,
                      std::byte(tensor.format.isFloat() ? 0xFF : 0xA5));
  tensors.push_back(std::move(tensor));
  return tensors.size() - 1;
}

GlobalTensor &Machine::tensor(Word number) {
  if (number >= tensors.size())
    throw Fault("uses an address that is in no tensor");
  return tensors[number];
}

std::vector<Span> AsyncGroups::finish(size_t pending) {
  std::vector<Span> spans;
  for (; closed.size() > pending; closed.pop_front())
    llvm::append_range(spans, closed.front());
  return spans;
}

bool AsyncGroups::isBusy() const { return touches({0, INT64_MAX}); }

bool AsyncGroups::touches(Span span) const {
  auto overlaps = [&](const std::vector<Span> &group) {
    return llvm::any_of(group, [&](Span other) {
      return other.start < span.start + span.size &&
             span.start < other.start + other.size;
    });
  };
  return overlaps(open) || llvm::any_of(closed, overlaps);
}

bool Barrier::arrive(int64_t count) {
  if (++arrived < count)
    return false;
  arrived = 0;
  ++rounds;
  return true;
}

void Mbarrier::arrive(int64_t expectedBytes) {
  if (++arrived > count)
    throw Fault("is arrival {0} at an mbarrier that expects {1}", arrived,
                count);
  missingBytes += expectedBytes;
  settle();
}

void Mbarrier::settle() {
  if (arrived < count || missingBytes != 0)
    return;
  arrived = 0;
  ++phases;
}

void SharedMemory::reset(int64_t size) {
  bytes.resize(size);
  shadows.assign(size, {});
}

MutableArrayRef<SharedMemory::Shadow> SharedMemory::shadowOf(Span span) {
  if (span.start < 0 || span.start + span.size > std::ssize(bytes))
    throw Fault("reaches byte {0} of shared memory, which has {1}",
                span.start + span.size - 1, bytes.size());
  return MutableArrayRef(shadows).slice(span.start, span.size);
}

const std::byte *SharedMemory::read(Span span) {
  for (Shadow shadow : shadowOf(span))
    if (shadow.state != State::Written)
      throw Fault("reads byte {0} of shared memory before it is full: {1}",
                  span.start,
                  shadow.state == State::Incoming
                      ? "a copy to it has not been waited for"
                      : "nothing has written it");
  return bytes.data() + span.start;
}

std::byte *SharedMemory::write(Span span) {
  for (Shadow &shadow : shadowOf(span)) {
    if (shadow.readers)
      throw Fault("overwrites byte {0} of shared memory while it is still in "
                  "use: an asynchronous read of it has not been waited for",
                  span.start);
    shadow.state = State::Written;
  }
  return bytes.data() + span.start;
}

const std::byte *SharedMemory::startRead(Span span) {
  for (Shadow &shadow : shadowOf(span))
    ++shadow.readers;
  return read(span);
}

std::byte *SharedMemory::startWrite(Span span) {
  std::byte *data = write(span);
  for (Shadow &shadow : shadowOf(span))
    shadow.state = State::Incoming;
  return data;
}

void SharedMemory::finishReads(ArrayRef<Span> spans) {
  for (Span span : spans)
    for (Shadow &shadow : shadowOf(span))
      --shadow.readers;
}

void SharedMemory::finishWrites(ArrayRef<Span> spans) {
  for (Span span : spans)
    for (Shadow &shadow : shadowOf(span))
      shadow.state = State::Written;
}

int64_t Ring::stageAt(int64_t address) const {
  bool isInside = address >= start && address < start + stages * stageBytes;
  return isInside ? (address - start) / stageBytes : -1;
}

Mbarrier &ThreadBlock::mbarrier(int64_t address) {
  auto found = mbarriers.find(address);
  if (found == mbarriers.end())
    throw Fault("uses an mbarrier that has not been initialised");
  return found->second;
}

bool Thread::meet(Barrier &barrier, int64_t count, function_ref<void()> last) {
  if (!awaitedRound) {
    awaitedRound = barrier.rounds + 1;
    if (barrier.arrive(count) && last)
      last();
  }
  if (barrier.rounds < awaitedRound) {
    retry();
    return false;
  }
  awaitedRound = 0;
  return true;
}

void Thread::asWarp(function_ref<void()> work) {
  meet(warp->barrier, std::ssize(warp->lanes), [&] {
    for (Thread *lane : warp->lanes)
      if (lane != this && lane->next + 1 != next)
        throw Fault("needs its whole warp, but thread {0} is at another op",
                    lane->id);
    work();
  });
}

bool Thread::waitFor(Mbarrier &barrier, Word parity) {
  auto isComplete = [&] { return (barrier.phases & 1) != (parity & 1); };
  if (!isComplete()) {
    block->shared.finishWrites(barrier.incoming);
    for (Span span : std::exchange(barrier.incoming, {}))
      barrier.missingBytes -= span.size;
    barrier.settle();
  }
  if (!isComplete())
    retry();
  return isComplete();
}

void Thread::checkRead(int64_t address) const {
  int64_t stage = launch->code.ring.stageAt(address);
  if (stage < 0 || stages[stage] == StageUse::Held)
    return;
  if (stages[stage] == StageUse::Released)
    throw Fault("reads stage {0}, which was released while still in use",
                stage);
  throw Fault("reads stage {0} before it is full: no tile.wait has given it",
              stage);
}

void Thread::checkWrite(int64_t address) const {
  int64_t stage = launch->code.ring.stageAt(address);
  if (stage >= 0 && stages[stage] != StageUse::Acquired)
    throw Fault("writes stage {0} outside its tile.acquire and tile.commit",
                stage);
}

/// The offset of `address` in its memory.
static int64_t offsetOf(Word address, int64_t alignment) {
  auto offset = static_cast<int64_t>(address & llvm::maxUIntN(kOffsetBits));
  if (offset & (alignment - 1))
    throw Fault("uses byte {0}, which is not aligned to {1}", offset,
                alignment);
  return offset;
}

static std::byte *findGlobal(Machine &machine, Word address, Span span) {
  std::vector<std::byte> &bytes =
      machine.tensor((address >> kOffsetBits) - 1).bytes;
  if (span.start + span.size > std::ssize(bytes))
    throw Fault("reaches byte {0} of a tensor that has {1}",
                span.start + span.size - 1, bytes.size());
  return bytes.data() + span.start;
}

const std::byte *Thread::read(Word address, int64_t size,
                              int64_t alignment) const {
  Span span = {offsetOf(address, alignment), size};
  if (address >> kOffsetBits)
    return findGlobal(launch->machine, address, span);
  checkRead(span.start);
  return block->shared.read(span);
}

std::byte *Thread::write(Word address, int64_t size, int64_t alignment) const {
  Span span = {offsetOf(address, alignment), size};
  if (address >> kOffsetBits)
    return findGlobal(launch->machine, address, span);
  checkWrite(span.start);
  return block->shared.write(span);
}

} // namespace hetero::simulate
