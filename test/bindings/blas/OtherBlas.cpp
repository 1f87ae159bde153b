// A plugin with a BLAS of its own, which only marks the result as its own.

#include <chrono>
#include <thread>
#include <vector>

static std::chrono::milliseconds delay;

extern "C" {

[[gnu::weak]] void sgemm_(const char *, const char *, const int *, const int *,
                          const int *, const float *, const float *,
                          const int *, const float *, const int *,
                          const float *, float *c, const int *) {
  std::this_thread::sleep_for(delay);
  *c = -1;
}

/// Gives the first element of the square of a matrix of ones, or -1 if the
/// plugin's own BLAS was given the product.
int square(int size, int delayMilliseconds) {
  delay = std::chrono::milliseconds(delayMilliseconds);
  std::vector<float> a(std::size_t{1} * size * size, 1), c(a.size());
  float one = 1, zero = 0;
  sgemm_("N", "N", &size, &size, &size, &one, a.data(), &size, a.data(), &size,
         &zero, c.data(), &size);
  return static_cast<int>(c[0]);
}

} // extern "C"
