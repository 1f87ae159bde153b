// A queue's reads, writes, copies and fills of buffers.

#include "runtime/memory/Allocation.h"
#include "runtime/queue/Submission.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

#include <cstring>

namespace hetero {

using namespace runtime;

namespace {

/// The first bytes of a buffer, which an operation is about to use.
struct BufferPrefix {
  BufferPrefix(const Buffer &buffer, std::size_t bytes)
      : allocation(Handles::impl(buffer).get()), start(Handles::start(buffer)),
        bytes(bytes) {
    allocation->requireUnmapped();
    if (bytes > buffer.bytes())
      refuse("cannot copy ", bytes, " bytes to or from a buffer of ",
             buffer.bytes());
  }

  [[nodiscard]] Memory &memory() const { return *allocation->memory; }
  [[nodiscard]] Region region() const {
    return allocation->region(start, bytes);
  }
  void use(Submission &submission, AccessMode access) const {
    submission.use(allocation->log(), region(), access);
  }

  Allocation *allocation;
  std::size_t start, bytes;
};

/// A copy between a buffer, which sees `access`, and the program's memory.
Event transfer(QueueState &queue, const BufferPrefix &buffer, AccessMode access,
               const void *host, List<Event> after,
               std::function<void()> copy) {
  buffer.allocation->requireOn(*queue.backend());
  if (!host && buffer.bytes != 0)
    refuse("cannot copy ", buffer.bytes, " bytes at a null pointer");
  Submission submission(queue, after);
  submission.requireLive();
  buffer.use(submission, access);
  submission.usePointer(Region(Address::of(host), buffer.bytes),
                        access == AccessMode::Read ? AccessMode::Write
                                                   : AccessMode::Read);
  if (buffer.bytes != 0)
    submission.commitOnHost(std::move(copy));
  return submission.end();
}

} // namespace

Event Queue::write(const Buffer &to, const void *from, std::size_t bytes,
                   List<Event> after) const {
  BufferPrefix target(to, bytes);
  return transfer(*current().impl, target, AccessMode::Write, from, after,
                  [=] { target.memory().write(target.start, from, bytes); });
}

Event Queue::read(const Buffer &from, void *to, std::size_t bytes,
                  List<Event> after) const {
  BufferPrefix source(from, bytes);
  return transfer(*current().impl, source, AccessMode::Read, to, after,
                  [=] { source.memory().read(source.start, to, bytes); });
}

Event Queue::copy(const Buffer &to, const Buffer &from,
                  List<Event> after) const {
  std::size_t bytes = from.bytes();
  BufferPrefix target(to, bytes);
  BufferPrefix source(from, bytes);
  if (target.region().overlaps(source.region()))
    refuse("the source and the target of a copy overlap");
  bool isLocal = target.allocation->backend == impl->backend() &&
                 source.allocation->backend == impl->backend();

  Submission submission(*current().impl, after);
  if (!isLocal)
    submission.requireLive();
  source.use(submission, AccessMode::Read);
  target.use(submission, AccessMode::Write);
  if (bytes != 0 && isLocal)
    submission.task().onStream = [=](Stream &stream) {
      stream.copy(target.memory(), target.start, source.memory(), source.start,
                  bytes);
    };
  else if (bytes != 0)
    submission.commitOnHost([=] {
      copyThroughHost(target.memory(), target.start, source.memory(),
                      source.start, bytes);
    });
  return submission.end();
}

Event Queue::fillBytes(const Buffer &buffer, const void *pattern,
                       std::size_t bytes, List<Event> after) const {
  BufferPrefix target(buffer, buffer.bytes());
  target.allocation->requireOn(*impl->backend());
  std::uint64_t bits = 0;
  if (bytes > sizeof bits)
    refuse("cannot fill with a value of ", bytes, " bytes; the limit is 8");
  if (target.bytes % bytes != 0 || target.region().origin().byte % bytes != 0)
    refuse("cannot fill ", target.bytes, " bytes at offset ", target.start,
           " with whole, aligned values of ", bytes, " bytes");
  std::memcpy(&bits, pattern, bytes);

  Submission submission(*current().impl, after);
  target.use(submission, AccessMode::Write);
  if (target.bytes != 0)
    submission.task().onStream = [=](Stream &stream) {
      stream.fill(target.memory(), target.start, target.bytes, bits, bytes);
    };
  return submission.end();
}

} // namespace hetero
