// Keeps the variants and the menus of one program, for one device, on disk.

#ifndef HETERO_COMPILER_CACHE_KERNELCACHE_H
#define HETERO_COMPILER_CACHE_KERNELCACHE_H

#include "compiler/cache/Key.h"
#include "compiler/cache/Store.h"

namespace hetero::cache {

/// Trouble with the cache is never an error: it costs a compilation, and `warn`
/// hears why. Any thread may use this.
class KernelCache {
public:
  using Warn = std::function<void(const std::string &)>;

  /// Gives nothing if the cache is turned off, or cannot be used.
  static std::optional<KernelCache> open(const Device &device,
                                         runtime::Signature signature,
                                         std::string_view program, Warn warn);

  /// The variant has the guard that it was added with. No entry holds the
  /// elements of pooled constants, so `pool` supplies them.
  [[nodiscard]] std::optional<runtime::Variant>
  find(const VariantRequest &request,
       const std::shared_ptr<const runtime::ConstantPool> &pool) const;

  /// Also gives the variant's images the driver's binaries, so that the driver
  /// need not compile them a second time when they are loaded.
  void add(const VariantRequest &request, runtime::Variant &variant) const;

  /// The default menu for arguments of the guard's class. It has a variant with
  /// no code for each entry, and the entries' schedules as its data.
  [[nodiscard]] std::optional<runtime::Artifact>
  findMenu(const runtime::Guard &guard) const;
  void addMenu(const runtime::Guard &guard, runtime::Artifact menu) const;

private:
  KernelCache(Store store, Device device, runtime::Signature signature,
              std::string origin, Warn warn)
      : store(std::move(store)), device(std::move(device)),
        signature(std::move(signature)), origin(std::move(origin)),
        warn(std::move(warn)) {}

  [[nodiscard]] std::string keyOfMenu(runtime::Guard guard) const;
  void keep(const std::string &key, runtime::Artifact artifact,
            const std::string &what) const;
  [[nodiscard]] bool addBinaries(runtime::Variant &variant) const;

  Store store;
  Device device;
  runtime::Signature signature;
  std::string origin;
  Warn warn;
};

} // namespace hetero::cache

#endif // HETERO_COMPILER_CACHE_KERNELCACHE_H
