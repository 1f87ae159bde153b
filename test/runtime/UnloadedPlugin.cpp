// A plugin that is unloaded with work in flight; see test_unload.py.

#include "hetero/Hetero.h"

/// Starts C = A A for n x n matrices on the host, and returns without waiting.
extern "C" void startSquaring(const float *a, float *c, int n) {
  using namespace hetero;
  struct Job {
    Queue queue;
    Kernel kernel;
    Tensor a, c;
  };
  Device host = Device::named("host");
  // It is never destroyed, so its thread and its code outlive the plugin.
  auto *job = new Job{Queue(host), jit(host, Gemm{}), Tensor(a, {n, n}),
                      Tensor(c, {n, n})};
  job->queue.launch(job->kernel, {job->a, job->a}, {job->c});
}
