// Runs an embedded kernel on the device that HETERO_DEVICE names, with no
// compiler in the process, and checks the result.

#include "linear.h"

#include <hetero/Error.h>

#include <iostream>

int main() try {
  constexpr int m = 33;
  constexpr int n = 20;
  constexpr int k = 12;
  std::vector<float> x(std::size_t{m} * k, 2);
  std::vector<float> w(std::size_t{k} * n, 3);
  std::vector<float> bias(n, 1);
  std::vector<float> y(std::size_t{m} * n);

  hetero::Device device = hetero::Device::best();
  using hetero::Tensor;
  hetero::Queue(device)
      .launch(linear(device),
              {Tensor(x, {m, k}), Tensor(w, {k, n}), Tensor(bias, {n})},
              {Tensor(y, {m, n})})
      .wait();

  bool isRight = y == std::vector<float>(y.size(), 2 * 3 * k + 1);
  std::cout << (isRight ? "right" : "wrong") << " on " << device.name() << '\n';
  return isRight ? 0 : 1;
} catch (const hetero::Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
