// Structures are taken apart with structured bindings, so that one which gains
// a field stops this file from compiling until the key covers it.

#include "compiler/cache/Key.h"

#include "runtime/Internal.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/HashBuilder.h"
#include "llvm/Support/SHA256.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>

using llvm::ArrayRef;
using llvm::StringRef;

namespace hetero::cache {
namespace {

/// It puts each string's length first, so that fields cannot run together.
using Hash = llvm::HashBuilder<llvm::SHA256, llvm::endianness::little>;

std::string finish(Hash &hash) {
  return llvm::toHex(hash.getHasher().final(), /*LowerCase=*/true);
}

/// A segment of notes has, for each, a header, a name and a value.
std::string findBuildId(const char *notes, const ElfW(Phdr) & segment) {
  auto padded = [&](std::size_t size) {
    return llvm::alignTo(size, std::max<std::size_t>(segment.p_align, 4));
  };
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
    const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes + at);
    std::size_t name = at + sizeof(*note);
    std::size_t value = padded(name + note->n_namesz);
    if (note->n_type == NT_GNU_BUILD_ID &&
        StringRef(notes + name, note->n_namesz).rtrim('\0') == "GNU")
      return llvm::toHex(StringRef(notes + value, note->n_descsz),
                         /*LowerCase=*/true);
    at = padded(value + note->n_descsz);
  }
  return {};
}

/// Reads the library in memory, since its file may have been replaced by now.
std::string ownBuildId() {
  auto visit = [](dl_phdr_info *library, std::size_t, void *id) {
    ArrayRef segments(library->dlpi_phdr, library->dlpi_phnum);
    ElfW(Addr) own = reinterpret_cast<ElfW(Addr)>(&findBuildId);
    if (llvm::none_of(segments, [&](const ElfW(Phdr) & each) {
          return each.p_type == PT_LOAD &&
                 own - library->dlpi_addr - each.p_vaddr < each.p_memsz;
        }))
      return 0;
    for (const ElfW(Phdr) &each : segments)
      if (each.p_type == PT_NOTE)
        *static_cast<std::string *>(id) += findBuildId(
            reinterpret_cast<const char *>(library->dlpi_addr + each.p_vaddr),
            each);
    return 1;
  };
  std::string id;
  dl_iterate_phdr(visit, &id);
  return id;
}

/// A home folder may be shared by machines whose processors differ.
std::string hostProcessor() {
  std::vector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.getValue())
      features.push_back(feature.getKey().str());
  llvm::sort(features);
  return llvm::sys::getHostCPUName().str() + " " + llvm::join(features, ",");
}

} // namespace

Origin Origin::of(const Device &device, std::string_view program) {
  Origin origin{.compiler = ownBuildId(),
                .device = device.info(),
                .target = runtime::targetOf(device),
                .program = program};
  if (origin.compiler.empty())
    throw std::runtime_error("the library was linked without --build-id");
  if (origin.device.kind == DeviceInfo::Kind::Cpu)
    origin.processor = hostProcessor();
  return origin;
}

std::string Origin::digest() const {
  const auto &[name, throughOpenCL, hasF64, multiprocessors, sharedBytes,
               maxThreads, simdBytes, cacheBytes, gigabytesPerSecond,
               maxParameterBytes, hasVnni, sharedPoolBytes,
               accumulatorRegisters, matrices] = target;
  const auto [subgroupThreads, shape, depths] =
      matrices.value_or(runtime::MatrixSupport());
  Hash hash;
  // Without the device's name, so that two of one model share their entries.
  hash.add(compiler, processor, device.api, device.model, device.driver);
  hash.add(name, throughOpenCL, hasF64, multiprocessors, sharedBytes,
           maxThreads, simdBytes, cacheBytes, gigabytesPerSecond,
           maxParameterBytes, hasVnni);
  hash.add(sharedPoolBytes, accumulatorRegisters, subgroupThreads,
           ArrayRef(shape), ArrayRef(depths));
  hash.add(StringRef(program));
  return finish(hash);
}

std::string VariantRequest::key(std::string_view origin) const {
  const auto &[views, ranges, mayUseWorkspace] = guard;
  Hash hash;
  hash.add(StringRef(origin), schedule, pipeline, menuEntry);
  hash.add(views.size(), ranges.size(), mayUseWorkspace);
  for (const auto &[unitAxis, aligned, whole, joins] : views)
    hash.add(unitAxis, aligned, whole, joins);
  for (const auto &[input, axis, min, max] : ranges)
    hash.add(input, axis, min, max);
  return finish(hash);
}

} // namespace hetero::cache
