// A batch of products with bias and ReLU, in a template used for float and int
// on vector data. argv[1] is the number of rows; the other sizes follow it.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <vector>

static uint32_t seed = 1296u;
static uint32_t next_bits() { return seed = seed * 1664525u + 1013904223u; }
// An integer from -limit to limit.
static int draw(int limit) {
  return (int)((next_bits() >> 16) % (2 * limit + 1)) - limit;
}

// Depends on the order of the values, so a transposed result gives another
// checksum.
static uint64_t checksum = 1;
static void absorb(int64_t value) {
  checksum = (checksum ^ (uint64_t)value) * 0x9e3779b97f4a7c15u + 1;
  checksum ^= checksum >> 29;
}

template <typename T>
void layer(int batch, int rows, int inputs, int outputs,
           const std::vector<T> &activations, const std::vector<T> &weights,
           const std::vector<T> &biases, std::vector<T> &result) {
  const T *x = activations.data(), *w = weights.data(), *bias = biases.data();
  T *y = result.data();
#pragma acc parallel loop collapse(3) copyout(y[0 : batch * rows * outputs])   \
    copyin(x[0 : batch * rows * inputs], w[0 : batch * inputs * outputs],      \
           bias[0 : outputs])
  for (int s = 0; s < batch; ++s)
    for (int r = 0; r < rows; ++r)
      for (int o = 0; o < outputs; ++o) {
        T sum = T(0);
        for (int i = 0; i < inputs; ++i)
          sum += x[(s * rows + r) * inputs + i] *
                 w[(s * inputs + i) * outputs + o];
        sum += bias[o];
        y[(s * rows + r) * outputs + o] = sum > T(0) ? sum : T(0);
      }
}

template <typename T>
std::vector<T> random_vector(int count) {
  std::vector<T> values(count);
  for (T &value : values)
    value = static_cast<T>(draw(7));
  return values;
}

template <typename T>
void run(int batch, int rows, int inputs, int outputs) {
  const auto x = random_vector<T>(batch * rows * inputs);
  const auto w = random_vector<T>(batch * inputs * outputs);
  const auto bias = random_vector<T>(outputs);
  auto y = random_vector<T>(batch * rows * outputs);
  layer(batch, rows, inputs, outputs, x, w, bias, y);
  for (T value : y)
    absorb(static_cast<int64_t>(value));
}

int main(int argc, char **argv) {
  const int rows = argc > 1 ? atoi(argv[1]) : 72;
  run<float>(6, rows, rows + 28, rows + 11);
  run<int>(3, rows, rows + 5, rows + 40);
  printf("checksum %016" PRIx64 "\n", checksum);
}
