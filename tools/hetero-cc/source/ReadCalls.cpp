// Calls, which are inlined unless they are of a known library function.

#include "tools/hetero-cc/source/SyntaxReader.h"

using namespace clang;

namespace hetero::cc {

using enum SyntaxNode::Kind;

namespace {

constexpr std::size_t kMaxCallDepth = 16;

/// Whether `code` uses `variable` in another way than to read its value.
bool mayChange(const Stmt *code, const ValueDecl *variable) {
  if (const auto *read = dyn_cast_or_null<ImplicitCastExpr>(code);
      !code || (read && read->getCastKind() == CK_LValueToRValue &&
                isa<DeclRefExpr>(read->getSubExpr()->IgnoreParens())))
    return false;
  if (const auto *name = dyn_cast<DeclRefExpr>(code))
    return name->getDecl() == variable;
  return llvm::any_of(code->children(), [&](const Stmt *child) {
    return mayChange(child, variable);
  });
}

} // namespace

/// `memset(array, 0, count * sizeof *array)`, as a loop.
std::optional<SyntaxNode> SyntaxReader::clearArray(const CallExpr &call) {
  const Expr *array = call.getArg(0)->IgnoreParenCasts();
  const auto *bytes = dyn_cast<BinaryOperator>(call.getArg(2)->IgnoreParens());
  std::optional<SyntaxNode> filler = fold(call.getArg(1));
  if (!filler || filler->value != 0 || !bytes || bytes->getOpcode() != BO_Mul ||
      !(array->getType()->isPointerType() || array->getType()->isArrayType()))
    return std::nullopt;
  QualType element(array->getType()->getPointeeOrArrayElementType(), 0);
  if (!element->isArithmeticType())
    return std::nullopt;
  CType type = typeOf(element);
  const Expr *size = bytes->getLHS(), *count = bytes->getRHS();
  auto isSize = [&](const Expr *factor) {
    std::optional<SyntaxNode> folded = fold(factor);
    return folded && folded->value == type.bytes();
  };
  if (isSize(count))
    std::swap(size, count);
  if (!isSize(size))
    return std::nullopt;

  SyntaxNode sequence = make(Sequence, {});
  int start = hold(expression(call.getArg(0)), sequence);
  int end = hold(convert(expression(count), kLong), sequence);
  int index = addVariable("", kLong);
  SyntaxNode distance = operation(
      Op::Mul, kLong, {valueOf(index), constant(kLong, type.bytes())});
  SyntaxNode clear = make(
      Assign, {operation(Op::Add, kLong, {valueOf(start), std::move(distance)}),
               constant(type, 0)});
  clear.name = nameOf(array);
  SyntaxNode next =
      operation(Op::Add, kLong, {valueOf(index), constant(kLong, 1)});
  sequence.children.push_back(make(
      For, {make(Declare, {constant(kLong, 0)}, index),
            operation(Op::Less, kBool, {valueOf(index), valueOf(end)}),
            make(Assign, {slot(index), std::move(next)}), std::move(clear)}));
  return make(Sequence, {std::move(sequence), valueOf(start)});
}

std::optional<SyntaxNode>
SyntaxReader::libraryCall(const CallExpr &call, const FunctionDecl &callee) {
  if (!callee.getIdentifier() || !callee.getBuiltinID())
    return std::nullopt;
  StringRef name = callee.getName();
  name.consume_front("__builtin_");
  if (llvm::is_contained<StringRef>(
          {"expect", "move", "forward", "addressof", "__addressof", "as_const"},
          name))
    return expression(call.getArg(0));
  if (name == "memset")
    return clearArray(call);
  if (name == "abs" || name == "labs" || name == "llabs") {
    SyntaxNode sequence = make(Sequence, {});
    SyntaxNode x = valueOf(hold(expression(call.getArg(0)), sequence));
    SyntaxNode opposite = operation(Op::Sub, x.type, {constant(x.type, 0), x});
    return make(Sequence,
                {sequence, operation(Op::Max, x.type, {x, opposite})});
  }
  for (auto [index, math] : llvm::enumerate(kMathFunctions)) {
    if (name != StringRef(math.name) && name != std::string(math.name) + "f")
      continue;
    SyntaxNode node = operation(Op::Function, typeOf(call.getType()), {},
                                static_cast<std::int64_t>(index));
    for (const Expr *argument : call.arguments())
      node.children.push_back(convert(expression(argument), node.type));
    return node;
  }
  return std::nullopt;
}

/// A lambda's body names the variables themselves, and not their captures.
void SyntaxReader::checkCaptures(const CXXMethodDecl &lambda) const {
  for (const LambdaCapture &capture : lambda.getParent()->captures()) {
    if (capture.getCaptureKind() == LCK_ByRef ||
        capture.getCaptureKind() == LCK_This)
      continue;
    const ValueDecl *variable =
        capture.capturesVariable() ? capture.getCapturedVar() : nullptr;
    bool isSame = variable && (variable->getType().isConstQualified() ||
                               (variable->getType()->isScalarType() &&
                                !variable->isInitCapture() &&
                                variable->getDeclContext() == &function &&
                                !mayChange(function.getBody(), variable)));
    if (!isSame)
      refuse("calls a lambda that has copied a variable which may change");
  }
  if (!lambda.getParent()->captures().empty() &&
      lambda.getParent()->getParent() != &function)
    refuse("calls a lambda from another function");
}

/// The frame for a call, whose parameters are declared in `sequence`.
SyntaxReader::Frame SyntaxReader::enter(const FunctionDecl *callee,
                                        ArrayRef<const Expr *> arguments,
                                        SyntaxNode &sequence) {
  const auto *method = dyn_cast<CXXMethodDecl>(callee);
  std::string name = callee->getNameAsString();
  if (!callee->hasBody(callee) || callee->isInvalidDecl() || callee->isWeak() ||
      callee->isVariadic() || (method && method->isVirtual()) ||
      frames.size() == kMaxCallDepth ||
      arguments.size() != callee->getNumParams())
    refuse("calls '" + name + "', which cannot be inlined");
  Frame frame{callee};
  for (auto [parameter, argument] : llvm::zip(callee->parameters(), arguments))
    sequence.children.push_back(bind(*parameter, argument, frame));
  return frame;
}

SyntaxNode SyntaxReader::call(const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  if (!callee)
    refuse("calls a function through a pointer");
  if (std::optional<SyntaxNode> known = libraryCall(call, *callee))
    return *known;

  const auto *method = dyn_cast<CXXMethodDecl>(callee);
  SyntaxNode sequence = make(Sequence, {});
  ArrayRef<const Expr *> arguments(call.getArgs(), call.getNumArgs());
  const Expr *object = nullptr;
  if (const auto *memberCall = dyn_cast<CXXMemberCallExpr>(&call))
    object = memberCall->getImplicitObjectArgument();
  else if (method && isa<CXXOperatorCallExpr>(call))
    object = arguments.consume_front();
  int self = -1;
  if (method && method->getParent()->isLambda())
    checkCaptures(*method);
  else if (object)
    self = hold(expression(object), sequence);
  Frame frame = enter(callee, arguments, sequence);

  bool givesValue = call.isPRValue() && !call.getType()->isVoidType();
  int result = addVariable(callee->getNameAsString(),
                           givesValue ? heldTypeOf(call.getType()) : kLong);
  frame.self = self;
  frame.result = result;
  sequence.children.push_back(make(Declare, {}, result));
  frames.push_back(std::move(frame));
  sequence.children.push_back(statement(frames.back().callee->getBody()));
  frames.pop_back();
  return make(Sequence, {std::move(sequence), valueOf(result)});
}

} // namespace hetero::cc
