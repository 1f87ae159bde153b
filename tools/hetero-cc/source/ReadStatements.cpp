// Statements and variables.

#include "tools/hetero-cc/source/Liveness.h"
#include "tools/hetero-cc/source/SyntaxReader.h"

#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace hetero::cc {

using enum SyntaxNode::Kind;

namespace {

constexpr std::size_t kMaxVariables = 4096;

/// Whether the function declares something called `name`, other than `except`.
bool declaresOther(const DeclContext *scope, DeclarationName name,
                   const Decl *except) {
  auto isOther = [&](const Decl *each) {
    const auto *named = dyn_cast<NamedDecl>(each);
    return named && named != except && named->getDeclName() == name;
  };
  for (; scope && !scope->isFileContext(); scope = scope->getParent())
    if (const auto *function = dyn_cast<FunctionDecl>(scope);
        function && (llvm::any_of(function->decls(), isOther) ||
                     llvm::any_of(function->parameters(), isOther)))
      return true;
  return false;
}

} // namespace

/// The object that `initial` copies bit for bit, or null.
const Expr *SyntaxReader::copiedObject(const Expr *initial) {
  initial = initial->IgnoreParens();
  if (const auto *cast = dyn_cast<ImplicitCastExpr>(initial);
      cast && cast->getCastKind() == CK_LValueToRValue)
    return cast->getSubExpr();
  const auto *construct = dyn_cast<CXXConstructExpr>(initial);
  if (construct && construct->getConstructor()->isCopyOrMoveConstructor() &&
      construct->getConstructor()->isTrivial() &&
      !construct->getType().isDestructedType())
    return construct->getArg(0);
  return nullptr;
}

Syntax SyntaxReader::read() {
  syntax.body = statement(&nest);
  return std::move(syntax);
}

void SyntaxReader::refuse(const std::string &what) const {
  if (frames.size() == 1)
    throw Kept("it " + what);
  throw Kept("it calls '" + frames[1].callee->getNameAsString() + "', which " +
             what);
}

SyntaxNode SyntaxReader::make(SyntaxNode::Kind kind,
                              std::vector<SyntaxNode> children,
                              std::int64_t value) const {
  CType type = children.empty() ? kLong : children.back().type;
  return {kind, Op::Constant, type, value, std::move(children), offset};
}

SyntaxNode SyntaxReader::operation(Op op, CType type,
                                   std::vector<SyntaxNode> children,
                                   std::int64_t value) const {
  return {Operation, op, type, value, std::move(children), offset};
}

SyntaxNode SyntaxReader::constant(CType type, std::int64_t value) const {
  return operation(Op::Constant, type, {},
                   type.isFloat() ? value : loops::wrap(type, value));
}

SyntaxNode SyntaxReader::convert(SyntaxNode value, CType type) const {
  if (value.type == type)
    return value;
  if (type == kBool)
    return operation(Op::NotEqual, kBool, {value, constant(value.type, 0)});
  return operation(Op::Cast, type, {std::move(value)});
}

SyntaxNode SyntaxReader::negate(SyntaxNode condition) const {
  return operation(Op::Xor, kBool, {std::move(condition), constant(kBool, 1)});
}

SyntaxNode SyntaxReader::slot(int variable) const {
  return operation(Op::Slot, kLong, {}, variable);
}

SyntaxNode SyntaxReader::valueOf(int variable) const {
  return operation(Op::Load, syntax.variables[variable].type, {slot(variable)});
}

int SyntaxReader::addVariable(StringRef name, CType type) {
  if (syntax.variables.size() == kMaxVariables)
    throw Kept("it is too long");
  syntax.variables.push_back({name.str(), type});
  return static_cast<int>(syntax.variables.size()) - 1;
}

int SyntaxReader::hold(SyntaxNode value, SyntaxNode &sequence) {
  int variable = addVariable("", value.type);
  sequence.children.push_back(make(Declare, {std::move(value)}, variable));
  return variable;
}

SyntaxNode SyntaxReader::outer(const std::string &name, const std::string &text,
                               CType type, bool isLive) {
  for (auto [index, variable] : llvm::enumerate(syntax.variables))
    if (variable.expression == text)
      return slot(static_cast<int>(index));
  syntax.variables.push_back({name, type, text, isLive});
  return slot(static_cast<int>(syntax.variables.size()) - 1);
}

