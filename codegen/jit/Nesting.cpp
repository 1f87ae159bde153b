#include "codegen/jit/Nesting.h"

#include "dialects/hetero/Limits.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/IntegerSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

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

/// Of an attribute, a type or an affine expression, written out in full.
struct Extent {
  int64_t depth = 1, parts = 1;

  [[nodiscard]] bool fits() const {
    return depth <= ir::kMaxNesting && parts <= ir::kMaxAttributeParts;
  }
};

/// Meets each shared part once, and recurses no deeper than the limit.
class Measurer {
public:
  /// The first of the attributes, types and locations of `op` that does not
  /// fit.
  std::optional<Extent> findExcess(Operation *op) {
    SmallVector<Extent> extents = {measure(op->getAttrDictionary()),
                                   measure(LocationAttr(op->getLoc()))};
    for (Type type : op->getResultTypes())
      extents.push_back(measure(type));
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (Value argument : block.getArguments())
          extents.append({measure(argument.getType()),
                          measure(LocationAttr(argument.getLoc()))});
    const Extent *excess =
        llvm::find_if_not(extents, std::mem_fn(&Extent::fits));
    return excess == extents.end() ? std::nullopt : std::optional(*excess);
  }

private:
  static void forEachPart(Type type, auto visit) {
    type.walkImmediateSubElements(visit, visit);
  }
  static void forEachPart(Attribute attribute, auto visit) {
    attribute.walkImmediateSubElements(visit, visit);
    if (auto map = dyn_cast<AffineMapAttr>(attribute))
      llvm::for_each(map.getValue().getResults(), visit);
    if (auto set = dyn_cast<IntegerSetAttr>(attribute))
      llvm::for_each(set.getValue().getConstraints(), visit);
  }
  static void forEachPart(AffineExpr expression, auto visit) {
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(expression)) {
      visit(binary.getLHS());
      visit(binary.getRHS());
    }
  }

  template <typename Node>
  Extent measure(Node node, int64_t level = 0) {
    if (level > ir::kMaxNesting)
      return {.depth = level};
    if (auto found = known.find(node.getAsOpaquePointer());
        found != known.end())
      return found->second;
    Extent whole;
    forEachPart(node, [&](auto part) {
      if (!part || !whole.fits())
        return;
      Extent inner = measure(part, level + 1);
      whole = {std::max(whole.depth, inner.depth + 1),
               whole.parts + inner.parts};
    });
    return known[node.getAsOpaquePointer()] = whole;
  }

  DenseMap<const void *, Extent> known;
};

std::string nestsTooDeeply(const Twine &place) {
  return llvm::formatv("{0}: error: the program nests more than {1} deep",
                       place, ir::kMaxNesting);
}

} // namespace

std::optional<std::string> findDeepNesting(StringRef text, StringRef name) {
  Depth depth;
  for (StringRef rest = text; !rest.empty();) {
    StringRef token = takeToken(rest);
    if (depth.advance(token, rest) <= ir::kMaxNesting)
      continue;
    StringRef before = text.take_front(token.begin() - text.begin());
    return nestsTooDeeply(name + ":" + Twine(before.count('\n') + 1) + ":" +
                          Twine(before.size() - before.rfind('\n')));
  }
  return std::nullopt;
}

std::optional<std::string> findDeepNesting(Operation *root, StringRef name) {
  Measurer measurer;
  SmallVector<Operation *> level = {root};
  for (int64_t depth = 0; !level.empty(); ++depth)
    for (Operation *op : std::exchange(level, {})) {
      std::optional<Extent> excess = measurer.findExcess(op);
      if (depth > ir::kMaxNesting ||
          (excess && excess->depth > ir::kMaxNesting))
        return nestsTooDeeply(name);
      if (excess)
        return llvm::formatv(
            "{0}: error: a '{1}' has an attribute or type of "
            "more than {2} parts, with its aliases written out",
            name, op->getName(), ir::kMaxAttributeParts);
      for (Region &region : op->getRegions())
        llvm::append_range(level, llvm::make_pointer_range(region.getOps()));
    }
  return std::nullopt;
}

} // namespace hetero::codegen
