// Three kernels with no explicit copy or wait. The two products run side by
// side on their queues; the third kernel reads both, so it waits for both.

#include <hetero/Hetero.h>

#include <iostream>

using namespace hetero;

int main() try {
  const int n = 256;
  std::vector<int> ones(n * n, 1), twos(n * n, 2);
  Tensor a(ones, {n, n}), b(twos, {n, n});
  Tensor left(ElementType::I32, {n, n}), right(ElementType::I32, {n, n});
  Tensor result(ElementType::I32, {n, n});

  Device device = Device::best();
  Kernel gemm = jit(device, Gemm::like(a, b, result));
  Queue first(device), second(device);
  first.launch(gemm, {a, a}, {left});
  second.launch(gemm, {a, b}, {right});
  first.launch(gemm, {left, right}, {result});

  bool isRight = result.read<int>() == std::vector<int>(n * n, 2 * n * n * n);
  std::cout << "(A A)(A B) on " << device.name() << " is "
            << (isRight ? "right" : "wrong") << '\n';
  return isRight ? 0 : 1;
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
