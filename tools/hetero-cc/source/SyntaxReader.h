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
  SyntaxNode statement(const clang::Stmt *statement);
  SyntaxNode statements(std::vector<const clang::Stmt *> pending);
  SyntaxNode branch(const clang::IfStmt &branch,
                    std::vector<const clang::Stmt *> pending);
  SyntaxNode loop(const clang::ForStmt &loop);
  SyntaxNode bind(const clang::VarDecl &variable, const clang::Expr *initial,
                  Frame &frame);
  SyntaxNode reference(const clang::DeclRefExpr &reference);
  SyntaxNode outer(const std::string &name, const std::string &text, CType type,
                   bool isLive = false);
  [[nodiscard]] std::string spell(const clang::VarDecl &variable) const;
  static const clang::Expr *copiedObject(const clang::Expr *initial);
  static bool neverReturns(const clang::Stmt *statement);
  static bool leavesEarly(const clang::Stmt *statement);

  // ReadCalls.cpp
  Frame enter(const clang::FunctionDecl *callee,
              llvm::ArrayRef<const clang::Expr *> arguments,
              SyntaxNode &sequence);
  void checkCaptures(const clang::CXXMethodDecl &lambda) const;
  SyntaxNode call(const clang::CallExpr &call);
  std::optional<SyntaxNode> clearArray(const clang::CallExpr &call);
  std::optional<SyntaxNode> libraryCall(const clang::CallExpr &call,
                                        const clang::FunctionDecl &callee);

  // ReadExpressions.cpp. An lvalue gives its address.
  SyntaxNode expression(const clang::Expr *expression);
  SyntaxNode condition(const clang::Expr *expression);
  SyntaxNode conversion(const clang::CastExpr &cast);
  SyntaxNode unary(const clang::UnaryOperator &unary);
  SyntaxNode binary(const clang::BinaryOperator &binary);
  SyntaxNode conditional(const clang::ConditionalOperator &conditional);
  SyntaxNode member(const clang::MemberExpr &member);
  SyntaxNode arithmetic(clang::BinaryOperatorKind opcode,
                        const clang::Expr *source, SyntaxNode left,
                        SyntaxNode right);
  template <typename Compute>
  SyntaxNode update(const clang::Expr &whole, const clang::Expr *target,
                    Compute compute);
  SyntaxNode advance(const clang::Expr *source, SyntaxNode pointer,
                     SyntaxNode count, Op op);
  SyntaxNode pointeeSize(const clang::Expr *pointer);
  SyntaxNode load(const clang::Expr *source, SyntaxNode address);
  static std::string nameOf(const clang::Expr *expression);
  std::optional<SyntaxNode> fold(const clang::Expr *expression);
  [[nodiscard]] CType typeOf(clang::QualType type) const;

  // ReadObjects.cpp
  [[nodiscard]] bool isSmallObject(clang::QualType type) const;
  /// As `typeOf`, where a reference or a small object is its address.
  [[nodiscard]] CType heldTypeOf(clang::QualType type) const;
  [[nodiscard]] SyntaxNode addressIn(int holder, std::int64_t bytes) const;
  int declareObject(clang::QualType type, bool isZeroed, SyntaxNode &sequence);
  void initialize(int holder, std::int64_t bytes, clang::QualType type,
                  SyntaxNode value, SyntaxNode &sequence);
  void construct(const clang::CXXConstructExpr &call, int holder,
                 SyntaxNode &sequence);
  SyntaxNode makeObject(const clang::Expr &source);

  // Builders.
  [[nodiscard]] SyntaxNode make(SyntaxNode::Kind kind,
                                std::vector<SyntaxNode> children,
                                std::int64_t value = 0) const;
  [[nodiscard]] SyntaxNode operation(Op op, CType type,
                                     std::vector<SyntaxNode> children,
                                     std::int64_t value = 0) const;
  [[nodiscard]] SyntaxNode constant(CType type, std::int64_t value) const;
  [[nodiscard]] SyntaxNode convert(SyntaxNode value, CType type) const;
  [[nodiscard]] SyntaxNode negate(SyntaxNode condition) const;
  [[nodiscard]] SyntaxNode slot(int variable) const;
  [[nodiscard]] SyntaxNode valueOf(int variable) const;
  int addVariable(llvm::StringRef name, CType type);
  /// Gives a new variable that holds `value`, and declares it in `sequence`.
  int hold(SyntaxNode value, SyntaxNode &sequence);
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