/// How code just before the nest names a variable from outside it.
std::string SyntaxReader::spell(const VarDecl &variable) const {
  std::string name = variable.getNameAsString();
  if (context.getLangOpts().CPlusPlus && !variable.isLocalVarDeclOrParm()) {
    PrintingPolicy policy(context.getLangOpts());
    policy.SuppressUnwrittenScope = true;
    name = "::";
    llvm::raw_string_ostream stream(name);
    variable.getNameForDiagnostic(stream, policy, /*Qualified=*/true);
  } else if (frames.size() > 1) {
    const DeclContext *owner = variable.getParentFunctionOrMethod();
    if ((owner && owner != &function) ||
        declaresOther(&function, variable.getDeclName(), &variable))
      refuse("uses a '" + name + "' that is out of the nest's reach");
  }
  return name;
}

SyntaxNode SyntaxReader::reference(const DeclRefExpr &reference) {
  const auto *variable = dyn_cast<VarDecl>(reference.getDecl());
  std::string name = reference.getDecl()->getNameAsString();
  if (!variable || variable->isInvalidDecl())
    refuse("uses '" + name + "', which is no plain variable");
  if (variable->getTLSKind() != VarDecl::TLS_None)
    refuse("uses the thread-local variable '" + name + "'");
  QualType type = variable->getType();
  bool isScalar = type->isScalarType();

  // Only a lambda finds a variable in another frame than its own.
  for (const Frame &frame : llvm::reverse(frames))
    if (auto found = frame.variables.find(variable);
        found != frame.variables.end())
      return isScalar ? slot(found->second) : valueOf(found->second);

  std::string text = spell(*variable);
  if (isScalar)
    return outer(name, text, typeOf(type),
                 isLiveAfter(*variable, nest, function));
  syntax.objectNames.insert(name);
  text = context.getLangOpts().CPlusPlus ? "__builtin_addressof(" + text + ")"
                                         : "&" + text;
  return operation(Op::Load, kLong, {outer("&" + name, text, kLong)});
}

/// Declares `variable` in `frame`. `initial` is read in the current frame.
SyntaxNode SyntaxReader::bind(const VarDecl &variable, const Expr *initial,
                              Frame &frame) {
  QualType type = variable.getType();
  std::string name = variable.getNameAsString();
  if (!variable.hasLocalStorage() || variable.hasAttr<CleanupAttr>())
    refuse("declares '" + name + "', which is no plain local variable");
  std::vector<SyntaxNode> value;
  CType scalar = type->isScalarType() ? typeOf(type) : kLong;
  if (type->isScalarType() || type->isReferenceType() ||
      (initial && isSmallObject(type))) {
    if (initial)
      value.push_back(convert(expression(initial), scalar));
  } else if (const Expr *object = initial ? copiedObject(initial) : nullptr) {
    value.push_back(operation(Op::Copy, kLong, {expression(object)}));
  } else {
    refuse("declares the array or object '" + name + "'");
  }
  // The statements after an early exit may be read twice.
  auto [entry, isNew] = frame.variables.try_emplace(&variable);
  if (isNew)
    entry->second = addVariable(name, scalar);
  return make(Declare, std::move(value), entry->second);
}

bool SyntaxReader::leavesEarly(const Stmt *statement) {
  if (!statement || isa<ForStmt, LambdaExpr>(statement))
    return false;
  return isa<ReturnStmt, ContinueStmt, BreakStmt, GotoStmt>(statement) ||
         llvm::any_of(statement->children(), leavesEarly);
}

bool SyntaxReader::neverReturns(const Stmt *statement) {
  if (const auto *block = dyn_cast_or_null<CompoundStmt>(statement))
    return !block->body_empty() && neverReturns(block->body_back()) &&
           !leavesEarly(block);
  const auto *expression = dyn_cast_or_null<Expr>(statement);
  if (!expression)
    return false;
  expression = expression->IgnoreImplicit()->IgnoreParenCasts();
  const auto *call = dyn_cast<CallExpr>(expression);
  return isa<CXXThrowExpr>(expression) ||
         (call && call->getDirectCallee() &&
          call->getDirectCallee()->isNoReturn());
}

