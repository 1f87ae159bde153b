#include "runtime/memory/Transfer.h"

namespace hetero::runtime {
namespace {

/// A call into a driver costs about as much as moving this many bytes.
constexpr std::int64_t kBytesPerCall = std::int64_t{128} << 10;

/// The bytes of `memory` from a view's lowest element to its highest.
struct ViewBytes {
  ViewBytes(const Memory &memory, const Region &view)
      : origin(view.origin().byte - memory.address.byte),
        low(view.layout().lowByte()), bytes(view.layout().highByte() - low) {}
  std::int64_t origin, low, bytes;
};

/// Whether to copy each run by itself, and not the whole span through a buffer.
bool isFewRuns(const Layout &device, const Layout &host,
               const ViewBytes &span) {
  std::int64_t runs = 0;
  forEachRun(device, host, [&](const CopyRun &) { ++runs; });
  return (runs - 1) * kBytesPerCall <= span.bytes;
}

} // namespace

std::byte *pointerTo(const Region &host) {
  return reinterpret_cast<std::byte *>(host.origin().byte);
}

void download(Memory &memory, const Region &device, const Region &host) {
  ViewBytes span(memory, device);
  std::byte *to = pointerTo(host);
  if (memory.host)
    return copyElements(to, host.layout(), memory.host + span.origin,
                        device.layout());
  if (isFewRuns(device.layout(), host.layout(), span))
    return forEachRun(host.layout(), device.layout(), [&](const CopyRun &run) {
      memory.read(span.origin + run.fromOffset, to + run.toOffset, run.bytes);
    });
  std::vector<std::byte> copy(span.bytes);
  memory.read(span.origin + span.low, copy.data(), copy.size());
  copyElements(to, host.layout(), copy.data() - span.low, device.layout());
}

void upload(Memory &memory, const Region &device, const Region &host,
            bool gapsArePadding) {
  ViewBytes span(memory, device);
  const std::byte *from = pointerTo(host);
  if (memory.host)
    return copyElements(memory.host + span.origin, device.layout(), from,
                        host.layout());
  if (isFewRuns(device.layout(), host.layout(), span))
    return forEachRun(device.layout(), host.layout(), [&](const CopyRun &run) {
      memory.write(span.origin + run.toOffset, from + run.fromOffset,
                   run.bytes);
    });
  std::vector<std::byte> copy(span.bytes);
  if (!gapsArePadding)
    memory.read(span.origin + span.low, copy.data(), copy.size());
  copyElements(copy.data() - span.low, device.layout(), from, host.layout());
  memory.write(span.origin + span.low, copy.data(), copy.size());
}

} // namespace hetero::runtime
