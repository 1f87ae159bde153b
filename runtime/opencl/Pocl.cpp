// PoCL opens its device modules with RTLD_GLOBAL. That puts all that they need
// in the global scope, PoCL's LLVM included, and a library that is loaded later
// with an LLVM of its own, such as Triton, binds to the wrong one and crashes.
//
// Nothing takes a library out of that scope again, PoCL has no option for it,
// and glibc refuses RTLD_GLOBAL in a namespace from `dlmopen`. So PoCL's import
// of `dlopen` is pointed at a function that drops the flag. That must happen
// between its loading and its first query for devices, both of which ocl-icd
// may do in one call. In between, the loader looks up PoCL's entry points, so
// its import of `dlsym` is pointed here too.

#include "runtime/opencl/Pocl.h"

#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <span>
#include <string_view>
#include <sys/mman.h>
#include <unistd.h>

namespace hetero::runtime::opencl {
namespace {

/// A shared library as the dynamic loader has mapped it.
class MappedLibrary {
public:
  explicit MappedLibrary(const dl_phdr_info &info) : info(info) {}

  [[nodiscard]] bool isPocl() const {
    return std::string_view(basename(info.dlpi_name)).starts_with("libpocl.so");
  }

  [[nodiscard]] bool holds(const void *address) const {
    return segment(PT_LOAD, address) != nullptr;
  }

  /// Has the library's own calls of an imported function go to `replacement`.
  template <typename Function>
  void redirect(std::string_view name, Function *replacement) const {
    const auto *symbols = table<Elf64_Sym>(DT_SYMTAB);
    const auto *names = table<char>(DT_STRTAB);
    for (auto [start, bytes] :
         {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)})
      for (const Elf64_Rela &relocation : std::span(
               table<Elf64_Rela>(start), entry(bytes) / sizeof(Elf64_Rela)))
        if (name == names + symbols[ELF64_R_SYM(relocation.r_info)].st_name)
          store(info.dlpi_addr + relocation.r_offset,
                reinterpret_cast<void *>(replacement));
  }

private:
  /// The first of this type; if there is an `address`, the one that holds it.
  [[nodiscard]] const Elf64_Phdr *segment(Elf64_Word type,
                                          const void *address = nullptr) const {
    Elf64_Addr offset = reinterpret_cast<Elf64_Addr>(address) - info.dlpi_addr;
    for (const Elf64_Phdr &each : std::span(info.dlpi_phdr, info.dlpi_phnum))
      if (each.p_type == type &&
          (!address || offset - each.p_vaddr < each.p_memsz))
        return &each;
    return nullptr;
  }

  /// A value of the dynamic section, whose addresses glibc has made absolute.
  [[nodiscard]] Elf64_Xword entry(Elf64_Sxword tag) const {
    const auto *each = reinterpret_cast<const Elf64_Dyn *>(
        info.dlpi_addr + segment(PT_DYNAMIC)->p_vaddr);
    while (each->d_tag != DT_NULL && each->d_tag != tag)
      ++each;
    return each->d_tag == tag ? each->d_un.d_val : 0;
  }
  template <typename T>
  [[nodiscard]] const T *table(Elf64_Sxword tag) const {
    return reinterpret_cast<const T *>(entry(tag));
  }

  /// Writes a slot of the global offset table. The loader has made a page of it
  /// read-only if the RELRO segment reaches that page's end.
  void store(Elf64_Addr slot, void *value) const {
    auto *place = reinterpret_cast<void **>(slot);
    std::size_t pageBytes = getpagesize();
    auto *page = reinterpret_cast<char *>(slot - slot % pageBytes);
    if (*place == value ||
        mprotect(page, pageBytes, PROT_READ | PROT_WRITE) != 0)
      return;
    *place = value;
    if (segment(PT_GNU_RELRO, page + pageBytes - 1))
      mprotect(page, pageBytes, PROT_READ);
  }

  const dl_phdr_info &info;
};

/// The dynamic loader runs one such visit at a time.
template <typename Visit>
void forEachLibrary(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info *info, std::size_t, void *data) {
        (*static_cast<Visit *>(data))(*info);
        return 0;
      },
      &visit);
}

/// PoCL also opens each compiled kernel. One of the application's that calls
/// `printf` needs a function of PoCL's, which only the global scope can supply.
void *openLocally(const char *path, int flags) {
  if ((flags & RTLD_GLOBAL) != 0)
    return dlopen(path, flags & ~RTLD_GLOBAL);
  if (void *handle = dlopen(path, flags))
    return handle;
  if (std::strstr(dlerror(), "undefined symbol")) {
    const char *pocl = nullptr;
    forEachLibrary([&](const dl_phdr_info &info) {
      if (MappedLibrary(info).isPocl())
        pocl = info.dlpi_name;
    });
    dlopen(pocl, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  return dlopen(path, flags);
}

void redirectPocl() {
  forEachLibrary([](const dl_phdr_info &info) {
    if (MappedLibrary library(info); library.isPocl()) {
      library.redirect("dlopen", openLocally);
      // PoCL forks only to exec its linker, while it holds its own locks. Fork
      // handlers would dismiss the OpenMP team, and wait for threads that are
      // waiting for those locks.
      library.redirect("fork", _Fork);
    }
  });
}

void *findInDriver(void *handle, const char *name) {
  redirectPocl();
  return dlsym(handle, name);
}

} // namespace

void containPocl(const void *loader) {
  // The application may have had the loader open it already.
  redirectPocl();
  forEachLibrary([&](const dl_phdr_info &info) {
    if (MappedLibrary library(info); library.holds(loader))
      library.redirect("dlsym", findInDriver);
  });
}

} // namespace hetero::runtime::opencl
