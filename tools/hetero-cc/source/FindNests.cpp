#include "tools/hetero-cc/source/FindNests.h"

#include "tools/hetero-cc/source/SyntaxReader.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/QualTypeNames.h"
#include "clang/Frontend/ASTUnit.h"
#include "clang/Tooling/Tooling.h"

using namespace clang;

namespace hetero::cc {
namespace {

/// Errors in the system's headers are passed over: GCC's omp.h has attributes
/// that Clang refuses. What they spoil is marked invalid, and is never read.
class FirstError : public DiagnosticConsumer {
public:
  explicit FirstError(const Preprocessed &source) : source(source) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level,
                        const Diagnostic &diagnostic) override {
    if (level < DiagnosticsEngine::Error || !message.empty())
      return;
    SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    if (diagnostic.getLocation().isValid()) {
      const SourceManager &sources = diagnostic.getSourceManager();
      SourceLocation at = sources.getExpansionLoc(diagnostic.getLocation());
      if (sources.isWrittenInMainFile(at)) {
        SourcePlace place = source.placeOf(sources.getFileOffset(at));
        message = place.file + ":" + std::to_string(place.line) + ": ";
      } else if (level != DiagnosticsEngine::Fatal) {
        return;
      }
    }
    message += text.str();
  }

  std::string message;

private:
  const Preprocessed &source;
};

std::string standardOf(const Preprocessed &source) {
  const std::string *cxx = source.builtin("__cplusplus");
  const std::string *version = cxx ? cxx : source.builtin("__STDC_VERSION__");
  // Each standard, with the last value of the macro that stands for it.
  using Standards = std::vector<std::pair<long, const char *>>;
  Standards standards =
      cxx ? Standards{{199711, "++98"}, {201103, "++11"}, {201402, "++14"},
                      {201703, "++17"}, {202002, "++20"}, {202302, "++23"}}
          : Standards{{199409, "89"},
                      {199901, "99"},
                      {201112, "11"},
                      {201710, "17"},
                      {202311, "23"}};
  long year = version ? std::stol(*version) : 0;
  auto found = std::find_if(standards.begin(), standards.end() - 1,
                            [&](auto each) { return each.first >= year; });
  return std::string(source.builtin("__STRICT_ANSI__") ? "c" : "gnu") +
         found->second;
}

/// Finds the constant expression that tells one instantiation from the others.
class Selector {
public:
  Selector(const ASTContext &context, Instance &instance)
      : context(context), policy(context.getLangOpts()), instance(instance) {
    policy.SuppressUnwrittenScope = true;
  }

  void addAll(const DeclContext *scope) {
    for (; scope; scope = scope->getParent()) {
      if (const auto *function = dyn_cast<FunctionDecl>(scope))
        addFunction(*function);
      // Inside a class template, its name alone means the specialisation.
      if (const auto *type = dyn_cast<ClassTemplateSpecializationDecl>(scope);
          type && !type->isExplicitSpecialization())
        addType(type->getName(), context.getCanonicalTagType(type));
    }
  }

private:
  void add(StringRef name, const std::string &value, const std::string &test) {
    // Clang prints a type that has no name in parentheses.
    if (name.empty() || name.contains(':') || StringRef(value).contains('('))
      throw Kept("a template argument has no name");
    instance.selector += (instance.selector.empty() ? "" : " && ") + test;
    instance.arguments +=
        (instance.arguments.empty() ? "" : ", ") + name.str() + " = " + value;
  }

  void addType(StringRef name, QualType type) {
    std::string spelling = TypeName::getFullyQualifiedName(
        type.getCanonicalType(), context, policy, /*WithGlobalNsPrefix=*/true);
    add(name, type.getAsString(policy),
        "__is_same(" + name.str() + ", " + spelling + ")");
  }

  void addFunction(const FunctionDecl &function) {
    const FunctionDecl *pattern = function.getTemplateInstantiationPattern();
    const TemplateArgumentList *given =
        function.getTemplateSpecializationArgs();
    if (!pattern || !given || !pattern->getDescribedFunctionTemplate())
      return;
    for (auto [parameter, argument] : llvm::zip(
             *pattern->getDescribedFunctionTemplate()->getTemplateParameters(),
             given->asArray())) {
      StringRef name = parameter->getName();
      // One with no name, as for `enable_if`, cannot affect the body.
      if (name.empty() && !parameter->isImplicit())
        continue;
      if (argument.getKind() == TemplateArgument::Type) {
        addType(name, argument.getAsType());
      } else if (argument.getKind() == TemplateArgument::Integral) {
        std::string value = llvm::toString(argument.getAsIntegral(), 10);
        add(name, value, "(long)" + name.str() + " == " + value);
      } else {
        throw Kept("a template argument is neither a type nor an integer");
      }
    }
  }

