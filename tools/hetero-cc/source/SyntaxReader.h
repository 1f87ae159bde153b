// Turns Clang's tree of one statement into a `Syntax`. It knows a list of
// constructs, and throws `Kept` at any other.
//
// `std::vector`, `std::array` and the user's own matrix classes need no special
// case: their accessors are inlined down to pointers and members' offsets.

#ifndef HETERO_TOOLS_HETERO_CC_SOURCE_SYNTAXREADER_H
#define HETERO_TOOLS_HETERO_CC_SOURCE_SYNTAXREADER_H

#include "tools/hetero-cc/source/Syntax.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"

#include <map>

namespace hetero::cc {

class SyntaxReader {
public:
  SyntaxReader(clang::ASTContext &context, const clang::FunctionDecl &function,
               const clang::Stmt &nest)
      : context(context), function(function), nest(nest) {}

  Syntax read();

private:
  /// The nest itself, or a call that is being inlined.
  struct Frame {
    const clang::FunctionDecl *callee = nullptr;
    /// A reference's or an object's variable holds an address.
    std::map<const clang::ValueDecl *, int> variables;
    int self = -1, result = -1;
    int loopDepth = 0;
  };

  // ReadStatements.cpp
  Node statement(const clang::Stmt *statement);
  Node statements(std::vector<const clang::Stmt *> pending);
  Node branch(const clang::IfStmt &branch,
              std::vector<const clang::Stmt *> pending);
  Node loop(const clang::ForStmt &loop);
  Node bind(const clang::VarDecl &variable, const clang::Expr *initial,
            Frame &frame);
  Node call(const clang::CallExpr &call);
  std::optional<Node> libraryCall(const clang::CallExpr &call,
                                  const clang::FunctionDecl &callee);
  Node reference(const clang::DeclRefExpr &reference);
  Node outer(const std::string &name, const std::string &text, ScalarType type,
             bool isLive = false);
  [[nodiscard]] std::string spell(const clang::VarDecl &variable) const;
  static bool neverReturns(const clang::Stmt *statement);
  static bool leavesEarly(const clang::Stmt *statement);

  // ReadExpressions.cpp. An lvalue gives its address.
  Node expression(const clang::Expr *expression);
  Node condition(const clang::Expr *expression);
  Node conversion(const clang::CastExpr &cast);
  Node unary(const clang::UnaryOperator &unary);
  Node binary(const clang::BinaryOperator &binary);
  Node conditional(const clang::ConditionalOperator &conditional);
  Node member(const clang::MemberExpr &member);
  Node arithmetic(clang::BinaryOperatorKind opcode, const clang::Expr *source,
                  Node left, Node right);
  template <typename Compute>
  Node update(const clang::Expr &whole, const clang::Expr *target,
              Compute compute);
  Node advance(const clang::Expr *source, Node pointer, Node count, Op op);
  Node pointeeSize(const clang::Expr *pointer);
  Node load(const clang::Expr *source, Node address);
  std::optional<Node> fold(const clang::Expr *expression);
  [[nodiscard]] ScalarType typeOf(clang::QualType type) const;

  // Builders.
  [[nodiscard]] Node make(Node::Kind kind, std::vector<Node> children,
                          std::int64_t value = 0) const;
  [[nodiscard]] Node operation(Op op, ScalarType type,
                               std::vector<Node> children,
                               std::int64_t value = 0) const;
  [[nodiscard]] Node constant(ScalarType type, std::int64_t value) const;
  [[nodiscard]] Node convert(Node value, ScalarType type) const;
  [[nodiscard]] Node negate(Node condition) const;
  [[nodiscard]] Node slot(int variable) const;
  [[nodiscard]] Node valueOf(int variable) const;
  int addVariable(llvm::StringRef name, ScalarType type);
  /// Gives a new variable that holds `value`, and declares it in `sequence`.
  int hold(Node value, Node &sequence);
  [[noreturn]] void refuse(const std::string &what) const;

  clang::ASTContext &context;
  const clang::FunctionDecl &function;
  const clang::Stmt &nest;
  Syntax syntax;
  std::vector<Frame> frames{1};
  std::size_t offset = 0;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_SOURCE_SYNTAXREADER_H
