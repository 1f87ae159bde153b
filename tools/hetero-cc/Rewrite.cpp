// A nest becomes
//
//   { int done = 0;
//     { ...collect the roots...  done = hetero_cc_run(&state, "PLAN", roots); }
//     if (!done)
//   #pragma ...
//       the nest, untouched
//   }
//
// and line markers keep every line of the user's where it was.

#include "tools/hetero-cc/Rewrite.h"

#include "hetero/Error.h"
#include "hetero/Jit.h"
#include "tools/hetero-cc/source/FindNests.h"
#include "tools/hetero-cc/translate/Translate.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace hetero::cc {
namespace {

/// Valid in every version of C and C++. Weak references add nothing to the
/// link, and cannot clash with the program's own declarations. A static program
/// has no loader, which `getauxval(AT_BASE)` tells.
/// Macros are gone at this stage, so 1 is RTLD_LAZY, 2 acquire and 3 release.
constexpr llvm::StringRef kPrelude = R"(
union hetero_cc_root { long integer; double real; };
static void *hetero_cc_open(const char *, int) __attribute__((__weakref__("dlopen")));
static void *hetero_cc_find(void *, const char *) __attribute__((__weakref__("dlsym")));
static unsigned long hetero_cc_aux(unsigned long) __attribute__((__weakref__("getauxval")));
static int *hetero_cc_errno(void) __attribute__((__weakref__("__errno_location")));
static int hetero_cc_run(void **state, const char *plan, const void *roots) {
  static void *entry;
  void *found = __atomic_load_n(&entry, 2);
  if (!found) {
    if (hetero_cc_open && hetero_cc_find && hetero_cc_aux && hetero_cc_errno) {
      int before = *hetero_cc_errno();
      void *library = 0;
      if (hetero_cc_aux(7) && !(library = hetero_cc_open(hetero_cc_path, 1)))
        library = hetero_cc_open(hetero_cc_name, 1);
      found = library ? hetero_cc_find(library, "hetero_loops_run") : library;
      *hetero_cc_errno() = before;
    }
    found = found ? found : (void *)&entry;
    __atomic_store_n(&entry, found, 3);
  }
  return found != (void *)&entry &&
         ((int (*)(void **, const char *, const void *))found)(state, plan, roots);
})";

/// A string literal of C. Octal escapes also keep trigraphs out.
std::string quote(llvm::StringRef text) {
  std::string literal = "\"";
  for (unsigned char each : text) {
    if (llvm::isPrint(each) && each != '"' && each != '\\' && each != '?')
      literal += static_cast<char>(each);
    else
      literal += {'\\', static_cast<char>('0' + (each >> 6)),
                  static_cast<char>('0' + (each >> 3 & 7)),
                  static_cast<char>('0' + (each & 7))};
  }
  return literal + "\"";
}

std::string callFor(const Translation &translation, const Instance &instance) {
  std::string code;
  llvm::raw_string_ostream out(code);
  // Compilers accept `if constexpr` before C++17 too, with a warning.
  if (!instance.selector.empty())
    out << "if constexpr (" << instance.selector << ") ";
  out << "{ static void *hetero_cc_state; union hetero_cc_root hetero_cc_roots["
      << translation.roots.size() << "]; ";
  for (auto [index, root] : llvm::enumerate(translation.roots))
    out << "hetero_cc_roots[" << index
        << (root.type.isFloat() ? "].real = " : "].integer = (long)")
        << root.expression << "; ";
  out << "hetero_cc_done = hetero_cc_run(&hetero_cc_state, "
      << quote(loops::encode(translation.plan)) << ", hetero_cc_roots); } ";
  return code;
}

/// Throws `Kept` unless the compiler takes the nest.
void checkProgram(const loops::Plan &plan) {
  try {
    jit(Device::named("host"), plan.program, {.sourceName = plan.place});
  } catch (const Error &error) {
    llvm::StringRef reason = llvm::StringRef(error.what()).split('\n').first;
    for (llvm::StringRef lead : {"error: ", "cannot raise this loop nest: "})
      if (reason.contains(lead))
        reason = reason.split(lead).second;
    throw Kept(reason.str());
  }
}

class Rewriter {
public:
  Rewriter(const std::string &text, const CommandLine &command)
      : source(text), command(command) {
    for (const Pragma &pragma : source.pragmas)
      directives.emplace_back(pragma);
  }

