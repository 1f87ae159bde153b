#include "bindings/blas/Router.h"

#include <algorithm>

namespace hetero::blas {

bool Router::Place::repays(const Work &work, const VariantKey &arguments,
                           double saving, const LoadCached &load) {
  if (saving <= 0)
    return false;
  Account &account = accounts[arguments];
  account.mayAskCache |= account.savings + saving >= kLoadSeconds;
  std::array sizes = {work.m, work.n, work.k};
  if (engine && account.mayAskCache && !account.misses.contains(sizes)) {
    if (load(*engine))
      return true;
    account.misses.insert(sizes);
  }
  account.savings += saving;
  if (!engine || account.savings < kCompileSeconds)
    return false;
  account.savings = 0;
  account.misses.clear();
  return true;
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
  return device.repays(work, arguments, savingOnGpu(work), load)
             ? &*device.engine
             : nullptr;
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
  return !forcedDevice.empty() || host.repays(work, arguments, saving, load)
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
