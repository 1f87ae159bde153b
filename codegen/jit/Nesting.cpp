#include "codegen/jit/Nesting.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

bool isWordCharacter(char c) {
  return llvm::isAlnum(c) || StringRef("_.$").contains(c);
}

/// Removes a comment, a string, a word, an arrow or one character from `text`.
StringRef takeToken(StringRef &text) {
  size_t length = 1;
  if (text.starts_with("//")) {
    length = text.find_first_of("\r\n");
  } else if (text.starts_with("->")) {
    length = 2;
  } else if (text.front() == '"') {
    while (length < text.size() && text[length] != '"')
      length += text[length] == '\\' ? 2 : 1;
    ++length;
  } else if (text.front() == '#' || text.front() == '!') {
    length =
        text.find_if([](char c) { return !isWordCharacter(c) && c != '-'; }, 1);
  } else if (isWordCharacter(text.front())) {
    length = text.find_if_not(isWordCharacter);
  }
  StringRef token = text.take_front(length);
  text = text.drop_front(token.size());
  return token;
}

/// Follows what the parser would have open: brackets, and the operators of an
/// affine expression, each of which is one more call.
class Depth {
public:
  /// Returns the depth that `token` reaches. `rest` is the text after it.
  size_t advance(StringRef token, StringRef rest) {
    size_t aliased = 0;
    if (token.size() > 1 && StringRef("#!").contains(token.front()))
      aliased = meetAlias(token, rest);
    else if (token == "mod" || token == "floordiv" || token == "ceildiv")
      meetPunctuation('*');
    else if (token.size() == 1)
      meetPunctuation(token.front());
    size_t depth = open.size() + aliased;
    deepestInAlias = std::max(deepestInAlias, depth);
    return depth;
  }

private:
  static constexpr char kOperator = '+';

  size_t meetAlias(StringRef name, StringRef rest) {
    if (!open.empty() || !rest.ltrim().starts_with("="))
      return aliasDepths.lookup(name);
    endAlias();
    alias = name;
    return 0;
  }

  void endAlias() {
    aliasDepths[std::exchange(alias, {})] = std::exchange(deepestInAlias, 0);
  }

  void endExpression() {
    while (!open.empty() && open.back() == kOperator)
      open.pop_back();
  }

  void meetPunctuation(char c) {
    if (StringRef("([{<").contains(c)) {
      open.push_back(c);
    } else if (StringRef("+-*").contains(c)) {
      if (!open.empty() && StringRef("([+").contains(open.back()))
        open.push_back(kOperator);
    } else if (c == ',') {
      endExpression();
    } else if (c == '>') {
      // Elsewhere it is the comparison of an affine set.
      if (!open.empty() && open.back() == '<')
        open.pop_back();
    } else if (StringRef(")]}").contains(c)) {
      while (!open.empty() && StringRef("<+").contains(open.pop_back_val())) {
      }
    } else if (c == '\n' && open.empty() && deepestInAlias > 0) {
      endAlias();
    }
  }

  SmallVector<char> open;
  llvm::StringMap<size_t> aliasDepths;
  StringRef alias; ///< The one that is being defined.
  size_t deepestInAlias = 0;
};

} // namespace

std::optional<size_t> findDeepNesting(StringRef text) {
  Depth depth;
  for (StringRef rest = text; !rest.empty();) {
    StringRef token = takeToken(rest);
    if (depth.advance(token, rest) > kMaxNesting)
      return token.begin() - text.begin();
  }
  return std::nullopt;
}

bool hasDeepRegions(Operation *root) {
  SmallVector<Operation *> level = {root};
  for (size_t depth = 0; depth <= kMaxNesting && !level.empty(); ++depth)
    for (Operation *op : std::exchange(level, {}))
      for (Region &region : op->getRegions())
        llvm::append_range(level, llvm::make_pointer_range(region.getOps()));
  return !level.empty();
}

} // namespace hetero::codegen
