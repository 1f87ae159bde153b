#include "tools/hetero-cc/source/Preprocessed.h"

#include "clang/Lex/Lexer.h"
#include "llvm/ADT/STLExtras.h"

using namespace clang;

namespace hetero::cc {

/// Uses a real lexer, since a raw string may hold lines that look like
/// directives.
class Preprocessed::Scanner {
public:
  Scanner(Preprocessed &result, const std::string &text)
      : result(result), text(text) {}

  void scan() {
    LangOptions language;
    language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = true;
    language.RawStringLiterals = language.DollarIdents = true;
    Lexer lexer(SourceLocation::getFromRawEncoding(1), language, text.data(),
                text.data(), text.data() + text.size());
    Token token;
    lexer.LexFromRawLexer(token);
    while (token.isNot(tok::eof)) {
      std::size_t begin = offsetOf(token);
      bool isDirective = token.is(tok::hash) && token.isAtStartOfLine();
      std::vector<std::string> words;
      std::size_t end = 0;
      do {
        end = offsetOf(token) + token.getLength();
        if (isDirective)
          words.push_back(text.substr(offsetOf(token), token.getLength()));
        lexer.LexFromRawLexer(token);
      } while (token.isNot(tok::eof) && !token.isAtStartOfLine());
      if (systemDepth > 0)
        blank(result.clangText, begin, end);
      if (!isDirective)
        onCode(begin);
      else if (words.size() > 2)
        onDirective(words, begin, std::min(text.find('\n', end), text.size()));
    }
  }

private:
  static std::size_t offsetOf(const Token &token) {
    return token.getLocation().getRawEncoding() - 1;
  }

  static void blank(std::string &in, std::size_t begin, std::size_t end) {
    in.replace(begin, end - begin, end - begin, ' ');
  }

  static std::string unquote(StringRef literal) {
    std::string name;
    for (literal = literal.drop_front().drop_back(); !literal.empty();
         literal = literal.drop_front()) {
      literal.consume_front("\\");
      name += literal.take_front();
    }
    return name;
  }

  void onCode(std::size_t offset) {
    result.firstCode = std::min(result.firstCode, offset);
    for (; placedPragmas < result.pragmas.size(); ++placedPragmas)
      result.pragmas[placedPragmas].target = offset;
    includeLine = {};
  }

  /// `# LINE "FILE" FLAGS`, where 1 enters a file, 2 returns to one, and 3 says
  /// that it is the system's.
  void onMarker(ArrayRef<std::string> words, std::size_t end) {
    file = unquote(words[2]);
    result.markers[end + 1] = {file, std::stoi(words[1])};
    auto has = [&](StringRef flag) {
      return llvm::is_contained(words.drop_front(3), flag);
    };
    if (has("2") && systemDepth > 0)
      --systemDepth;
    if (!has("1"))
      return;
    if (systemDepth > 0 || (has("3") && !file.starts_with('<'))) {
      if (systemDepth++ == 0 && !includeLine.empty())
        restoreInclude();
    }
    includeLine = {};
  }

  void restoreInclude() {
    result.clangText.replace(includeLine.data() - text.data(),
                             includeLine.size(), includeLine);
    StringRef name = includeLine.substr(includeLine.find_first_of("<\"") + 1);
    StringRef folder = file;
    if (folder.consume_back(name.take_front(name.find_first_of(">\""))) &&
        !llvm::is_contained(result.systemFolders, folder))
      result.systemFolders.push_back(folder.str());
  }

  void onDirective(ArrayRef<std::string> words, std::size_t begin,
                   std::size_t end) {
    StringRef name = words[1];
    bool isForClang = false;
    if (llvm::isDigit(name.front())) {
      onMarker(words, end);
    } else if (name.starts_with("include") || name == "import") {
      blank(result.compilerText, begin, end);
      includeLine = StringRef(text).slice(begin, end);
    } else if (name == "define" || name == "undef") {
      blank(result.compilerText, begin, end);
      if (file == "<built-in>" && name == "define")
        result.builtins[words[2]] = words.size() > 3 ? words[3] : "";
      // The system's headers need the user's macros. One that names itself
      // would be expanded a second time.
      isForClang = file != "<built-in>" &&
                   !llvm::is_contained(words.drop_front(3), words[2]);
    } else if (name == "pragma" && (words[2] == "omp" || words[2] == "acc")) {
      if (systemDepth == 0)
        result.pragmas.push_back(
            {words.drop_front(2).vec(), begin, std::string::npos});
    } else {
      // Others, such as `#pragma unroll`, could stand where Clang refuses them.
      isForClang = words[2] == "pack" || words[2] == "scalar_storage_order" ||
                   words[2].ends_with("_macro");
    }
    if (!isForClang)
      blank(result.clangText, begin, end);
  }

  Preprocessed &result;
  const std::string &text;
  std::string file;
  int systemDepth = 0;
  StringRef includeLine;
  std::size_t placedPragmas = 0;
};

Preprocessed::Preprocessed(const std::string &text)
    : compilerText(text), clangText(text), markers{{0, {"<source>", 1}}} {
  Scanner(*this, text).scan();
}

SourcePlace Preprocessed::placeOf(std::size_t offset) const {
  auto [start, place] = *std::prev(markers.upper_bound(offset));
  place.line += StringRef(compilerText).slice(start, offset).count('\n');
  return place;
}

const std::string *Preprocessed::builtin(const std::string &name) const {
  auto found = builtins.find(name);
  return found == builtins.end() ? nullptr : &found->second;
}

} // namespace hetero::cc
