// OpenCL command queues and events.

#include "runtime/opencl/OpenCL.h"
#include "runtime/support/Errors.h"

namespace hetero::runtime::opencl {
namespace {

class OpenCLMarker : public Marker {
public:
  explicit OpenCLMarker(cl_command_queue queue) {
    cl_event marker = nullptr;
    driver().EnqueueMarkerWithWaitList(queue, 0, nullptr, &marker);
    event.reset(marker);
    driver().Flush(queue);
  }

  void wait() override {
    cl_event marker = event.get();
    checkOutcome("clWaitForEvents",
                 driver().WaitForEvents.unchecked(1, &marker));
  }

  bool isDone() override {
    auto status = driver().GetEventInfo.get<cl_int>(
        event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status < 0)
      checkOutcome("an OpenCL command", status);
    return status == CL_COMPLETE;
  }

  double secondsSince(Marker &start) override {
    auto nanoseconds = static_cast<std::int64_t>(
        endTime() - static_cast<OpenCLMarker &>(start).endTime());
    return static_cast<double>(nanoseconds) / 1e9;
  }

  OpenCLOwned<cl_event> event;

private:
  [[nodiscard]] cl_ulong endTime() const {
    return driver().GetEventProfilingInfo.get<cl_ulong>(
        event.get(), CL_PROFILING_COMMAND_END);
  }
};

/// Every command is flushed, since a driver may otherwise hold it back until
/// someone waits.
class OpenCLStream : public Stream {
public:
  OpenCLStream(OpenCLDevice &device, OpenCLOwned<cl_command_queue> owned)
      : device(device), queue(owned.get()), reference(std::move(owned)) {
    handle = queue;
  }

  void launch(Function &function, const Launch &launch, std::int64_t blocks,
              std::span<const Binding> bindings) override {
    const OpenCLDriver &cl = driver();
    auto &callee = static_cast<OpenCLFunction &>(function);
    std::scoped_lock lock(callee.mutex);
    cl_uint index = 0;
    for (const Argument &argument : launch.arguments) {
      const Binding &binding = bindings[argument.buffer];
      std::uint64_t value =
          argument.kind == Argument::Kind::Pointer
              ? reinterpret_cast<std::uintptr_t>(binding.handle)
              : binding.valueOf(argument);
      cl_int status = cl.SetKernelArg.unchecked(
          callee.kernel.get(), index, binding.bytesOf(argument), &value);
      if (status != CL_SUCCESS)
        check("clSetKernelArg", status,
              concat("argument ", index, " of ", launch.kernel));
      ++index;
    }
    std::size_t local = launch.threads;
    std::size_t global = local * blocks;
    cl_int status = cl.EnqueueNDRangeKernel.unchecked(
        queue, callee.kernel.get(), 1, nullptr, &global, &local, 0, nullptr,
        nullptr);
    if (status != CL_SUCCESS)
      check("clEnqueueNDRangeKernel", status,
            concat(launch.kernel, " with ", blocks, " groups of ", local));
    cl.Flush(queue);
  }

  void copy(Memory &to, std::size_t toOffset, Memory &from,
            std::size_t fromOffset, std::size_t bytes) override {
    driver().EnqueueCopyBuffer(queue, static_cast<cl_mem>(from.handle),
                               static_cast<cl_mem>(to.handle), fromOffset,
                               toOffset, bytes, 0, nullptr, nullptr);
    driver().Flush(queue);
  }

  void fill(Memory &memory, std::size_t offset, std::size_t bytes,
            std::uint64_t pattern, std::size_t patternBytes) override {
    driver().EnqueueFillBuffer(queue, static_cast<cl_mem>(memory.handle),
                               &pattern, patternBytes, offset, bytes, 0,
                               nullptr, nullptr);
    driver().Flush(queue);
  }

  std::unique_ptr<Marker> mark(bool) override {
    return std::make_unique<OpenCLMarker>(queue);
  }

  void synchronize() override { finish(queue); }

  bool canFollow(Stream &other) override {
    auto *peer = dynamic_cast<OpenCLStream *>(&other);
    return peer && &peer->device == &device;
  }

  void follow(Stream &other) override {
    OpenCLMarker tail(static_cast<OpenCLStream &>(other).queue);
    cl_event event = tail.event.get();
    driver().EnqueueBarrierWithWaitList(queue, 1, &event, nullptr);
  }

private:
  OpenCLDevice &device;
  cl_command_queue queue;
  OpenCLOwned<cl_command_queue> reference;
};

} // namespace

std::unique_ptr<Stream> OpenCLDevice::createStream() {
  OpenCLOwned<cl_command_queue> queue(driver().CreateCommandQueue.create(
      clContext(), id, CL_QUEUE_PROFILING_ENABLE));
  return std::make_unique<OpenCLStream>(*this, std::move(queue));
}

std::unique_ptr<Stream> OpenCLDevice::wrapStream(void *handle) {
  auto *queue = static_cast<cl_command_queue>(handle);
  if (!queue)
    refuse("cannot wrap a null cl_command_queue");
  const auto &query = driver().GetCommandQueueInfo;
  requireOwnContext(query.get<cl_context>(queue, CL_QUEUE_CONTEXT),
                    "cl_command_queue");
  if (query.get<cl_device_id>(queue, CL_QUEUE_DEVICE) != id)
    refuse("the cl_command_queue is on another device than ", info.name);
  if ((query.get<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) &
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    refuse("cannot wrap an out-of-order cl_command_queue");
  driver().RetainCommandQueue(queue);
  return std::make_unique<OpenCLStream>(*this,
                                        OpenCLOwned<cl_command_queue>(queue));
}

} // namespace hetero::runtime::opencl
