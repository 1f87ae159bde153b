#include "tools/hetero-cc/CommandLine.h"

#include "clang/Options/Options.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace clang::options;

namespace hetero::cc {
namespace {

bool startsWithAny(StringRef word, std::initializer_list<StringRef> prefixes) {
  return any_of(prefixes,
                [&](StringRef prefix) { return word.starts_with(prefix); });
}

template <typename... Ids>
bool isAny(const opt::Arg &argument, Ids... ids) {
  return (argument.getOption().matches(ids) || ...);
}

/// A pipe could not be read a second time.
bool isSource(StringRef path, StringRef language) {
  if (path == "-" || !sys::fs::is_regular_file(path))
    return false;
  if (language != "none")
    return language == "c" || language == "c++";
  return is_contained<StringRef>(
      {".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP"},
      sys::path::extension(path));
}

/// An output that could not be written a second time.
bool isStream(StringRef path) {
  return path == "-" || path.starts_with("/dev/std") ||
         sys::fs::get_file_type(path) == sys::fs::file_type::fifo_file;
}

} // namespace

CommandLine::CommandLine(const CommandWords &given, bool isCxx) : isCxx(isCxx) {
  for (const std::string &word : given) {
    if (word == "--hetero-report")
      wantsReport = true;
    else if (word == "--hetero-print-mlir")
      wantsMlir = true;
    else
      original.push_back(word);
  }
  BumpPtrAllocator allocator;
  SmallVector<const char *> pointers;
  for (const std::string &word : original)
    pointers.push_back(word.c_str());
  // The compiler will have its own message for a bad response file.
  if (errorToBool(cl::ExpansionContext(allocator, cl::TokenizeGNUCommandLine)
                      .expandResponseFiles(pointers)))
    return;
  words.assign(pointers.begin(), pointers.end());

  // Clang's table also knows which of GCC's flags take a value.
  unsigned missingIndex = 0;
  unsigned missingCount = 0;
  opt::InputArgList list = clang::getDriverOptTable().ParseArgs(
      pointers, missingIndex, missingCount, opt::Visibility(ClangOption));
  std::vector<const opt::Arg *> parsed(list.begin(), list.end());
  std::string language = "none";
  bool generatesCode = true;
  for (auto [index, argument] : enumerate(parsed)) {
    std::size_t first = argument->getIndex();
    std::size_t end = index + 1 < parsed.size() ? parsed[index + 1]->getIndex()
                                                : words.size();
    ArrayRef<std::string> own = ArrayRef(words).slice(first, end - first);
    StringRef word = own.front();

    if (isAny(*argument, OPT_x))
      language = argument->getValue();
    if (isAny(*argument, OPT_INPUT) && isSource(word, language))
      sources.push_back({first, word.str(), language});
    if (isAny(*argument, OPT_E, OPT_M, OPT_MM, OPT_fsyntax_only,
              OPT__HASH_HASH_HASH, OPT_help, OPT__version) ||
        word == "-" ||
        (isAny(*argument, OPT_o) && isStream(argument->getValue())))
      generatesCode = false;
    if (!isAny(*argument, OPT_INPUT, OPT_x, OPT_o, OPT_c, OPT_S, OPT_M_Group,
               OPT_P, OPT_C, OPT_CC, OPT_save_temps_EQ) &&
        !startsWithAny(word, {"-Wp,-M", "-fdirectives-only"}))
      append_range(preprocessorFlags, own);
    if (isAny(*argument, OPT_I, OPT_isystem, OPT_idirafter, OPT_isysroot,
              OPT__sysroot_EQ, OPT_stdlib_EQ) ||
        startsWithAny(word, {"-fshort-", "-fno-short-", "-fpack-struct",
                             "-fms-extensions", "-mms-bitfields", "-nostdinc",
                             "-march=", "-mavx", "-mfma", "-msse"}))
      append_range(clangFlags, own);
    if (startsWithAny(word, {"-ftrapv", "-fsanitize=", "-frounding-math",
                             "-fsingle-precision-constant", "-mfpmath=387",
                             "-fsso-struct", "-m32", "-mx32", "--target",
                             "-target"}) ||
        word == "-static" || word == "-static-pie" || word == "-nostdlib")
      obstacle = word.str();
  }
  if (!generatesCode)
    sources.clear();
}

/// `c++` takes a .c file for C++, but not one that follows `-x none`.
std::string CommandLine::languageOf(const Source &source) const {
  return isCxx && source.language == "none" ? "c++" : source.language;
}

CommandWords CommandLine::preprocess(const Source &source,
                                     const std::string &output) const {
  CommandWords command = preprocessorFlags;
  command.insert(command.end(),
                 {"-w", "-E", "-dD", "-dI", "-x", languageOf(source),
                  source.path, "-o", output});
  return command;
}

CommandWords CommandLine::recompile(
    const std::map<std::size_t, Replacement> &replacements) const {
  CommandWords command = words;
  for (const Source &source : reverse(sources)) {
    std::string language = languageOf(source);
    auto place = command.begin() + static_cast<std::ptrdiff_t>(source.position);
    if (auto found = replacements.find(source.position);
        found != replacements.end()) {
      language = found->second.isCxx ? "c++-cpp-output" : "cpp-output";
      *place = found->second.path;
    }
    place = command.insert(place + 1, {"-x", source.language}) - 1;
    command.insert(place, {"-x", language});
  }
  command.emplace_back("-w");
  return command;
}

} // namespace hetero::cc
