// CUDA streams, events and graphs.

#include "runtime/Errors.h"
#include "runtime/cuda/Cuda.h"

namespace hetero::runtime::cuda {
namespace {

class CudaMarker : public Marker {
public:
  CudaMarker(CudaDevice &device, bool timed)
      : device(device), event(device, driver().EventDestroy) {
    RelaxedScope scope(device);
    driver().EventCreate(&event.handle, timed ? 0 : kUntimed);
  }

  void record(Handle stream) {
    ContextScope scope(device);
    driver().EventRecord(event.handle, stream);
  }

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
  Owned event;
};

/// A captured graph, and the events that time it.
class Replay {
public:
  Replay(CudaDevice &device, Handle stream, Handle graph)
      : device(device), stream(stream),
        executable(device, driver().GraphExecDestroy), start(device, true),
        end(device, true) {
    driver().GraphInstantiateWithFlags(&executable.handle, graph, 0);
  }

  double run() {
    ContextScope scope(device);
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
  Handle stream;
  Owned executable;
  CudaMarker start, end;
};

class CudaStream : public Stream {
public:
  explicit CudaStream(CudaDevice &device)
      : device(device), owned(device, driver().StreamDestroy),
        tail(device, false) {}

  void create() {
    RelaxedScope scope(device);
    driver().StreamCreate(&owned.handle, kNonBlocking);
    handle = owned.handle;
  }

  void launch(Function &function, const Launch &launch, std::int64_t blocks,
              std::span<const Binding> bindings) override {
    ContextScope scope(device);
    marshal(launch.arguments, bindings);
    LaunchShape shape(launch, blocks);
    shape.config.stream = handle;
    if (launch.overlapsPrevious)
      shape.add({kOverlap, {1}});
    Result result = driver().LaunchKernelEx.unchecked(
        &shape.config, static_cast<CudaFunction &>(function).handle,
        pointers.data(), nullptr);
    if (result != kSuccess)
      throwDriverError("cuLaunchKernelEx", result,
                       concat(launch.kernel, " with ", blocks, " blocks of ",
                              launch.threads, " threads and ",
                              launch.sharedBytes, " bytes of shared memory"));
  }

  void copy(Memory &to, std::size_t toOffset, Memory &from,
            std::size_t fromOffset, std::size_t bytes) override {
    ContextScope scope(device);
    driver().MemcpyAsync(to.address.byte + toOffset,
                         from.address.byte + fromOffset, bytes, handle);
  }

  void fill(Memory &memory, std::size_t offset, std::size_t bytes,
            std::uint64_t pattern, std::size_t patternBytes) override {
    ContextScope scope(device);
    const Driver &cu = driver();
    Pointer start = memory.address.byte + offset;
    auto low = static_cast<unsigned>(pattern);
    auto high = static_cast<unsigned>(pattern >> 32);
    if (patternBytes == 1)
      return cu.MemsetD8Async(start, low, bytes, handle);
    if (patternBytes == 2)
      return cu.MemsetD16Async(start, low, bytes / 2, handle);
    if (patternBytes == 4 || low == high)
      return cu.MemsetD32Async(start, low, bytes / 4, handle);
    // There is no 64-bit fill, so write one value and keep doubling it.
    cu.MemsetD32Async(start, low, 1, handle);
    cu.MemsetD32Async(start + 4, high, 1, handle);
    for (std::size_t done = 8; done < bytes; done *= 2)
      cu.MemcpyAsync(start + done, start, std::min(done, bytes - done), handle);
  }

  std::unique_ptr<Marker> mark(bool timed) override {
    requireLive();
    auto marker = std::make_unique<CudaMarker>(device, timed);
    marker->record(handle);
    return marker;
  }

  void synchronize() override {
    RelaxedScope scope(device);
    requireLive();
    driver().StreamSynchronize(handle);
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
    peer.tail.record(peer.handle);
    ContextScope scope(device);
    driver().StreamWaitEvent(handle, peer.tail.handle(), 0);
  }

  bool isCapturing() override {
    ContextScope scope(device);
    int status = kNotCapturing;
    driver().StreamIsCapturing(handle, &status);
    return status != kNotCapturing;
  }

  std::function<double()>
  capture(const std::function<void()> &enqueue) override {
    ContextScope scope(device);
    Owned graph(device, driver().GraphDestroy);
    driver().StreamBeginCapture(handle, kRelaxedCapture);
    try {
      enqueue();
    } catch (...) {
      driver().StreamEndCapture.unchecked(handle, &graph.handle);
      throw;
    }
    driver().StreamEndCapture(handle, &graph.handle);
    auto replay = std::make_shared<Replay>(device, handle, graph.handle);
    return [replay] { return replay->run(); };
  }

private:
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
  Owned owned; ///< Empty for the caller's stream.
  std::mutex tailMutex;
  CudaMarker tail;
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
  // That handle means another stream on each thread, the queue's own included.
  // The legacy stream is ordered with all of them.
  if (reinterpret_cast<std::uintptr_t>(handle) == kPerThreadStream)
    handle = reinterpret_cast<void *>(kLegacyStream);
  auto stream = std::make_unique<CudaStream>(*this);
  stream->handle = handle;
  // A call that is not allowed during a capture would spoil it, so skip this.
  if (!stream->isCapturing()) {
    RelaxedScope scope(*this);
    Handle owner = nullptr;
    driver().StreamGetCtx(handle, &owner);
    if (owner != context())
      refuse("the stream does not belong to the primary context of ",
             info.name);
  }
  return stream;
}

} // namespace hetero::runtime::cuda
