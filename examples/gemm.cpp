#include <hetero/Hetero.h>
#include <iostream>

int main() {
  const int m = 200, n = 300, k = 400;
  std::vector<float> hostA(m * k, 1), hostB(k * n, 2), hostC(m * n);
  hetero::Device device = hetero::Device::best();
  hetero::Queue queue(device);
  hetero::Tensor a(hostA, {m, k}), b(hostB, {k, n}), c(hostC, {m, n});
  hetero::Kernel gemm = hetero::jit(device, hetero::Gemm::like(a, b, c));
  queue.launch(gemm, {a, b}, {c}).wait(); // hostC is now current
  std::cout << hostC.back() << " on " << device.name() << '\n';
}
