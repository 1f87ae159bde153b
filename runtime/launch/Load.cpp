// A kernel whose variants come from a file, in place of a compiler.

#include "hetero/Load.h"

#include "runtime/artifact/Choose.h"
#include "runtime/artifact/Format.h"
#include "runtime/launch/ConstantPool.h"
#include "runtime/launch/KernelState.h"
#include "runtime/support/Errors.h"
#include "runtime/support/Handles.h"

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

namespace hetero {

using namespace runtime;

namespace {

/// Hands each variant to the driver on first use, and once.
class Shelf {
public:
  explicit Shelf(std::vector<Variant> runnable)
      : variants(std::move(runnable)), slots(variants.size()) {}

  std::shared_ptr<Executable> provide(const KernelState &program,
                                      const Guard &guard) {
    std::optional<std::size_t> index = chooseVariant(variants, guard);
    if (!index)
      refuseArguments(program, guard);
    Slot &slot = slots[*index];
    std::scoped_lock lock(slot.mutex);
    if (!slot.executable)
      slot.executable = std::make_shared<Executable>(
          program.backend, program.signature, variants[*index]);
    return slot.executable;
  }

private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<Executable> executable;
  };

  /// The compiler's own files always have a variant, if the device can run it.
  [[noreturn]] static void refuseArguments(const KernelState &program,
                                           const Guard &guard) {
    bool lacksRoom = !guard.mayUseWorkspace;
    fail(lacksRoom ? Error::Code::OutOfMemory : Error::Code::Unsupported,
         "the artifact of ", program.signature.name, " has no variant for ",
         program.backend->info.name, " that ",
         lacksRoom ? "does without the workspace, which there is no room for"
                   : "takes these strides and alignments");
  }

  const std::vector<Variant> variants;
  std::vector<Slot> slots;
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
  auto shelf = std::make_shared<Shelf>(std::move(variants));
  return Handles::make<Kernel>(
      std::make_shared<KernelState>(Handles::impl(device), std::move(signature),
                                    std::bind_front(&Shelf::provide, shelf)));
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
