// The fake OpenCL driver: queues, events and buffers.

#include "test/runtime/fake/OpenCL.h"

#include <cstring>

using namespace hetero::test::fake;
using namespace hetero::test::fake::opencl;

struct _cl_event : Counted {
  /// Only a call that blocks flushes by itself.
  void requireFlushed() const {
    if (*flushed < mark.position)
      misuse("depending on a command that was not flushed may never end");
  }
  Mark mark;
  std::shared_ptr<std::size_t> flushed;
  bool isTimed;
};

namespace {

/// A mapping is a copy, which reaches the buffer when it is unmapped.
struct Mapped {
  std::size_t offset;
  std::vector<char> bytes;
};
auto &mappings = *new std::map<void *, Mapped>;

bool holds(cl_mem buffer, std::size_t offset, std::size_t bytes) {
  requireLive(buffer);
  return bytes != 0 && offset + bytes <= buffer->bytes->size();
}

cl_int enqueue(cl_command_queue queue, cl_bool blocks, Work work) {
  requireLive(queue);
  queue->backlog->add(std::move(work));
  if (blocks)
    queue->backlog->runAll();
  return CL_SUCCESS;
}

} // namespace

extern "C" {

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties,
                                      cl_int *status) {
  return create<cl_command_queue>(__func__, status, [&](auto &queue) {
    requireLive(context);
    queue = created(new _cl_command_queue{
        {}, context, device, properties, std::make_shared<Backlog>()});
    return CL_SUCCESS;
  });
}
cl_int clGetCommandQueueInfo(cl_command_queue queue,
                             cl_command_queue_info which, size_t room,
                             void *value, size_t *size) {
  return serve(__func__, [&] {
    requireLive(queue);
    return Question{which, room, value, size}.answer(
        {{CL_QUEUE_CONTEXT, reply(queue->context)},
         {CL_QUEUE_DEVICE, reply(queue->device)},
         {CL_QUEUE_PROPERTIES, reply(queue->properties)}});
  });
}
cl_int clRetainCommandQueue(cl_command_queue queue) {
  return retain(__func__, queue);
}
cl_int clReleaseCommandQueue(cl_command_queue queue) { return release(queue); }
cl_int clFlush(cl_command_queue queue) {
  return serve(__func__, [&] {
    *queue->flushed = queue->backlog->end();
    return CL_SUCCESS;
  });
}
cl_int clFinish(cl_command_queue queue) {
  // Unless the device is lost, the queue is idle whatever the result.
  std::scoped_lock lock(driverMutex());
  cl_int status = admit(__func__);
  requireLive(queue);
  queue->backlog->runAll();
  return status;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint,
                                   const cl_event *, cl_event *event) {
  return serve(__func__, [&] {
    requireLive(queue);
    ++state().eventsRecorded;
    *event = created(
        new _cl_event{{},
                      {queue->backlog, queue->backlog->end()},
                      queue->flushed,
                      (queue->properties & CL_QUEUE_PROFILING_ENABLE) != 0});
    return CL_SUCCESS;
  });
}
cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint,
                                    const cl_event *events, cl_event *) {
  return serve(__func__, [&] {
    events[0]->requireFlushed();
    return enqueue(queue, CL_FALSE, events[0]->mark);
  });
}
cl_int clWaitForEvents(cl_uint, const cl_event *events) {
  // As with clFinish.
  std::scoped_lock lock(driverMutex());
  cl_int status = admit(__func__);
  events[0]->mark();
  return status;
}
cl_int clGetEventInfo(cl_event event, cl_event_info which, size_t room,
                      void *value, size_t *size) {
  std::scoped_lock lock(driverMutex());
  if (cl_int refusal = admit(__func__); refusal && !state().isLost)
    return refusal;
  // On a lost device the question succeeds, and the answer is an error.
  event->requireFlushed();
  cl_int status = state().isLost       ? CL_OUT_OF_RESOURCES
                  : event->mark.poll() ? CL_COMPLETE
                                       : CL_RUNNING;
  return Question{which, room, value, size}.answer(
      {{CL_EVENT_COMMAND_EXECUTION_STATUS, reply(status)}});
}
cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info which,
                               size_t room, void *value, size_t *size) {
  return serve(__func__, [&] {
    if (!event->isTimed || !event->mark.isReached())
      return CL_PROFILING_INFO_NOT_AVAILABLE;
    return Question{which, room, value, size}.answer(
        {{CL_PROFILING_COMMAND_END,
          reply<cl_ulong>(event->mark.position * 1'000'000)}});
  });
}
cl_int clReleaseEvent(cl_event event) { return release(event); }

