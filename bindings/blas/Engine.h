// Products of host matrices by compiled kernels, on one device.

#ifndef HETERO_BINDINGS_BLAS_ENGINE_H
#define HETERO_BINDINGS_BLAS_ENGINE_H

#include "bindings/blas/Product.h"
#include "hetero/Queue.h"

#include <map>
#include <mutex>

namespace hetero::blas {

class Engine {
public:
  explicit Engine(Device device) : device(std::move(device)) {}

  /// If this throws, the product can still be computed in another way: C has
  /// not changed, unless beta is 0.
  template <typename T>
  void multiply(const BlasProduct<T> &product);

  /// Makes `multiply` ready without compiling, or gives false.
  template <typename T>
  bool loadCached(const BlasProduct<T> &product);

  const Device device;

private:
  template <typename T>
  std::vector<Input> inputsOf(const BlasProduct<T> &product,
                              const Tensor &c) const;
  template <typename T>
  void launch(const BlasProduct<T> &product);

  [[nodiscard]] bool isHost() const {
    return device.info().api == DeviceInfo::Api::Host;
  }
  template <typename T>
  Kernel kernelFor(const BlasProduct<T> &product);
  Queue takeQueue();

  std::mutex mutex;
  /// By the type, and whether A and B are conjugated.
  std::map<std::tuple<ElementType, bool, bool>, Kernel> kernels;
  /// Each call has a queue to itself, so no thread waits for another's work.
  std::vector<Queue> idleQueues;
};

} // namespace hetero::blas

#endif // HETERO_BINDINGS_BLAS_ENGINE_H
