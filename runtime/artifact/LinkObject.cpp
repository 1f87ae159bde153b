// Kernels are leaf code and read-only data, compiled to be position
// independent. So all that linking takes is to copy their sections into one
// mapping, and to patch two kinds of reference (System V x86-64 ABI, 4.4):
//
//   | .text | .rodata ... | a stub for each outside symbol, such as memcpy |
//
// All else is refused. The mapping is never writable and executable at once.
// Every offset in the file is checked, since it may come from anywhere.

#include "runtime/artifact/LinkObject.h"

#include "runtime/artifact/Validate.h"
#include "runtime/support/Arithmetic.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <elf.h>
#include <map>
#include <sys/mman.h>
#include <system_error>

namespace hetero::runtime {
namespace {

constexpr std::int64_t kPageBytes = 4096;
constexpr std::int64_t kMaxSections = 1024;
/// References have 32 bits.
constexpr std::int64_t kMaxCodeBytes = std::int64_t{1} << 30;

/// The C library may be too far away for a call's 32 bits, so calls go through
/// this.
struct Stub {
  /// `jmp *2(%rip)`, and padding.
  std::array<unsigned char, 8> jump{0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};
  std::uintptr_t address = 0;
};

template <typename Function>
std::uintptr_t addressOfFunction(Function *function) {
  return reinterpret_cast<std::uintptr_t>(function);
}

/// What LLVM calls where a processor has no instruction. Old artifacts may need
/// any of these, so none is ever removed.
std::uintptr_t findLibraryFunction(std::string_view name) {
  using Unary = double(double);
  using Binary = double(double, double);
  const std::pair<std::string_view, std::uintptr_t> functions[] = {
      {"memcpy", addressOfFunction(memcpy)},
      {"memmove", addressOfFunction(memmove)},
      {"memset", addressOfFunction(memset)},
      {"ceil", addressOfFunction<Unary>(ceil)},
      {"ceilf", addressOfFunction(ceilf)},
      {"floor", addressOfFunction<Unary>(floor)},
      {"floorf", addressOfFunction(floorf)},
      {"fma", addressOfFunction<double(double, double, double)>(fma)},
      {"fmaf", addressOfFunction(fmaf)},
      {"fmax", addressOfFunction<Binary>(fmax)},
      {"fmaxf", addressOfFunction(fmaxf)},
      {"fmin", addressOfFunction<Binary>(fmin)},
      {"fminf", addressOfFunction(fminf)},
      {"roundeven", addressOfFunction(roundeven)},
      {"roundevenf", addressOfFunction(roundevenf)},
      {"trunc", addressOfFunction<Unary>(trunc)},
      {"truncf", addressOfFunction(truncf)},
  };
  for (auto [known, address] : functions)
    if (known == name)
      return address;
  refuseMalformed("it calls '", name, "', which kernels may not");
}

std::string_view slice(std::string_view bytes, std::uint64_t offset,
                       std::uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset)
    refuseMalformed("it refers to ", count, " bytes at ", offset, ", of ",
                    bytes.size());
  return bytes.substr(offset, count);
}

template <typename T>
std::vector<T> tableOf(std::string_view bytes) {
  std::vector<T> table(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char *>(table.data()), table.size() * sizeof(T));
  return table;
}

/// The tables of a relocatable ELF file.
struct ObjectFile {
  explicit ObjectFile(std::string_view bytes) : bytes(bytes) {
    auto header = tableOf<Elf64_Ehdr>(slice(bytes, 0, sizeof(Elf64_Ehdr)))[0];
    if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_type != ET_REL || header.e_machine != EM_X86_64)
      refuseMalformed("it is not an ELF object file for x86-64");
    requireWithin("the number of sections", header.e_shnum, 1, kMaxSections);
    sections = tableOf<Elf64_Shdr>(
        slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    if (std::ranges::count(sections, SHT_REL, &Elf64_Shdr::sh_type) > 0)
      refuseMalformed("it has relocations without addends");
    auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
    if (table == sections.end())
      refuseMalformed("it has no symbols");
    symbols = tableOf<Elf64_Sym>(contents(*table));
    names = contents(section(table->sh_link));
  }

  [[nodiscard]] const Elf64_Shdr &section(std::uint32_t index) const {
    requireWithin("a section's index", index, 0, std::ssize(sections) - 1);
    return sections[index];
  }
  [[nodiscard]] std::string_view contents(const Elf64_Shdr &section) const {
    return slice(bytes, section.sh_offset, section.sh_size);
  }
  [[nodiscard]] std::string_view nameOf(const Elf64_Sym &symbol) const {
    std::string_view rest =
        names.substr(slice(names, 0, symbol.st_name).size());
    return rest.substr(0, rest.find('\0'));
  }

  std::string_view bytes, names;
  std::vector<Elf64_Shdr> sections;
  std::vector<Elf64_Sym> symbols;
};

/// Kernels throw nothing, so their unwinding tables are left behind.
bool isLoaded(const Elf64_Shdr &section) {
  return (section.sh_flags & SHF_ALLOC) != 0 &&
         section.sh_type != SHT_X86_64_UNWIND;
}

[[noreturn]] void failSystemCall(Error::Code code, std::string_view action) {
  fail(code, "cannot ", action, ": ", std::generic_category().message(errno));
}

class Linker {
public:
  explicit Linker(const ObjectFile &file) : file(file) {
    for (const Elf64_Shdr &section : file.sections)
      starts.push_back(isLoaded(section) ? place(section) : -1);
    stubs = reserve(file.symbols.size() * sizeof(Stub), sizeof(Stub));
  }

