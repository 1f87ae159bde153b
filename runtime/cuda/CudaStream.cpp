// CUDA streams, events and graphs.

#include "runtime/cuda/Cuda.h"
#include "runtime/support/Errors.h"

namespace hetero::runtime::cuda {
namespace {

/// Unlike `std::thread::id`, it is never given to another thread.
std::uint64_t threadSerial() {
  static std::atomic<std::uint64_t> count = 0;
  thread_local const std::uint64_t serial = ++count;
  return serial;
}

bool isCaptured(Handle stream) {
  int status = kNotCapturing;
  driver().StreamIsCapturing(stream, &status);
  return status != kNotCapturing;
}

/// The graph's node that the next work on a captured stream would follow, or
/// null if there is not just one. Nothing if the stream is not being captured,
/// or the driver cannot say.
std::optional<Handle> lastCapturedNode(Handle stream) {
  int status = kNotCapturing;
  const Handle *nodes = nullptr;
  const std::uint64_t *edges = nullptr;
  std::size_t count = 0;
  if (const auto &query = driver().StreamGetCaptureInfo; query.unchecked)
    query.unchecked(stream, &status, nullptr, nullptr, &nodes, &edges, &count);
  if (status == kNotCapturing)
    return std::nullopt;
  return count == 1 ? nodes[0] : nullptr;
}

class CudaMarker : public Marker {
public:
  CudaMarker(CudaDevice &device, const Partition &partition, bool timed)
      : device(device), event(device, driver().EventDestroy) {
    RelaxedScope scope(device, partition);
    driver().EventCreate(&event.handle, timed ? 0 : kUntimed);
  }

  /// Needs the stream's context to be current.
  void record(Handle stream) { driver().EventRecord(event.handle, stream); }

  void wait() override {
    RelaxedScope scope(device);
    driver().EventSynchronize(event.handle);
  }

  bool isDone() override {
    RelaxedScope scope(device);
    Result result = driver().EventQuery.unchecked(event.handle);
    if (result != kSuccess && result != kNotReady)
      throwDriverError("cuEventQuery", result);
    return result == kSuccess;
  }

  double secondsSince(Marker &start) override {
    RelaxedScope scope(device);
    float milliseconds = 0;
    driver().EventElapsedTime(
        &milliseconds, static_cast<CudaMarker &>(start).handle(), handle());
    return milliseconds / 1e3;
  }

  [[nodiscard]] Handle handle() const { return event.handle; }

private:
  CudaDevice &device;
  CudaOwned event;
};

/// A captured graph, and the events that time it.
class Replay {
public:
  Replay(CudaDevice &device, const Partition &partition, Handle stream,
         Handle graph)
      : device(device), partition(partition), stream(stream),
        executable(device, driver().GraphExecDestroy),
        start(device, partition, true), end(device, partition, true) {
    driver().GraphInstantiateWithFlags(&executable.handle, graph, 0);
  }

  double run() {
    ContextScope scope(device, partition);
    start.record(stream);
    driver().GraphLaunch(executable.handle, stream);
    try {
      end.record(stream);
      end.wait();
    } catch (const Error &) {
      // No queue knows of this work, and its memory may be freed next.
      driver().StreamSynchronize.unchecked(stream);
      throw;
    }
    return end.secondsSince(start);
  }

private:
  CudaDevice &device;
  Partition partition;
  Handle stream;
  CudaOwned executable;
  CudaMarker start, end;
};

class CudaStream : public Stream {
public:
  explicit CudaStream(CudaDevice &device, const Partition &where = {})
      : device(device), owned(device, driver().StreamDestroy),
        tail(device, where, false) {
    partition = where;
  }

  void create() {
    RelaxedScope scope(device, partition);
    driver().StreamCreate(&owned.handle, kNonBlocking);
    handle = owned.handle;
  }

  void launch(Function &function, const Launch &launch, std::int64_t blocks,
              std::span<const Binding> bindings) override {
    ContextScope scope(device, partition);
    marshal(launch.arguments, bindings);
    blocks = fitToPartition(launch, blocks);
    LaunchShape shape(launch, blocks);
    shape.config.stream = native();
    // In a graph, a programmatic dependency costs about 0.3 us. It wins that
    // back only behind a kernel that lets its dependents start early.
    std::optional<Handle> before;
    if (launch.isDependentLaunch)
      before = lastCapturedNode(shape.config.stream);
    if (launch.isDependentLaunch &&
        (!before || (*before && before == lastTrigger)))
      shape.add({kDependentLaunch, {1}});
    Result result = driver().LaunchKernelEx.unchecked(
        &shape.config, static_cast<CudaFunction &>(function).handle,
        pointers.data(), nullptr);
    if (result != kSuccess)
      throwDriverError("cuLaunchKernelEx", result,
                       concat(launch.kernel, " with ", blocks, " blocks of ",
                              launch.threads, " threads and ",
                              launch.sharedBytes, " bytes of shared memory"));
    if (before)
      lastTrigger = lastCapturedNode(shape.config.stream);
  }

  void copy(Memory &to, std::size_t toOffset, Memory &from,
            std::size_t fromOffset, std::size_t bytes) override {
    ContextScope scope(device, partition);
    driver().MemcpyAsync(to.address.byte + toOffset,
                         from.address.byte + fromOffset, bytes, native());
  }

