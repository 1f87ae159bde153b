// An entry is an artifact with one variant, whose signature is named after the
// key. So the artifact's checksum covers that too, and an entry that has come
// to lie under another name is noticed.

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

void KernelCache::add(const VariantRequest &request,
                      runtime::Variant &variant) const {
  if (!addBinaries(variant))
    return;
  std::string key = request.key(origin);
  try {
    runtime::Artifact artifact{signature, {variant}};
    artifact.signature.name = key;
    store.add(key, runtime::encodeArtifact(artifact));
  } catch (const std::exception &error) {
    warn("cannot keep a kernel in " + store.folder + ": " + error.what());
  }
}

} // namespace hetero::cache
