// An entry is an artifact with one variant, whose signature is named after the
// key. So the artifact's checksum covers that too, and an entry that has come
// to lie under another name is noticed.
//
// A menu is such an artifact too.

#include "compiler/cache/KernelCache.h"

#include "runtime/Internal.h"
#include "runtime/artifact/Format.h"
#include "runtime/launch/ConstantPool.h"

namespace hetero::cache {

static runtime::Variant
decodeEntry(std::string_view bytes, const std::string &key,
            const std::shared_ptr<const runtime::ConstantPool> &pool) {
  runtime::Artifact artifact = runtime::decodeArtifact(
      bytes, pool ? pool->sizes() : std::span<const std::size_t>());
  for (runtime::Variant &variant : artifact.variants)
    variant.pool = pool;
  if (artifact.signature.name != key || artifact.variants.size() != 1)
    throw std::runtime_error("it holds another kernel");
  return std::move(artifact.variants.front());
}

std::optional<KernelCache> KernelCache::open(const Device &device,
                                             runtime::Signature signature,
                                             std::string_view program,
                                             Warn warn) {
  if (!warn)
    warn = [](const std::string &) {};
  try {
    Store store = Store::fromEnvironment();
    if (store.maxBytes == 0)
      return std::nullopt;
    store.prepare();
    return KernelCache(std::move(store), device, std::move(signature),
                       Origin::of(device, program).digest(), warn);
  } catch (const std::exception &error) {
    warn(std::string("not using the kernel cache: ") + error.what());
    return std::nullopt;
  }
}

std::optional<runtime::Variant> KernelCache::find(
    const VariantRequest &request,
    const std::shared_ptr<const runtime::ConstantPool> &pool) const {
  std::string key = request.key(origin);
  try {
    if (std::optional<std::string> bytes = store.find(key))
      return decodeEntry(*bytes, key, pool);
  } catch (const std::exception &error) {
    warn("ignoring the cached kernel " + store.pathOf(key) + ": " +
         error.what());
  }
  return std::nullopt;
}

bool KernelCache::addBinaries(runtime::Variant &variant) const {
  try {
    for (runtime::Image &image : variant.images)
      image.binary = runtime::driverBinary(device, image);
    return true;
  } catch (const Error &) {
    return false; // Loading the variant will report it, if it lasts.
  }
}

void KernelCache::keep(const std::string &key, runtime::Artifact artifact,
                       const std::string &what) const {
  try {
    artifact.signature = signature;
    artifact.signature.name = key;
    store.add(key, runtime::encodeArtifact(artifact));
  } catch (const std::exception &error) {
    warn("cannot keep " + what + " in " + store.folder + ": " + error.what());
  }
}

void KernelCache::add(const VariantRequest &request,
                      runtime::Variant &variant) const {
  if (addBinaries(variant))
    keep(request.key(origin), {.variants = {variant}}, "a kernel");
}

/// One menu serves all sizes.
std::string KernelCache::keyOfMenu(runtime::Guard guard) const {
  for (runtime::SizeRange &range : guard.ranges)
    range = {range.input, range.axis};
  return VariantRequest{std::move(guard)}.key("the menus of " + origin);
}

std::optional<runtime::Artifact>
KernelCache::findMenu(const runtime::Guard &guard) const {
  std::string key = keyOfMenu(guard);
  try {
    if (std::optional<std::string> bytes = store.find(key)) {
      runtime::Artifact menu = runtime::decodeArtifact(*bytes);
      if (menu.signature.name != key || menu.variants.empty() ||
          menu.variants.size() != menu.data.size())
        throw std::runtime_error("it holds something else");
      return menu;
    }
  } catch (const std::exception &error) {
    warn("ignoring the cached menu " + store.pathOf(key) + ": " + error.what());
  }
  return std::nullopt;
}

void KernelCache::addMenu(const runtime::Guard &guard,
                          runtime::Artifact menu) const {
  keep(keyOfMenu(guard), std::move(menu), "a menu");
}

} // namespace hetero::cache
