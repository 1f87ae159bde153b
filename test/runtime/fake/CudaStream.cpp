// The fake CUDA driver: streams, events and graphs.

#include "test/runtime/fake/Cuda.h"

#include <bit>
#include <thread>

using namespace hetero::test::fake;

struct CUgraph_st {
  std::vector<Work> work;
  CUgraphNode last = nullptr;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  CUcontext context;
  std::shared_ptr<Backlog> backlog = std::make_shared<Backlog>();
  std::unique_ptr<CUgraph_st> capture;
};
struct CUevent_st {
  CUcontext context;
  bool isTimed;
  Mark mark;
};

namespace {

/// A context's legacy stream has no thread.
using Key = std::pair<CUcontext, std::thread::id>;
auto &defaults = *new std::map<Key, CUstream_st>;

/// Null and CU_STREAM_LEGACY stand for a context's default stream, and
/// CU_STREAM_PER_THREAD for another on each thread.
CUstream_st &resolve(CUstream stream) {
  if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
    requireLive(stream);
    return *stream;
  }
  Key key(currentContext(), stream == CU_STREAM_PER_THREAD
                                ? std::this_thread::get_id()
                                : std::thread::id());
  return defaults.try_emplace(key, CUstream_st{key.first}).first->second;
}

/// Also makes a legacy stream wait for the per-thread streams of its context,
/// and one of those for the legacy stream.
CUstream_st &resolveForWork(CUstream handle) {
  CUstream_st &stream = resolve(handle);
  bool isLegacy = !handle || handle == CU_STREAM_LEGACY;
  if (stream.capture || (!isLegacy && handle != CU_STREAM_PER_THREAD))
    return stream;
  for (auto &[key, other] : defaults) {
    bool otherIsLegacy = key.second == std::thread::id();
    if (key.first != stream.context || otherIsLegacy == isLegacy)
      continue;
    if (other.capture)
      misuse("work in the legacy stream, which ends another's capture");
    if (Mark mark{other.backlog, other.backlog->end()}; !mark.isReached())
      stream.backlog->add(mark);
  }
  return stream;
}

} // namespace

CUresult hetero::test::fake::append(CUstream handle, Work work) {
  CUstream_st &stream = resolveForWork(handle);
  if (stream.context != currentContext())
    return CUDA_ERROR_INVALID_HANDLE;
  if (stream.capture)
    stream.capture->work.push_back(std::move(work));
  else
    stream.backlog->add(std::move(work));
  return CUDA_SUCCESS;
}

void hetero::test::fake::drain(CUstream stream) {
  resolveForWork(stream).backlog->runAll();
}

// The runtime calls the first version, which every driver has.
#undef cuEventElapsedTime

extern "C" {

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  return create(__func__, stream, [] { return CUstream_st{currentContext()}; });
}
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return serve(__func__, Call::Plain,
               [&] { *context = resolve(stream).context; });
}
CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx *green) {
  return serve(__func__, Call::Plain, [&] {
    CUcontext context = resolve(stream).context;
    *green = context->primary ? reinterpret_cast<CUgreenCtx>(context) : nullptr;
  });
}
CUresult cuStreamSynchronize(CUstream stream) {
  // Unless the device is lost, the stream is idle whatever the result.
  if (state().fault != Fault::LostDevice)
    serve("", Call::Cleanup, [&] { drain(stream); });
  return serve(__func__, Call::Unsafe, [&] {
    drain(stream);
    return resolve(stream).capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                                   : CUDA_SUCCESS;
  });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return serve(__func__, Call::Plain, [&] {
    return resolve(stream).capture ? CUDA_ERROR_STREAM_CAPTURE_ISOLATION
                                   : append(stream, event->mark);
  });
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return serve(__func__, Call::Plain, [&] {
    *status = resolve(stream).capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                      : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}
/// A graph's nodes are numbered from 1, in the order of their capture.
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status,
                                cuuint64_t *, CUgraph *,
                                const CUgraphNode **nodes,
                                const CUgraphEdgeData **, size_t *count) {
  return serve(__func__, Call::Plain, [&] {
    CUgraph_st *graph = resolve(stream).capture.get();
    *status =
        graph ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (!graph)
      return;
    graph->last = std::bit_cast<CUgraphNode>(graph->work.size());
    *nodes = &graph->last;
    *count = graph->work.empty() ? 0 : 1;
  });
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return serve(__func__, Call::Plain, [&] {
    resolve(stream).capture = std::make_unique<CUgraph_st>();
    ++openCaptures;
  });
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  // The capture ends even if it yields no graph.
  std::unique_ptr<CUgraph_st> captured;
  serve("", Call::Cleanup, [&] {
    captured = std::move(resolve(stream).capture);
    --openCaptures;
  });
  *graph = nullptr;
  return serve(__func__, Call::Plain,
               [&] { *graph = created(captured.release()); });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return create(__func__, event, [&] {
    return CUevent_st{currentContext(), (flags & CU_EVENT_DISABLE_TIMING) == 0};
  });
}
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream handle) {
  return serve(__func__, Call::Plain, [&] {
    CUstream_st &stream = resolveForWork(handle);
    if (stream.capture)
      misuse("an event that draws other streams into the caller's capture");
    if (event->context != stream.context)
      return CUDA_ERROR_INVALID_HANDLE;
    ++state().eventsRecorded;
    event->mark = {stream.backlog, stream.backlog->end()};
    return CUDA_SUCCESS;
  });
}
CUresult cuEventSynchronize(CUevent event) {
  return serve(__func__, Call::Unsafe, [&] { event->mark(); });
}
CUresult cuEventQuery(CUevent event) {
  return serve(__func__, Call::Unsafe, [&] {
    return event->mark.poll() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return serve(__func__, Call::Plain, [&] {
    if (!start->isTimed || !end->isTimed || !end->mark.isReached())
      return CUDA_ERROR_NOT_READY;
    *milliseconds =
        static_cast<float>(end->mark.position - start->mark.position);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long) {
  return create(__func__, executable, [&] { return CUgraphExec_st{*graph}; });
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return serve(__func__, Call::Plain, [&] {
    for (const Work &work : executable->work)
      append(stream, work);
  });
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return destroy(executable);
}

} // extern "C"
