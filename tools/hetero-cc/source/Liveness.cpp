// Clang's own analysis would not do, since it sees no pragmas: an assignment in
// a later parallel loop may go to a private copy. So an assignment here covers
// only the rest of its own block or `for` statement.

#include "tools/hetero-cc/source/Liveness.h"

#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"

using namespace clang;

namespace hetero::cc {
namespace {

class UseFinder {
public:
  UseFinder(const VarDecl &variable, const Stmt &nest)
      : variable(variable), nest(nest) {}

  /// `isFresh` says that the variable's value cannot have come from the nest.
  bool mayRead(const Stmt *statement, bool isFresh) {
    if (!statement || statement == &nest ||
        isa<UnaryExprOrTypeTraitExpr>(statement))
      return false;
    // The uses that are known to be harmless are handled by their parents.
    if (names(statement))
      return true;
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement))
      return llvm::any_of(lambda->capture_inits(), [&](const Expr *capture) {
        return mayRead(capture, isFresh);
      });
    if (isa<CompoundStmt>(statement))
      return mayReadInOrder(*statement, isFresh);
    if (isEntered(statement))
      isFresh = false;
    if (const auto *loop = dyn_cast<ForStmt>(statement))
      return mayReadInLoop(*loop, isFresh);

    bool isFirst = true;
    for (const Stmt *child : statement->children()) {
      bool isTarget = std::exchange(isFirst, false) && assigns(statement);
      if (isTarget)
        continue;
      if (names(child) && keepsNoAddress(*statement) ? !isFresh
                                                     : mayRead(child, isFresh))
        return true;
    }
    return false;
  }

private:
  bool mayReadInOrder(const Stmt &block, bool isFresh) {
    for (const Stmt *child : block.children()) {
      if (mayRead(child, isFresh))
        return true;
      isFresh = !isEntered(child) && (isFresh || overwrites(child));
    }
    return false;
  }

  bool mayReadInLoop(const ForStmt &loop, bool isFresh) {
    if (mayRead(loop.getInit(), isFresh))
      return true;
    isFresh |= overwrites(loop.getInit()) && !isEntered(&loop);
    return mayRead(loop.getCond(), isFresh) ||
           mayRead(loop.getInc(), isFresh) || mayRead(loop.getBody(), isFresh);
  }

  bool names(const Stmt *statement) const {
    const auto *expression = dyn_cast_or_null<Expr>(statement);
    if (!expression)
      return false;
    expression = expression->IgnoreParens();
    if (const auto *cast = dyn_cast<ImplicitCastExpr>(expression);
        cast && cast->getCastKind() == CK_NoOp)
      return names(cast->getSubExpr());
    const auto *reference = dyn_cast<DeclRefExpr>(expression);
    return reference && reference->getDecl() == &variable;
  }

  static bool keepsNoAddress(const Stmt &user) {
    if (const auto *cast = dyn_cast<CastExpr>(&user))
      return cast->getCastKind() == CK_LValueToRValue ||
             cast->getCastKind() == CK_ToVoid;
    if (const auto *unary = dyn_cast<UnaryOperator>(&user))
      return unary->isIncrementDecrementOp();
    if (const auto *call = dyn_cast<CallExpr>(&user)) {
      const FunctionDecl *callee = call->getDirectCallee();
      return callee && callee->isInStdNamespace() && callee->getIdentifier() &&
             (callee->getName() == "min" || callee->getName() == "max");
    }
    return isa<CompoundAssignOperator>(user);
  }

  bool assigns(const Stmt *statement) const {
    const auto *binary = dyn_cast_or_null<BinaryOperator>(statement);
    return binary && binary->getOpcode() == BO_Assign &&
           names(binary->getLHS());
  }

  bool overwrites(const Stmt *statement) const {
    if (const auto *declarations = dyn_cast_or_null<DeclStmt>(statement))
      return llvm::is_contained(declarations->decls(), &variable);
    const auto *binary = dyn_cast_or_null<BinaryOperator>(statement);
    if (binary && binary->isCommaOp())
      return overwrites(binary->getLHS()) || overwrites(binary->getRHS());
    return assigns(statement);
  }

  /// Whether control can get into it from the nest, other than at its start.
  bool isEntered(const Stmt *statement) const {
    if (!statement)
      return false;
    return statement == &nest || isa<LabelStmt, SwitchCase>(statement) ||
           llvm::any_of(statement->children(),
                        [&](const Stmt *child) { return isEntered(child); });
  }

  const VarDecl &variable;
  const Stmt &nest;
};

} // namespace

bool isLiveAfter(const VarDecl &variable, const Stmt &nest,
                 const FunctionDecl &function) {
  return !variable.hasLocalStorage() || variable.hasAttr<CleanupAttr>() ||
         variable.getParentFunctionOrMethod() != &function ||
         UseFinder(variable, nest).mayRead(function.getBody(), true);
}

} // namespace hetero::cc
