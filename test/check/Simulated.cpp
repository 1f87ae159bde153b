#include "test/check/Simulated.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace hetero::explore {

using reference::Array;

/// Rounds towards zero, at the last of `bits` places after `scale`'s first.
static double cut(double value, double scale, int bits) {
  if (scale == 0)
    return 0;
  double place = std::ldexp(1.0, std::ilogb(scale) - bits);
  return std::trunc(value / place) * place;
}

static double addOnTensorCore(double sum, std::span<const double> products,
                              int bits) {
  double largest = std::fabs(sum);
  for (double product : products)
    largest = std::max(largest, std::fabs(product));
  double total = cut(sum, largest, bits);
  for (double product : products)
    total += cut(product, largest, bits);
  return cut(total, total, bits);
}

static float add(const SimulatedDevice &device,
                 std::span<const double> products) {
  float total = 0;
  if (device.step == 0) {
    for (double product : products)
      total = static_cast<float>(total + product);
    return total;
  }
  double sum = 0;
  for (std::size_t k = 0; k < products.size(); k += device.step) {
    sum = addOnTensorCore(sum, products.subspan(k, device.step),
                          device.accumulatorBits);
    if (device.flush != 0 && (k + device.step) % device.flush == 0) {
      total += static_cast<float>(sum);
      sum = 0;
    }
  }
  return total + static_cast<float>(sum);
}

Array SimulatedDevice::multiply(const Array &a, const Array &b,
                                ElementType result) const {
  auto decode = [&](const Array &array) {
    std::vector<double> values(array.count());
    array.load(0, values);
    if (operandBits < 23)
      for (double &value : values)
        value = cut(value, value, operandBits);
    return values;
  };
  std::vector<double> x = decode(a);
  std::vector<double> y = decode(b);
  std::int64_t n = b.sizes()[0];
  std::int64_t depth = b.sizes()[1];
  Array c(result, {a.sizes()[0], n});
  std::vector<double> products(depth);
  for (std::int64_t at = 0; at < c.count(); ++at) {
    for (std::int64_t k = 0; k < depth; ++k)
      products[k] =
          k == dropped ? 0 : x[(at / n * depth) + k] * y[(at % n * depth) + k];
    c.store(at, std::array<double, 1>{add(*this, products)});
  }
  return c;
}

} // namespace hetero::explore