  Rewritten run(const std::string &library) {
    result.isCxx = source.builtin("__cplusplus") != nullptr;
    std::set<std::size_t> starts;
    for (auto [index, directive] : llvm::enumerate(directives))
      if (marksNest(index))
        starts.insert(directive.target);
    if (starts.empty())
      return result;

    std::map<std::size_t, MarkedStatement> found;
    std::string obstacle = "it is in no function that Hetero can read";
    try {
      checkTarget();
      found = findNests(source, starts, command.clangFlags);
    } catch (const Kept &kept) {
      obstacle = kept.what();
    }
    std::size_t done = 0;
    for (auto [index, mark] : llvm::enumerate(directives)) {
      if (mark.offset < done || !marksNest(index))
        continue;
      auto statement = found.find(mark.target);
      done = statement == found.end() ? mark.target : statement->second.end;
      if (statement == found.end())
        report(mark, false, obstacle);
      else
        rewriteNest(index, statement->second);
    }
    if (!insertions.empty())
      assemble(library);
    return result;
  }

private:
  /// A bare `omp parallel` counts if the next pragma shares out a loop.
  [[nodiscard]] bool marksNest(std::size_t index) const {
    const Directive &mark = directives[index];
    if (!mark.isMark())
      return false;
    if (!mark.isOpenMp || !mark.has("parallel") || mark.sharesAmongThreads())
      return true;
    return index + 1 < directives.size() && !directives[index + 1].isMark() &&
           directives[index + 1].sharesAmongThreads();
  }

  void checkTarget() const {
    if (!command.obstacle.empty())
      throw Kept("it is compiled with " + command.obstacle);
    const std::string *pointerBytes = source.builtin("__SIZEOF_POINTER__");
    if (!source.builtin("__linux__") || !source.builtin(HETERO_ARCH_MACRO) ||
        !pointerBytes || *pointerBytes != "8")
      throw Kept("it is compiled for another kind of machine");
    // Clang would read the plain meaning of what these change.
    if (llvm::StringRef(source.clangText).contains("scalar_storage_order"))
      throw Kept("the file uses scalar_storage_order");
    for (const Directive &directive : directives)
      if (directive.has("variant"))
        throw Kept("the file uses 'declare variant'");
  }

  void report(const Directive &mark, bool isOffloaded, std::string detail,
              std::string mlir = {}) {
    SourcePlace place = source.placeOf(mark.offset);
    result.verdicts.push_back({place.file + ":" + std::to_string(place.line),
                               isOffloaded, std::move(detail),
                               std::move(mlir)});
  }

  void rewriteNest(std::size_t first, const MarkedStatement &statement) {
    const Directive &mark = directives[first];
    std::vector<Directive> own;
    for (const Directive &each : llvm::drop_begin(directives, first))
      if (each.offset < statement.end)
        own.push_back(each);
    if (statement.instances.empty())
      report(mark, false, "its template is never instantiated");

    std::string calls;
    for (const Instance &instance : statement.instances) {
      std::string suffix =
          instance.arguments.empty() ? "" : " [" + instance.arguments + "]";
      std::string mlir;
      try {
        if (!instance.syntax)
          throw Kept(instance.reason);
        Translation translation = translate(*instance.syntax, own, source);
        mlir = translation.plan.program;
        checkProgram(translation.plan);
        calls += callFor(translation, instance);
        report(mark, true, translation.summary + suffix, mlir);
      } catch (const Kept &kept) {
        report(mark, false, kept.what() + suffix, mlir);
      }
    }
    if (calls.empty())
      return;
    insertions[mark.offset] +=
        "{ int hetero_cc_done = 0; " + calls + "if (!hetero_cc_done)";
    insertions[statement.end] += "}";
  }

  void assemble(const std::string &library) {
    // The first token is at file scope.
    insertions[source.firstCode] =
        "static const char hetero_cc_path[] = " + quote(library) +
        ", hetero_cc_name[] = " + quote(llvm::sys::path::filename(library)) +
        ";" + kPrelude.str();
    std::size_t done = 0;
    for (const auto &[offset, code] : insertions) {
      SourcePlace place = source.placeOf(offset);
      result.text += source.compilerText.substr(done, offset - done) + code +
                     "\n# " + std::to_string(place.line) + " " +
                     quote(place.file) + "\n";
      done = offset;
    }
    result.text += source.compilerText.substr(done);
  }

  Preprocessed source;
  const CommandLine &command;
  std::vector<Directive> directives;
  std::map<std::size_t, std::string> insertions;
  Rewritten result;
};

} // namespace

Rewritten rewrite(const std::string &preprocessed, const CommandLine &command,
                  const std::string &library) {
  // Most files have no such pragma, and need not even be scanned.
  llvm::StringRef text = preprocessed;
  if (!text.contains("pragma omp") && !text.contains("pragma acc"))
    return {};
  return Rewriter(preprocessed, command).run(library);
}

} // namespace hetero::cc