SyntaxNode SyntaxReader::loop(const ForStmt &loop) {
  if (!loop.getCond() || !loop.getInc() || loop.getConditionVariable())
    refuse("has a loop that does not count from one bound to another");
  std::size_t start = offset;
  SyntaxNode node =
      make(For, {statement(loop.getInit()), condition(loop.getCond()),
                 expression(loop.getInc())});
  ++frames.back().loopDepth;
  node.children.push_back(statement(loop.getBody()));
  --frames.back().loopDepth;
  node.offset = start;
  return node;
}

/// Both arms go on with `pending`.
SyntaxNode SyntaxReader::branch(const IfStmt &branch,
                                std::vector<const Stmt *> pending) {
  if (branch.getInit() || branch.getConditionVariable() || branch.isConsteval())
    refuse("has an 'if' with a declaration in it");
  SyntaxNode test = condition(branch.getCond());
  auto arm = [&](const Stmt *first) {
    std::vector<const Stmt *> all = pending;
    all.push_back(first);
    return statements(std::move(all));
  };
  if (bool isTrue = false;
      !branch.getCond()->HasSideEffects(context) &&
      branch.getCond()->EvaluateAsBooleanCondition(isTrue, context))
    return arm(isTrue ? branch.getThen() : branch.getElse());
  if (neverReturns(branch.getElse()))
    return make(Sequence, {make(Require, {test}), arm(branch.getThen())});
  if (neverReturns(branch.getThen()))
    return make(Sequence,
                {make(Require, {negate(test)}), arm(branch.getElse())});
  return operation(Op::Select, kLong,
                   {test, arm(branch.getThen()), arm(branch.getElse())});
}

SyntaxNode SyntaxReader::statement(const Stmt *statement) {
  return statements({statement});
}

/// `pending` is a stack of what is left of a function or of a loop's body. With
/// it, `return` and `continue` become plain branches.
SyntaxNode SyntaxReader::statements(std::vector<const Stmt *> pending) {
  SyntaxNode sequence = make(Sequence, {});
  std::vector<SyntaxNode> &out = sequence.children;
  while (!pending.empty()) {
    const Stmt *next = pending.back();
    pending.pop_back();
    if (!next || isa<NullStmt>(next))
      continue;
    if (frames.size() == 1 && next->getBeginLoc().isFileID())
      offset = context.getSourceManager().getFileOffset(next->getBeginLoc());

    if (const auto *block = dyn_cast<CompoundStmt>(next)) {
      pending.insert(pending.end(), block->body_rbegin(), block->body_rend());
    } else if (const auto *attributed = dyn_cast<AttributedStmt>(next)) {
      pending.push_back(attributed->getSubStmt());
    } else if (const auto *declarations = dyn_cast<DeclStmt>(next)) {
      for (const Decl *declaration : declarations->decls()) {
        // `bind` may inline calls, which moves the frames.
        Frame frame = frames.back();
        if (const auto *variable = dyn_cast<VarDecl>(declaration))
          out.push_back(bind(*variable, variable->getInit(), frame));
        frames.back() = std::move(frame);
      }
    } else if (const auto *value = dyn_cast<Expr>(next)) {
      out.push_back(expression(value));
    } else if (const auto *counted = dyn_cast<ForStmt>(next)) {
      out.push_back(loop(*counted));
    } else if (const auto *test = dyn_cast<IfStmt>(next)) {
      out.push_back(branch(*test, leavesEarly(test)
                                      ? std::exchange(pending, {})
                                      : std::vector<const Stmt *>()));
    } else if (const auto *once = dyn_cast<DoStmt>(next);
               once && !leavesEarly(once) && fold(once->getCond()) &&
               fold(once->getCond())->value == 0) {
      pending.push_back(once->getBody());
    } else if (isa<ContinueStmt>(next) && frames.back().loopDepth > 0) {
      break;
    } else if (const auto *exit = dyn_cast<ReturnStmt>(next);
               exit && frames.size() > 1 && frames.back().loopDepth == 0) {
      int result = frames.back().result;
      if (const Expr *returned = exit->getRetValue())
        out.push_back(make(Assign, {slot(result), expression(returned)}));
      break;
    } else if (isa<BreakStmt, ContinueStmt, ReturnStmt, GotoStmt>(next)) {
      refuse("leaves a loop early");
    } else if (isa<WhileStmt, DoStmt, CXXForRangeStmt>(next)) {
      refuse("has a loop that does not count from one bound to another");
    } else {
      refuse(std::string("has a statement of the kind ") +
             next->getStmtClassName());
    }
  }
  return sequence;
}

} // namespace hetero::cc