  [[nodiscard]] std::size_t size() const { return end; }

  void writeTo(std::byte *memory) {
    base = memory;
    for (std::size_t index = 0; index < starts.size(); ++index)
      if (starts[index] >= 0) {
        std::string_view bytes = file.contents(file.sections[index]);
        std::memcpy(base + starts[index], bytes.data(), bytes.size());
      }
    for (const Elf64_Shdr &table : file.sections)
      if (table.sh_type == SHT_RELA && isLoaded(file.section(table.sh_info)))
        for (const auto &entry : tableOf<Elf64_Rela>(file.contents(table)))
          relocate(entry, table.sh_info);
  }

  [[nodiscard]] std::map<std::string, void *> functions() const {
    std::map<std::string, void *> functions;
    for (const Elf64_Sym &symbol : file.symbols)
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
          symbol.st_shndx != SHN_UNDEF)
        functions.emplace(file.nameOf(symbol),
                          locate(symbol.st_shndx, symbol.st_value, 1));
    return functions;
  }

private:
  std::int64_t reserve(std::size_t bytes, std::int64_t alignment) {
    std::int64_t start = roundUp(end, std::max<std::int64_t>(alignment, 1));
    end = start + static_cast<std::int64_t>(bytes);
    requireWithin("the size of the code", end, 0, kMaxCodeBytes);
    return start;
  }

  std::int64_t place(const Elf64_Shdr &section) {
    if (section.sh_type != SHT_PROGBITS || (section.sh_flags & SHF_WRITE) != 0)
      refuseMalformed("it has a section that is neither code nor constants");
    auto alignment = static_cast<std::int64_t>(section.sh_addralign);
    requireWithin("an alignment", alignment, 0, kPageBytes);
    return reserve(file.contents(section).size(), alignment);
  }

  /// Where `count` bytes of a section have gone.
  [[nodiscard]] std::byte *locate(std::uint32_t index, std::uint64_t offset,
                                  std::size_t count) const {
    const Elf64_Shdr &section = file.section(index);
    if (!isLoaded(section))
      refuseMalformed("it refers to section ", index, ", which is not loaded");
    slice(file.contents(section), offset, count);
    return base + starts[index] + offset;
  }

  /// What a relative reference leads to. For a call outside, it adds the stub.
  [[nodiscard]] std::byte *targetOf(const Elf64_Rela &entry) const {
    auto index = static_cast<std::uint32_t>(ELF64_R_SYM(entry.r_info));
    requireWithin("a symbol's index", index, 0, std::ssize(file.symbols) - 1);
    const Elf64_Sym &symbol = file.symbols[index];
    auto type = static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info));
    if (type != R_X86_64_PC32 && type != R_X86_64_PLT32)
      refuseMalformed("it has a relocation of type ", type);
    if (type == R_X86_64_PC32 || symbol.st_shndx != SHN_UNDEF)
      return locate(symbol.st_shndx, symbol.st_value, 0);
    Stub stub{.address = findLibraryFunction(file.nameOf(symbol))};
    std::byte *place = base + stubs + index * sizeof(Stub);
    std::memcpy(place, &stub, sizeof(stub));
    return place;
  }

  void relocate(const Elf64_Rela &entry, std::uint32_t section) const {
    std::byte *place = locate(section, entry.r_offset, sizeof(std::int32_t));
    requireWithin("an addend", entry.r_addend, -kMaxCodeBytes + 1,
                  kMaxCodeBytes - 1);
    auto distance =
        static_cast<std::int32_t>(targetOf(entry) - place + entry.r_addend);
    std::memcpy(place, &distance, sizeof(distance));
  }

  const ObjectFile &file;
  std::vector<std::int64_t> starts; ///< Of each section; -1 if not loaded.
  std::int64_t stubs = 0;
  std::int64_t end = 0;
  std::byte *base = nullptr;
};

std::shared_ptr<std::byte> mapPages(std::size_t bytes) {
  void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    failSystemCall(Error::Code::OutOfMemory, "map memory for host kernels");
  return {static_cast<std::byte *>(pages),
          [bytes](std::byte *start) { munmap(start, bytes); }};
}

void link(Image &image) {
  ObjectFile file(image.bytes);
  Linker linker(file);
  std::size_t bytes = std::max<std::size_t>(linker.size(), 1);
  std::shared_ptr<std::byte> code = mapPages(bytes);
  linker.writeTo(code.get());
  if (mprotect(code.get(), bytes, PROT_READ | PROT_EXEC) != 0)
    failSystemCall(Error::Code::Unsupported,
                   "make the host kernels executable, which a security "
                   "policy may forbid");
  image.lookup = [code,
                  functions = linker.functions()](const std::string &name) {
    auto found = functions.find(name);
    return found == functions.end() ? nullptr : found->second;
  };
}

} // namespace

void linkObject(Image &image) {
  explainMalformed(Error::Code::InvalidProgram, "the host image",
                   [&] { link(image); });
}

} // namespace hetero::runtime
