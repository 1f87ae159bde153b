#include "bindings/blas/Router.h"

#include <algorithm>
#include <utility>

namespace hetero::blas {

bool Router::Place::repays(const VariantKey &arguments, double saving,
                           const LoadCached &load) {
  if (saving <= 0)
    return false;
  Account &account = accounts[arguments];
  account.savings += saving;
  if (account.savings >= kCompileSeconds)
    return true;
  if (engine && account.savings >= kLoadSeconds &&
      !std::exchange(account.wasCacheAsked, true))
    account.isCached = load(*engine);
  return account.isCached;
}

Engine &Router::openHost() {
  if (!host.engine)
    host.engine.emplace(Device::named("host"));
  return *host.engine;
}

void Router::openDevice() {
  device.isClosed = true; // And stays so if this throws.
  bool isForced = !forcedDevice.empty();
  Device found = isForced ? Device::named(forcedDevice) : Device::best();
  if (!isForced && found.info().kind == DeviceInfo::Kind::Cpu)
    return;
  device.engine.emplace(found);
  device.isClosed = false;
}

double Router::savingOnGpu(const Work &work) {
  std::int64_t multiprocessors = device.engine
                                     ? device.engine->device.info().computeUnits
                                     : kUsualMultiprocessors;
  return secondsOnHost(work, openHost().device.info().computeUnits) -
         secondsOnGpu(work, multiprocessors);
}

Engine *Router::chooseDevice(const Work &work, const VariantKey &arguments,
                             const LoadCached &load) {
  std::scoped_lock lock(mutex);
  if (device.isClosed || !mayUseDrivers || forcedDevice == "host")
    return nullptr;
  if (!forcedDevice.empty()) {
    if (!device.engine)
      openDevice();
    return &*device.engine;
  }

  if (!device.engine) {
    savingsBeforeStart += std::max(savingOnGpu(work), 0.0);
    if (savingsBeforeStart >= kDriverStartSeconds)
      openDevice();
  }
  bool repays = device.repays(arguments, savingOnGpu(work), load);
  return repays && device.engine ? &*device.engine : nullptr;
}

Engine *Router::chooseHost(const Work &work, const VariantKey &arguments,
                           const LoadCached &load) {
  std::scoped_lock lock(mutex);
  if (host.isClosed)
    return nullptr;
  Engine &engine = openHost();
  std::int64_t threads = engine.device.info().computeUnits;
  double saving =
      secondsWithoutKernels(work, threads) - secondsOnHost(work, threads);
  return !forcedDevice.empty() || host.repays(arguments, saving, load)
             ? &engine
             : nullptr;
}

void Router::retire(const Engine &engine) {
  std::scoped_lock lock(mutex);
  for (Place *place : {&host, &device})
    if (place->engine && &*place->engine == &engine)
      place->isClosed = true;
}

} // namespace hetero::blas
