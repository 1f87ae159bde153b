// Estimates of how long a product takes in each place. They are round figures
// for common hardware: near a break-even point, either choice is about as good.

#ifndef HETERO_BINDINGS_BLAS_COSTS_H
#define HETERO_BINDINGS_BLAS_COSTS_H

#include <cmath>
#include <cstdint>
#include <optional>

namespace hetero::blas {

/// Paid once for each kernel, and once for a GPU's driver.
inline constexpr double kCompileSeconds = 0.15;
inline constexpr double kDriverStartSeconds = 0.5;
/// Paid at the first look in the cache for a class of arguments.
inline constexpr double kLoadSeconds = 0.01;

struct Work {
  double m, n, k;
  double partBytes; ///< Of a real number.
  double parts = 1; ///< 2 for complex numbers.
  /// `NextBlas::slowness`, if the process has another BLAS.
  std::optional<double> nextSlowness;

  /// Vectors hold half as many doubles, so each counts as two floats.
  [[nodiscard]] double operations() const {
    return 2 * m * n * k * parts * parts * partBytes / sizeof(float);
  }
  [[nodiscard]] double bytes() const {
    return (m * k + k * n + m * n) * parts * partBytes;
  }
};

inline double secondsInLoops(const Work &work) {
  return work.operations() / 20e9 + work.bytes() / 10e9;
}

/// A BLAS that is at most this much slower than the loops has been tuned for
/// some processor, and is taken to use all threads.
inline constexpr double kTunedSlowness = 2;

/// Whether the next BLAS is a better place than the loops. These work on whole
/// tiles of 32 bytes by 4 columns, so the reference BLAS beats them on slivers.
inline bool prefersNext(const Work &work) {
  if (!work.nextSlowness)
    return false;
  if (*work.nextSlowness <= kTunedSlowness)
    return true;
  auto waste = [](double size, double tile) {
    return std::ceil(size / tile) * tile / size;
  };
  return *work.nextSlowness <=
         kTunedSlowness * waste(work.m, 32 / work.partBytes) * waste(work.n, 4);
}

inline constexpr double kHostLaunchSeconds = 20e-6;

inline double secondsOnHost(const Work &work, std::int64_t threads) {
  return kHostLaunchSeconds + work.operations() / (50e9 * threads) +
         work.bytes() / 20e9;
}

/// In the loops or the next BLAS. A tuned one gets the benefit of the doubt,
/// and counts as twice as fast as it was on a small product: a kernel must
/// promise a clear gain before the program pays for it.
inline double secondsWithoutKernels(const Work &work, std::int64_t threads) {
  if (!work.nextSlowness || *work.nextSlowness > kTunedSlowness)
    return secondsInLoops(work);
  return *work.nextSlowness / 2 * work.operations() / (20e9 * threads) +
         work.bytes() / 20e9;
}

/// The copies, of pageable memory over PCIe, usually outweigh the arithmetic.
inline double secondsOnGpu(const Work &work, std::int64_t multiprocessors) {
  // Most GPUs have 1 or 2 double lanes to 64 float lanes, and none says so.
  double speed = work.partBytes == sizeof(double) ? 12e9 : 200e9;
  return 1e-3 + work.operations() / (speed * multiprocessors) +
         work.bytes() / 6e9;
}

/// What to expect of a GPU before its driver has been asked.
inline constexpr std::int64_t kUsualMultiprocessors = 80;

} // namespace hetero::blas

#endif // HETERO_BINDINGS_BLAS_COSTS_H