  void fill(Memory &memory, std::size_t offset, std::size_t bytes,
            std::uint64_t pattern, std::size_t patternBytes) override {
    ContextScope scope(device, partition);
    const CudaDriver &cu = driver();
    Handle stream = native();
    Pointer start = memory.address.byte + offset;
    auto low = static_cast<unsigned>(pattern);
    auto high = static_cast<unsigned>(pattern >> 32);
    if (patternBytes == 1)
      return cu.MemsetD8Async(start, low, bytes, stream);
    if (patternBytes == 2)
      return cu.MemsetD16Async(start, low, bytes / 2, stream);
    if (patternBytes == 4 || low == high)
      return cu.MemsetD32Async(start, low, bytes / 4, stream);
    // There is no 64-bit fill, so write one value and keep doubling it.
    cu.MemsetD32Async(start, low, 1, stream);
    cu.MemsetD32Async(start + 4, high, 1, stream);
    for (std::size_t done = 8; done < bytes; done *= 2)
      cu.MemcpyAsync(start + done, start, std::min(done, bytes - done), stream);
  }

  std::unique_ptr<Marker> mark(bool timed) override {
    ContextScope scope(device, partition);
    requireLive();
    auto marker = std::make_unique<CudaMarker>(device, partition, timed);
    marker->record(native());
    return marker;
  }

  void synchronize() override {
    RelaxedScope scope(device, partition);
    requireLive();
    driver().StreamSynchronize(native());
  }

  bool canFollow(Stream &other) override {
    // A graph cannot depend on work outside it; the host waits for that. And a
    // stream that followed a capture would join it, and run nothing.
    auto *peer = dynamic_cast<CudaStream *>(&other);
    return peer && isCapturing() == peer->isCapturing();
  }

  void follow(Stream &other) override {
    // A wait refers to the event as it was recorded last, so one is enough.
    auto &peer = static_cast<CudaStream &>(other);
    std::scoped_lock lock(peer.tailMutex);
    {
      ContextScope scope(peer.device, peer.partition);
      peer.tail.record(peer.native());
    }
    ContextScope scope(device, partition);
    driver().StreamWaitEvent(native(), peer.tail.handle(), 0);
  }

  bool isCapturing() override {
    ContextScope scope(device, partition);
    return isCaptured(native());
  }

  std::function<double()>
  capture(const std::function<void()> &enqueue) override {
    ContextScope scope(device, partition);
    CudaOwned graph(device, driver().GraphDestroy);
    driver().StreamBeginCapture(handle, kRelaxedCapture);
    try {
      enqueue();
    } catch (...) {
      driver().StreamEndCapture.unchecked(handle, &graph.handle);
      throw;
    }
    driver().StreamEndCapture(handle, &graph.handle);
    auto replay =
        std::make_shared<Replay>(device, partition, handle, graph.handle);
    return [replay] { return replay->run(); };
  }

private:
  /// The handle by which the calling thread reaches this stream. That of the
  /// per-thread default stream means another stream on each thread, so all but
  /// the creator use the legacy stream, which CUDA orders with every one of
  /// them. A capture runs nothing, and so needs no such order.
  /// Needs the stream's context to be current.
  [[nodiscard]] Handle native() const {
    bool isPerThread =
        reinterpret_cast<std::uintptr_t>(handle) == kPerThreadStream;
    if (isPerThread && threadSerial() != creator && !isCaptured(handle))
      return reinterpret_cast<Handle>(kLegacyStream);
    return handle;
  }

  /// A persistent kernel's grid was sized for the whole device. In a partition
  /// it would run in several waves, the last of them partly empty.
  [[nodiscard]] std::int64_t fitToPartition(const Launch &launch,
                                            std::int64_t blocks) const {
    if (partition.multiprocessors == 0 || launch.grid.resident == 0)
      return blocks;
    std::int64_t clusters =
        partition.multiprocessors * launch.grid.resident / launch.cluster;
    return std::min(blocks,
                    std::max<std::int64_t>(clusters, 1) * launch.cluster);
  }

  /// Refusing here leaves the capture intact, which the driver would not.
  void requireLive() {
    if (isCapturing())
      fail(Error::Code::Unsupported, "cannot wait for or time a stream on ",
           device.info.name, " while it is being captured in a graph");
  }

  void marshal(std::span<const Argument> arguments,
               std::span<const Binding> bindings) {
    if (values.size() < arguments.size()) {
      values.resize(arguments.size());
      maps.resize(arguments.size());
      pointers.resize(arguments.size());
    }
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const Argument &argument = arguments[index];
      const Binding &binding = bindings[argument.buffer];
      if (argument.kind == Argument::Kind::TensorMap) {
        encoder.encode(maps[index], argument.recipe, binding);
        pointers[index] = &maps[index];
      } else {
        values[index] = binding.valueOf(argument);
        pointers[index] = &values[index];
      }
    }
  }

  TensorMapEncoder encoder;
  CudaDevice &device;
  const std::uint64_t creator = threadSerial();
  CudaOwned owned; ///< Empty for the caller's stream.
  std::mutex tailMutex;
  CudaMarker tail;
  /// The last kernel that was captured and lets its dependents start early.
  std::optional<Handle> lastTrigger;
  std::vector<std::uint64_t> values;
  std::vector<TensorMap> maps;
  std::vector<void *> pointers;
};

} // namespace

std::unique_ptr<Stream> CudaDevice::createStream() {
  auto stream = std::make_unique<CudaStream>(*this);
  stream->create();
  return stream;
}

std::unique_ptr<Stream> CudaDevice::wrapStream(void *handle) {
  auto stream = std::make_unique<CudaStream>(*this, partitionOf(handle));
  stream->handle = handle;
  requireOwn(handle, stream->partition);
  return stream;
}

} // namespace hetero::runtime::cuda
