// Chooses among plain loops or the next BLAS, the host's kernels and a GPU.
//
// A kernel is faster than loops, but must first be compiled, and a GPU must
// first be started. Nobody knows how many calls are still to come, so this
// rents until it could have bought: it adds up the time that a faster place
// would have saved, and moves there when that sum would have paid for the move.
// By the estimates, that takes at most twice the time of the best choice. A
// kernel that is in the cache costs far less, so the cache is asked early.
//
// Which kernel a product needs depends on its exact sizes, and only the engine
// knows. So it is asked before each product, unless it has just said no.

#ifndef HETERO_BINDINGS_BLAS_ROUTER_H
#define HETERO_BINDINGS_BLAS_ROUTER_H

#include "bindings/blas/Costs.h"
#include "bindings/blas/Engine.h"

#include <array>
#include <functional>
#include <set>

namespace hetero::blas {

/// The element type and the three layouts. Products that differ in this never
/// share a kernel.
using VariantKey = std::array<int, 4>;

/// Loads an engine's kernel for the product in hand, if the cache has it.
using LoadCached = std::function<bool(Engine &)>;

class Router {
public:
  /// With a `forcedDevice`, all products go there, whatever they cost.
  Router(std::string forcedDevice, bool mayUseDrivers)
      : forcedDevice(std::move(forcedDevice)), mayUseDrivers(mayUseDrivers) {}

  /// These give null where the product is better off in the next place, and
  /// throw, once, if their device cannot be opened.
  Engine *chooseDevice(const Work &work, const VariantKey &arguments,
                       const LoadCached &load);
  Engine *chooseHost(const Work &work, const VariantKey &arguments,
                     const LoadCached &load);

  /// The engine is not chosen again.
  void retire(const Engine &engine);

private:
  struct Account {
    double savings = 0; ///< Forgone since the last compilation.
    bool mayAskCache = false;
    /// The sizes that have found no kernel since then.
    std::set<std::array<double, 3>> misses;
  };
  struct Place {
    std::optional<Engine> engine;
    bool isClosed = false;
    std::map<VariantKey, Account> accounts;

    bool repays(const Work &work, const VariantKey &arguments, double saving,
                const LoadCached &load);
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

#endif // HETERO_BINDINGS_BLAS_ROUTER_H
