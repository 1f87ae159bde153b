// One GEMM whose rows are shared among all devices, in proportion to the speed
// that each shows on a sample. The slices of C share no element, so the
// launches run at the same time.

#include <hetero/Hetero.h>

#include <cmath>
#include <iostream>

using namespace hetero;

namespace {

constexpr int kM = 2048, kN = 512, kK = 512, kSampleRows = 256;

struct Worker {
  Queue queue;
  Kernel gemm;
  double rowsPerSecond;
};

Worker measure(const Device &device, const Tensor &a, const Tensor &b) {
  Tensor rows = a.slice(0, 0, kSampleRows);
  Tensor scratch(ElementType::F32, {kSampleRows, kN});
  Queue queue(device);
  Kernel gemm = jit(device, Gemm::like(a, b, scratch));
  queue.launch(gemm, {rows, b}, {scratch}); // Compiles, and warms the device.
  Event timed = queue.launch(gemm, {rows, b}, {scratch}, {.timed = true});
  return {queue, gemm, kSampleRows / timed.seconds()};
}

} // namespace

int main() try {
  std::vector<float> hostA, hostB(kK * kN, 1), hostC(kM * kN), expected;
  for (int row = 1; row <= kM; ++row) {
    hostA.insert(hostA.end(), kK, static_cast<float>(row));
    expected.insert(expected.end(), kN, static_cast<float>(row * kK));
  }
  Tensor a(hostA, {kM, kK}), b(hostB, {kK, kN}), c(hostC, {kM, kN});

  std::vector<Worker> workers;
  double total = 0;
  // A GPU that both CUDA and Vulkan show counts once.
  for (const Device &device : Device::distinct())
    total += workers.emplace_back(measure(device, a, b)).rowsPerSecond;

  double sum = 0;
  std::int64_t begin = 0;
  for (const Worker &worker : workers) {
    sum += worker.rowsPerSecond;
    std::int64_t end = std::llround(kM * sum / total);
    worker.queue.launch(worker.gemm, {a.slice(0, begin, end), b},
                        {c.slice(0, begin, end)});
    std::cout << worker.queue.device().name() << " takes " << end - begin
              << " rows\n";
    begin = end;
  }
  for (const Worker &worker : workers)
    worker.queue.finish();

  std::cout << "the product is " << (hostC == expected ? "right\n" : "wrong\n");
  return hostC == expected ? 0 : 1;
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
