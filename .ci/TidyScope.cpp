// A clang plugin that keeps clang-tidy's work to the project's own code.
//
// The first check that asks for a node's parent makes clang map the whole
// translation unit, which with MLIR's headers takes ten times as long as all
// the checks together. A traversal scope, as clangd sets one, prevents that.

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {

struct ScopeConsumer : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    // `noload_` leaves the precompiled header's declarations on disk.
    for (Decl *decl : context.getTranslationUnitDecl()->noload_decls())
      if (decl->getLocation().isValid() &&
          !context.getSourceManager().isInSystemHeader(decl->getLocation()))
        own.push_back(decl);
    context.setTraversalScope(own);
  }
};

struct ScopeAction : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &,
                                                 StringRef) override {
    return std::make_unique<ScopeConsumer>();
  }
  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<ScopeAction>
    registration("tidy-scope", "skips the declarations of system headers");

} // namespace