  const ASTContext &context;
  PrintingPolicy policy;
  Instance &instance;
};

class Finder : public ConstDynamicRecursiveASTVisitor {
public:
  Finder(ASTContext &context, const Preprocessed &source,
         const std::set<std::size_t> &starts)
      : context(context), sources(context.getSourceManager()), source(source),
        starts(starts) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool VisitFunctionDecl(const FunctionDecl *function) override {
    if (function->doesThisDeclarationHaveABody() &&
        sources.isWrittenInMainFile(function->getLocation()) &&
        seen.insert(function).second)
      search(*function, function->getBody());
    return true;
  }

  bool VisitLambdaExpr(const LambdaExpr *lambda) override {
    if (const auto *generic = lambda->getDependentCallOperator())
      for (const FunctionDecl *function : generic->specializations())
        VisitFunctionDecl(function);
    return VisitFunctionDecl(lambda->getCallOperator());
  }

  std::map<std::size_t, MarkedStatement> found;

private:
  void search(const FunctionDecl &function, const Stmt *statement) {
    if (!statement || isa<LambdaExpr>(statement))
      return;
    SourceLocation begin = statement->getBeginLoc();
    if (begin.isValid() && begin.isFileID() &&
        sources.isWrittenInMainFile(begin) &&
        starts.contains(sources.getFileOffset(begin)))
      return read(function, *statement);
    for (const Stmt *child : statement->children())
      search(function, child);
  }

  void read(const FunctionDecl &function, const Stmt &statement) {
    MarkedStatement &marked =
        found[sources.getFileOffset(statement.getBeginLoc())];
    // An expression's range leaves out its semicolon.
    std::size_t last =
        sources.getFileOffset(sources.getExpansionLoc(statement.getEndLoc()));
    marked.end = source.clangText.find_first_of(";}", last) + 1;
    if (function.isDependentContext())
      return;
    Instance &instance = marked.instances.emplace_back();
    try {
      Selector(context, instance).addAll(&function);
      instance.syntax = SyntaxReader(context, function, statement).read();
    } catch (const Kept &kept) {
      instance.reason = kept.what();
    }
  }

  ASTContext &context;
  const SourceManager &sources;
  const Preprocessed &source;
  const std::set<std::size_t> &starts;
  std::set<const FunctionDecl *> seen;
};

} // namespace

std::map<std::size_t, MarkedStatement>
findNests(const Preprocessed &source, const std::set<std::size_t> &starts,
          const std::vector<std::string> &flags) {
  std::vector<std::string> arguments = {
      "-std=" + standardOf(source), "-Wno-everything", "-ferror-limit=0",
      std::string("-resource-dir=") + HETERO_CLANG_RESOURCE_DIR,
      source.builtin("__CHAR_UNSIGNED__") ? "-funsigned-char"
                                          : "-fsigned-char"};
  llvm::append_range(arguments, flags);
  for (const std::string name : {"_OPENMP", "_OPENACC"})
    if (const std::string *value = source.builtin(name))
      arguments.push_back("-D" + name + "=" + *value);
  for (const std::string &folder : source.systemFolders)
    arguments.push_back("-idirafter" + folder);

  FirstError errors(source);
  std::unique_ptr<ASTUnit> unit = tooling::buildASTFromCodeWithArgs(
      source.clangText, arguments,
      source.builtin("__cplusplus") ? "input.cpp" : "input.c", HETERO_CLANG,
      std::make_shared<PCHContainerOperations>(),
      tooling::getClangStripDependencyFileAdjuster(), {}, &errors);
  if (!unit || !errors.message.empty())
    throw Kept("Clang cannot parse the file: " + errors.message);
  Finder finder(unit->getASTContext(), source, starts);
  finder.TraverseAST(unit->getASTContext());
  return std::move(finder.found);
}

} // namespace hetero::cc
