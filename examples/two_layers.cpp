// A two-layer network. Its weights are copied to the device once, and its
// hidden activations never leave it: each batch moves only its input and
// result.

#include <hetero/Hetero.h>

#include <algorithm>
#include <iostream>

using namespace hetero;

namespace {

constexpr int kInputs = 96, kHidden = 256, kOutputs = 10;

/// Small integers, so that the check can be exact.
std::vector<float> numbers(int count) {
  std::vector<float> values(count);
  for (int index = 0; index < count; ++index)
    values[index] = static_cast<float>(index * 7 % 11 % 3 - 1);
  return values;
}

/// relu(x W + bias)
class Layer {
public:
  Layer(int inputs, int outputs)
      : weights(ElementType::F32, {inputs, outputs}),
        bias(ElementType::F32, {outputs}) {
    weights.write(numbers(inputs * outputs));
    bias.write(numbers(outputs));
  }

  static Kernel compile(const Device &device) {
    return jit(device,
               Gemm{.epilogue =
                        relu(Expr::acc() + Expr::perColumn(ElementType::F32))});
  }

  /// The same with plain loops.
  [[nodiscard]] std::vector<float> onHost(const std::vector<float> &x) const {
    std::vector<float> w = weights.read<float>(), b = bias.read<float>(), y;
    std::size_t inputs = w.size() / b.size();
    for (std::size_t row = 0; row < x.size(); row += inputs)
      for (std::size_t column = 0; column < b.size(); ++column) {
        float sum = b[column];
        for (std::size_t k = 0; k < inputs; ++k)
          sum += x[row + k] * w[k * b.size() + column];
        y.push_back(std::max(sum, 0.0F));
      }
    return y;
  }

  Tensor weights, bias;
};

} // namespace

int main() try {
  Device device = Device::best();
  Queue queue(device);
  Kernel dense = Layer::compile(device);
  Layer first(kInputs, kHidden), second(kHidden, kOutputs);

  bool isRight = true;
  for (int batch : {64, 50, 33}) {
    std::vector<float> input = numbers(batch * kInputs),
                       output(batch * kOutputs);
    Tensor x(input, {batch, kInputs}), y(output, {batch, kOutputs});
    Tensor hidden(ElementType::F32, {batch, kHidden});
    queue.launch(dense, {x, first.weights, first.bias}, {hidden});
    queue.launch(dense, {hidden, second.weights, second.bias}, {y}).wait();
    isRight &= output == second.onHost(first.onHost(input));
  }
  std::cout << "three batches on " << device.name() << " are "
            << (isRight ? "right" : "wrong") << '\n';
  return isRight ? 0 : 1;
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
