// One loop nest of the program, which decides at each call whether a kernel
// replaces it.
//
// A kernel must first be loaded or compiled, and a GPU must first be started.
// Nobody knows how many calls are still to come, so a site adds up the time
// that it would have saved, and pays for each step once that sum covers it.

#ifndef HETERO_BINDINGS_LOOPS_NESTSITE_H
#define HETERO_BINDINGS_LOOPS_NESTSITE_H

#include "bindings/loops/BoundArray.h"

#include <atomic>

namespace hetero::loops {

/// Any thread may use it. It takes no lock, so it also survives a fork.
class NestSite {
public:
  explicit NestSite(Plan plan) : plan(std::move(plan)) {}
  NestSite(const NestSite &) = delete;
  NestSite &operator=(const NestSite &) = delete;
  ~NestSite() { delete lastCall; }

  /// Gives null if a kernel has done the nest's work, and otherwise the reason
  /// why the loop must. It may also throw that reason.
  const char *run(const void *roots);

  const Plan plan;

private:
  /// The kernel for one kind of device.
  struct Place {
    std::atomic<const Kernel *> kernel = nullptr;
    std::atomic<double> forgoneSeconds = 0;
    std::atomic<bool> isClosed = false;
  };
  struct Estimate {
    double iterations = 0, rows = 0, bytes = 0;
  };
  /// The arrays of a call, checked. If finding them read no memory, they are a
  /// function of the roots, and the next call may take them over.
  struct BoundCall {
    std::string roots;
    std::vector<BoundArray> arrays;
  };

  [[nodiscard]] Estimate estimate(const TermEvaluator &evaluator) const;
  bool gpuRepays(const Estimate &work);
  const Kernel &kernelAt(Place &place);
  bool launch(Place &place, TermEvaluator &evaluator, const Estimate &work,
              bool mayCompile);

  Place host, best;
  std::atomic<BoundCall *> lastCall = nullptr;
};

/// Makes `pointer` hold an object that lives for ever. Threads that race may
/// each call `make`, and all get the first one's result.
template <typename T, typename Make>
T &makeOnce(std::atomic<T *> &pointer, Make make) {
  T *current = pointer;
  if (current)
    return *current;
  std::unique_ptr<T> made = make();
  return pointer.compare_exchange_strong(current, made.get()) ? *made.release()
                                                              : *current;
}

} // namespace hetero::loops

#endif // HETERO_BINDINGS_LOOPS_NESTSITE_H
