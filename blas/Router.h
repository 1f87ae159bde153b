// Chooses among plain loops, the host's kernels and a GPU.
//
// A kernel is faster than loops, but must first be compiled, and a GPU must
// first be started. Nobody knows how many calls are still to come, so this
// rents until it could have bought: it adds up the time that a faster place
// would have saved, and moves there when that sum would have paid for the move.
// By the estimates, that takes at most twice the time of the best choice.

#ifndef HETERO_BLAS_ROUTER_H
#define HETERO_BLAS_ROUTER_H

#include "blas/Costs.h"
#include "blas/Engine.h"

#include <array>

namespace hetero::blas {

/// Products that differ in this need different variants of a kernel.
using ArgumentClass = std::array<int, 7>;

class Router {
public:
  /// With a `forcedDevice`, all products go there, whatever they cost.
  Router(std::string forcedDevice, bool mayUseDrivers)
      : forcedDevice(std::move(forcedDevice)), mayUseDrivers(mayUseDrivers) {}

  /// These give null where the product is better off in the next place, and
  /// throw, once, if their device cannot be opened.
  Engine *chooseDevice(const Work &work, const ArgumentClass &arguments);
  Engine *chooseHost(const Work &work, const ArgumentClass &arguments);

  /// The engine is not chosen again.
  void retire(const Engine &engine);

private:
  struct Place {
    std::optional<Engine> engine;
    bool isClosed = false;
    std::map<ArgumentClass, double> savings;

    bool repays(const ArgumentClass &arguments, double saving);
  };

  void openDevice();
  Engine &openHost();
  [[nodiscard]] double savingOnGpu(const Work &work);

  const std::string forcedDevice;
  const bool mayUseDrivers;
  std::mutex mutex;
  Place host, device;
  double savingsBeforeStart = 0;
};

} // namespace hetero::blas

#endif // HETERO_BLAS_ROUTER_H
