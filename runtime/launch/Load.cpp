// A kernel whose variants come from a file, in place of a compiler.

#include "hetero/Load.h"

#include "runtime/Internal.h"
#include "runtime/artifact/Choose.h"
#include "runtime/artifact/Format.h"
#include "runtime/launch/ConstantPool.h"
#include "runtime/support/Errors.h"

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

namespace hetero {

using namespace runtime;

namespace {

/// The variants that one device can run.
class Shelf {
public:
  Shelf(std::string name, std::string device, std::vector<Variant> runnable)
      : name(std::move(name)), device(std::move(device)),
        variants(std::move(runnable)) {
    for (const Variant &variant : variants)
      recipes.emplace_back([&variant](bool) { return variant; });
  }

  [[nodiscard]] Choice choose(const Guard &guard) const {
    std::optional<std::size_t> index = chooseVariant(variants, guard);
    if (!index)
      refuseArguments(guard);
    return {&recipes[*index],
            cost::chooseSlices(variants[*index].estimates, freeSizesOf(guard))};
  }

private:
  /// The compiler's own files always have a variant, if the device can run it.
  [[noreturn]] void refuseArguments(const Guard &guard) const {
    bool lacksRoom = !guard.mayUseWorkspace;
    fail(lacksRoom ? Error::Code::OutOfMemory : Error::Code::Unsupported,
         "the artifact of ", name, " has no variant for ", device, " that ",
         lacksRoom ? "does without the workspace, which there is no room for"
                   : "takes these strides and alignments");
  }

  const std::string name, device;
  const std::vector<Variant> variants;
  std::vector<Recipe> recipes;
};

std::string readFile(const std::string &path) {
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(
      std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string bytes;
  std::array<char, 1 << 14> block{};
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    bytes.append(block.data(),
                 std::fread(block.data(), 1, block.size(), file.get()));
    // The wrong file may be huge, or have no end.
    if (!bytes.starts_with(kArtifactMagic))
      break;
  }
  if (!file || std::ferror(file.get()))
    refuse("cannot read it: ", std::generic_category().message(errno));
  return bytes;
}

} // namespace

Kernel load(const Device &device, std::span<const std::byte> artifact) {
  auto [signature, variants, data] = decodeArtifact(
      {reinterpret_cast<const char *>(artifact.data()), artifact.size()});
  variants = keepRunnable(std::move(variants), targetOf(device));
  auto pool = std::make_shared<ConstantPool>(
      device, std::vector<std::string_view>(data.begin(), data.end()));
  for (Variant &variant : variants)
    variant.pool = pool;
  auto shelf = std::make_shared<Shelf>(signature.name, device.name(),
                                       std::move(variants));
  return makeKernel(device, std::move(signature),
                    Chooser(std::bind_front(&Shelf::choose, shelf)));
}

Kernel loadFile(const Device &device, const std::string &path) {
  try {
    std::string bytes = readFile(path);
    return load(device, std::as_bytes(std::span(bytes)));
  } catch (const Error &error) {
    fail(error.code(), path, ": ", error.what());
  }
}

} // namespace hetero
