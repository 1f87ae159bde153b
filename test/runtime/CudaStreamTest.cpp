// Work goes to the CUDA stream that the caller means, against the fake driver.

#include "test/runtime/HandWritten.h"
#include "test/runtime/fake/Control.h"

#include <cuda.h>

#include <bit>
#include <thread>

namespace hetero::test {
namespace {

using namespace runtime;

constexpr int kGreenMultiprocessors = 32;

/// Keeps a new context current: a green one, or with 0 an ordinary one.
struct InContext {
  explicit InContext(int multiprocessors, int device = 0) {
    cuCtxPushCurrent(
        static_cast<CUcontext>(fake::makeCudaContext(device, multiprocessors)));
  }
  InContext(const InContext &) = delete;
  InContext &operator=(const InContext &) = delete;
  ~InContext() {
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
  }
};

class CudaStreams : public testing::Test {
protected:
  /// Adds the caller's own work to a stream, which sets all of A, and then a
  /// product that must see it.
  void fillAndSquare(const Queue &queue, CUstream stream, float value) {
    cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(a.data()),
                     std::bit_cast<unsigned>(value), a.size(), stream);
    queue.launch(kernel, {view(a), view(a)}, {view(c)});
  }

  /// The fake's device memory is the host's.
  Tensor view(Floats &values) {
    return {Buffer::wrap(device, values.data(), values.size() * sizeof(float)),
            ElementType::F32,
            {4, 4}};
  }

  /// The grid of a persistent kernel with more tiles than any device holds.
  unsigned persistentBlocks(const Queue &queue, int cluster) {
    Launch launch{.kernel = "nothing",
                  .grid = {.axes = {{{.constant = 1000}}}, .resident = 2},
                  .cluster = cluster};
    queue
        .launch(
            kernelOf(device, productSignature(), variantOf(device, {launch})),
            {view(a), view(a)}, {view(c)})
        .wait();
    return fake::state().lastLaunch.blocks;
  }

  Device device = testDevices()[1];
  Floats a = Floats(16), c = Floats(16);
  Kernel kernel = productOn(device);
};

TEST_F(CudaStreams, TheDefaultStreamIsThatOfTheCurrentGreenContext) {
  Queue queue = Queue::wrap(device, nullptr);
  EXPECT_EQ(&queue.current(), &queue);
  for (float value : {1.0F, 2.0F}) {
    InContext green(kGreenMultiprocessors);
    EXPECT_NE(&queue.current(), &queue);
    fillAndSquare(queue, nullptr, value);
    cuStreamSynchronize(nullptr);
    EXPECT_EQ(c, Floats(16, 4 * value * value));
  }
  EXPECT_EQ(&queue.current(), &queue);
}

TEST_F(CudaStreams, FinishingWaitsInEveryContextThatWasUsed) {
  Queue queue = Queue::wrap(device, CU_STREAM_LEGACY);
  {
    InContext green(kGreenMultiprocessors);
    fillAndSquare(queue, CU_STREAM_LEGACY, 3);
  }
  queue.finish();
  EXPECT_EQ(c, Floats(16, 36));
}

TEST_F(CudaStreams, AGreenContextsOwnStreamIsTakenFromOutsideIt) {
  CUstream stream = nullptr;
  {
    InContext green(kGreenMultiprocessors);
    cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  }
  {
    Queue queue = Queue::wrap(device, stream);
    Floats values = numbers(16), result(16);
    queue
        .launch(kernel, {Tensor(values, {4, 4}), Tensor(values, {4, 4})},
                {Tensor(result, {4, 4})})
        .wait();
    EXPECT_EQ(result, multiply(values, values, 4));
    EXPECT_EQ(persistentBlocks(queue, 1), 2 * kGreenMultiprocessors);
    EXPECT_THAT([&] { Queue::wrap(testDevices()[2], stream); },
                isRefusedWith("primary context of cuda:1"));
  }
  InContext any(kGreenMultiprocessors);
  cuStreamDestroy(stream);
}

TEST_F(CudaStreams, PersistentGridsFitTheContextsMultiprocessors) {
  Queue queue = Queue::wrap(device, nullptr);
  {
    InContext green(kGreenMultiprocessors);
    EXPECT_EQ(persistentBlocks(queue, 1), 2 * kGreenMultiprocessors);
    EXPECT_EQ(persistentBlocks(queue, 2), 2 * kGreenMultiprocessors);
  }
  EXPECT_EQ(persistentBlocks(queue, 1), 2 * fake::kMultiprocessors);
}

TEST_F(CudaStreams, EachCallThatFindsAGreenContextMayFail) {
  InContext green(kGreenMultiprocessors);
  fake::State &driver = fake::state();
  std::vector<std::string> failed;
  for (int call = 1; driver.callsUntilFailure == 0; ++call) {
    driver.fault = fake::Fault::Unknown;
    driver.callsUntilFailure = call;
    try {
      Queue::wrap(device, nullptr);
    } catch (const Error &error) {
      EXPECT_THAT(error.what(), testing::StartsWith(driver.failedCall));
      failed.push_back(driver.failedCall);
    }
  }
  driver.recover();
  EXPECT_THAT(failed, testing::IsSupersetOf(
                          {"cuCtxGetDevice", "cuStreamGetGreenCtx",
                           "cuCtxFromGreenCtx", "cuGreenCtxGetDevResource"}));
}

TEST_F(CudaStreams, TheDefaultStreamOfAnUnrelatedContextIsRefused) {
  Queue queue = Queue::wrap(device, nullptr);
  {
    InContext own(0);
    EXPECT_THAT([&] { persistentBlocks(queue, 1); },
                isRefusedWith("belongs to the current context"));
  }
  InContext ofAnotherDevice(kGreenMultiprocessors, 1);
  EXPECT_EQ(persistentBlocks(queue, 1), 2 * fake::kMultiprocessors);
}

TEST_F(CudaStreams, AnyThreadCanCaptureItsPerThreadStream) {
  Queue queue = Queue::wrap(device, CU_STREAM_PER_THREAD);
  auto captureAndRun = [&](float value) {
    cuCtxPushCurrent(static_cast<CUcontext>(nativeContext(device)));
    c.assign(16, 0);
    cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL);
    fillAndSquare(queue, CU_STREAM_PER_THREAD, value);
    CUgraph graph = nullptr;
    cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph);
    cuStreamSynchronize(CU_STREAM_PER_THREAD);
    EXPECT_EQ(c, Floats(16));

    CUgraphExec executable = nullptr;
    cuGraphInstantiateWithFlags(&executable, graph, 0);
    cuGraphLaunch(executable, CU_STREAM_PER_THREAD);
    cuStreamSynchronize(CU_STREAM_PER_THREAD);
    EXPECT_EQ(c, Floats(16, 4 * value * value));
    cuGraphExecDestroy(executable);
    cuGraphDestroy(graph);
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
  };
  captureAndRun(1);
  std::thread(captureAndRun, 2).join();
}

TEST_F(CudaStreams, AnotherThreadCanWaitForThePerThreadStream) {
  Queue queue = Queue::wrap(device, CU_STREAM_PER_THREAD);
  a.assign(16, 2);
  Event event = queue.launch(kernel, {view(a), view(a)}, {view(c)});
  std::thread([&] { event.wait(); }).join();
  EXPECT_EQ(c, Floats(16, 16));
}

} // namespace
} // namespace hetero::test