cl_mem clCreateBuffer(cl_context context, cl_mem_flags, size_t bytes, void *,
                      cl_int *status) {
  return create<cl_mem>(__func__, status, [&](cl_mem &buffer) {
    requireLive(context);
    if (bytes == 0)
      return CL_INVALID_BUFFER_SIZE;
    if (bytes > state().largestAllocation)
      return CL_OUT_OF_RESOURCES;
    buffer = created(new _cl_mem{
        {}, context, std::make_shared<std::vector<char>>(bytes, -1)});
    return CL_SUCCESS;
  });
}
cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info which, size_t room,
                          void *value, size_t *size) {
  return serve(__func__, [&] {
    requireLive(buffer);
    return Question{which, room, value, size}.answer(
        {{CL_MEM_TYPE, reply<cl_mem_object_type>(state().buffersAreImages
                                                     ? CL_MEM_OBJECT_IMAGE2D
                                                     : CL_MEM_OBJECT_BUFFER)},
         {CL_MEM_CONTEXT, reply(buffer->context)},
         {CL_MEM_SIZE, reply(buffer->bytes->size())},
         {CL_MEM_HOST_PTR, reply<void *>(nullptr)},
         {CL_MEM_ASSOCIATED_MEMOBJECT, reply<cl_mem>(nullptr)},
         {CL_MEM_OFFSET, reply<size_t>(0)}});
  });
}
cl_int clRetainMemObject(cl_mem buffer) { return retain(__func__, buffer); }
cl_int clReleaseMemObject(cl_mem buffer) { return release(buffer); }

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool blocks,
                           size_t offset, size_t count, void *to, cl_uint,
                           const cl_event *, cl_event *) {
  return serve(__func__, [&] {
    if (!holds(from, offset, count))
      return CL_INVALID_VALUE;
    return enqueue(queue, blocks, [=, bytes = from->bytes] {
      std::memcpy(to, bytes->data() + offset, count);
    });
  });
}
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool,
                            size_t offset, size_t count, const void *from,
                            cl_uint, const cl_event *, cl_event *) {
  // Even a blocking write need only be done with the host's memory.
  return serve(__func__, [&] {
    if (!holds(to, offset, count))
      return CL_INVALID_VALUE;
    std::string staged(static_cast<const char *>(from), count);
    return enqueue(queue, CL_FALSE, [=, bytes = to->bytes] {
      staged.copy(bytes->data() + offset, count);
    });
  });
}
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to,
                           size_t fromOffset, size_t toOffset, size_t count,
                           cl_uint, const cl_event *, cl_event *) {
  return serve(__func__, [&] {
    if (!holds(from, fromOffset, count) || !holds(to, toOffset, count))
      return CL_INVALID_VALUE;
    return enqueue(queue, CL_FALSE,
                   [=, source = from->bytes, target = to->bytes] {
                     std::memcpy(target->data() + toOffset,
                                 source->data() + fromOffset, count);
                   });
  });
}
cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem to,
                           const void *pattern, size_t width, size_t offset,
                           size_t count, cl_uint, const cl_event *,
                           cl_event *) {
  return serve(__func__, [&] {
    if (!holds(to, offset, count) || offset % width != 0 || count % width != 0)
      return CL_INVALID_VALUE;
    std::string value(static_cast<const char *>(pattern), width);
    return enqueue(queue, CL_FALSE, [=, bytes = to->bytes] {
      for (size_t done = 0; done < count; done += width)
        value.copy(bytes->data() + offset + done, width);
    });
  });
}
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool,
                         cl_map_flags, size_t offset, size_t count, cl_uint,
                         const cl_event *, cl_event *, cl_int *status) {
  return create<void *>(__func__, status, [&](void *&memory) {
    if (!holds(buffer, offset, count))
      return CL_INVALID_VALUE;
    queue->backlog->runAll();
    char *first = buffer->bytes->data() + offset;
    Mapped mapped{offset, {first, first + count}};
    memory = created(mapped.bytes.data());
    mappings[memory] = std::move(mapped);
    return CL_SUCCESS;
  });
}
cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer,
                               void *memory, cl_uint, const cl_event *,
                               cl_event *) {
  // If this fails, the mapping is gone and its contents with it.
  std::scoped_lock lock(driverMutex());
  noteDestroyed(memory);
  Mapped mapped = std::move(mappings.extract(memory).mapped());
  if (cl_int refusal = admit(__func__))
    return refusal;
  return enqueue(queue, CL_FALSE, [mapped, bytes = buffer->bytes] {
    std::memcpy(bytes->data() + mapped.offset, mapped.bytes.data(),
                mapped.bytes.size());
  });
}

} // extern "C"
