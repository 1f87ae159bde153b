#include "compiler/source/BinaryFiles.h"

#include "runtime/artifact/Format.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::StringRef;
using namespace std::string_view_literals;

namespace hetero::compiler {
namespace {

struct FileKind {
  std::string_view magic;
  std::string_view description;
  std::string_view advice;
  size_t offset = 0; ///< Of the magic bytes.
};

constexpr std::array<FileKind, 12> kKinds = {{
    {runtime::kArtifactMagic, "a compiled Hetero artifact",
     "; give the source that it was compiled from, or load it with "
     "hetero::loadFile, hetero.load or hetero run"},
    {"\x93NUMPY", "a NumPy .npy array"},
    {"PK\x03\x04", "a zip archive (as torch.save and numpy.savez write)"},
    // The upper half of the header's length, and the start of its JSON.
    {"\0\0\0\0{"sv, "a safetensors file", "", 4},
    {"GGUF", "a GGUF model"},
    {"\x89HDF", "an HDF5 file"},
    {"\177ELF", "an ELF object, library or program"},
    {"\x03\x02\x23\x07", "a SPIR-V module"},
    {"BC\xC0\xDE", "LLVM bitcode"},
    {"\x1F\x8B", "a gzip archive", "; unpack it first"},
    {"\x80\x02", "a Python pickle (as the old torch.save writes)"},
    {"\x80\x04\x95", "a Python pickle"},
}};

bool isControlCharacter(char c) {
  return llvm::isASCII(c) && !llvm::isPrint(c) && !llvm::isSpace(c);
}

} // namespace

std::optional<std::string> explainBinaryFile(StringRef bytes, StringRef name) {
  auto explain = [&](const FileKind &kind) {
    return llvm::formatv("{0} is {1}, not MLIR text or bytecode{2}", name,
                         kind.description, kind.advice)
        .str();
  };
  for (const FileKind &kind : kKinds)
    if (bytes.substr(kind.offset).starts_with(kind.magic))
      return explain(kind);
  // Further on, a stray byte is damage to a text, which the parser locates. A
  // caller in C may have counted the zero at the end of its string.
  constexpr size_t kHeadBytes = 64;
  bytes.consume_back(StringRef("\0", 1));
  if (llvm::any_of(bytes.take_front(kHeadBytes), isControlCharacter))
    return explain({.description = "a binary file"});
  return std::nullopt;
}

} // namespace hetero::compiler
