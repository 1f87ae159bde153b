#include "compiler/source/TransformScripts.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

constexpr std::array<StringLiteral, 3> kSequences = {
    "transform.named_sequence", "transform.sequence",
    "transform.with_pdl_patterns"};

/// Takes a word, a string, a comment or else one character from `text`.
StringRef takeToken(StringRef &text) {
  auto isInWord = [](char c) {
    return llvm::isAlnum(c) || StringRef("_.$@%#!^").contains(c);
  };
  size_t length = std::max<size_t>(text.take_while(isInWord).size(), 1);
  if (text.starts_with("//"))
    length = text.find_first_of("\r\n");
  if (text.front() == '"') {
    while (length < text.size() && text[length] != '"')
      length += text[length] == '\\' ? 2 : 1;
    ++length;
  }
  StringRef token = text.take_front(length);
  text = text.drop_front(token.size());
  return token;
}

/// Takes the rest of an op. It ends with a line that leaves no bracket open,
/// unless the next one cannot start an op.
void takeOp(StringRef &text) {
  for (int64_t depth = 0; !text.empty();) {
    if (depth == 0 && text.front() == '}')
      return;
    if (depth == 0 && text.front() == '\n') {
      StringRef next = text.ltrim();
      if (next.empty() || (!StringRef("{(-:").contains(next.front()) &&
                           !next.starts_with("attributes")))
        return;
      text = next;
    }
    char first = takeToken(text).front();
    depth += static_cast<int>(StringRef("([{").contains(first)) -
             static_cast<int>(StringRef(")]}").contains(first));
  }
}

/// Stands in for a named sequence in bytecode, whose body is never read.
struct SkippedSequence : Op<SkippedSequence, BytecodeOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SkippedSequence)
  using Op::Op;

  static constexpr StringLiteral getOperationName() { return kSequences[0]; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  static LogicalResult readProperties(DialectBytecodeReader &,
                                      OperationState &) {
    return success();
  }
  void writeProperties(DialectBytecodeWriter &) {}
};

struct SkippedDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SkippedDialect)

  static constexpr StringLiteral getDialectNamespace() { return "transform"; }
  explicit SkippedDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<SkippedDialect>()) {
    addOperations<SkippedSequence>();
  }
};

} // namespace

OwningOpRef<ModuleOp>
readWithoutScripts(const std::shared_ptr<llvm::SourceMgr> &sources,
                   MLIRContext *context) {
  context->loadDialect<SkippedDialect>();
  ParserConfig config(context, /*verifyAfterParse=*/false);
  BytecodeReader reader(*sources->getMemoryBuffer(sources->getMainFileID()),
                        config,
                        /*lazyLoad=*/true, sources);
  Block block;
  bool isRead = succeeded(reader.readTopLevel(
      &block, [](Operation *op) { return !isa<SkippedSequence>(op); }));
  // This erases the sequences. One that only declares a name has no body to
  // skip.
  if (failed(reader.finalize([](Operation *) { return false; })) || !isRead)
    return {};
  block.walk([](SkippedSequence declaration) { declaration.erase(); });
  return detail::constructContainerOpForParserIfNecessary<ModuleOp>(
      &block, context, UnknownLoc::get(context));
}

std::optional<std::string> blankTransformScripts(StringRef text) {
  std::optional<std::string> blanked;
  if (!text.contains("transform."))
    return blanked;
  for (StringRef rest = text; !rest.empty();) {
    StringRef token = takeToken(rest);
    // A string is an op's name only in front of its operands.
    if (!llvm::is_contained(kSequences,
                            rest.starts_with("(") ? token.trim('"') : token))
      continue;
    takeOp(rest);
    if (!blanked)
      blanked = text.str();
    std::replace_if(
        blanked->begin() + (token.begin() - text.begin()),
        blanked->begin() + (rest.begin() - text.begin()),
        [](char c) { return c != '\n'; }, ' ');
  }
  return blanked;
}

void dropScriptModules(ModuleOp module) {
  module->removeAttr("transform.with_named_sequence");
  for (auto nested : llvm::make_early_inc_range(module.getOps<ModuleOp>()))
    if (nested.getOps().empty())
      nested.erase();
  if (!llvm::hasSingleElement(module.getOps()))
    return;
  if (auto payload = dyn_cast<ModuleOp>(*module.getOps().begin())) {
    payload->remove();
    module.getBodyRegion().takeBody(payload.getBodyRegion());
    module->setAttrs(payload->getAttrDictionary());
    payload.erase();
  }
}

} // namespace hetero::compiler
