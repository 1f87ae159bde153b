#include "tools/hetero-cc/translate/Translate.h"

#include "tools/hetero-cc/translate/PrintMlir.h"
#include "tools/hetero-cc/translate/Uncollapse.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

namespace hetero::cc {
namespace {

class Translator {
public:
  Translator(const Syntax &syntax, const std::vector<Directive> &directives,
             const Preprocessed &source)
      : syntax(syntax), directives(directives), mark(directives.front()),
        source(source) {}

  Translation run() {
    checkDirectives();
    findReductionVariables();
    flow = buildDataflow(syntax, inMemory, terms);
    if (flow.loops.empty())
      throw Kept("it has no loop");
    checkWorksharing();
    IterationSpace space(flow, terms);
    DataUses uses(flow, terms);
    checkValues(uses);
    checkVariables(uses);
    Views views(flow, uses, space, terms);
    checkReductions(views);
    checkHasProduct(uses, views, space);
    MlirFunction function =
        printMlir(flow, uses, space, views, terms,
                  [&](std::size_t offset) { return locate(offset); });
    fillPlan(space, views, std::move(function));
    summarize(views);
    return std::move(result);
  }

private:
  [[nodiscard]] std::string locate(std::size_t offset) const {
    SourcePlace place = source.placeOf(offset);
    std::string text = "loc(\"";
    llvm::raw_string_ostream stream(text);
    llvm::printEscapedString(place.file, stream);
    stream << "\":" << place.line << ":"
           << offset - source.compilerText.rfind('\n', offset) << ")";
    return text;
  }

  void checkDirectives() const {
    for (const Directive &directive : directives) {
      directive.checkClauses();
      for (const char *clause : {"private", "firstprivate", "lastprivate"})
        for (const std::string &name : directive.listed(clause))
          if (syntax.objectNames.contains(name))
            throw Kept("the array or object '" + name + "' is private");
    }
    for (const Pragma &pragma : source.pragmas)
      for (const std::string &name : Directive(pragma).listed("threadprivate"))
        for (const SlotVariable &variable : syntax.variables)
          if (!variable.expression.empty() &&
              (variable.name == name || variable.name == "&" + name))
            throw Kept("it uses the thread-private variable '" + name + "'");
  }

  /// One that outlives the nest is a result, like an array.
  void findReductionVariables() {
    std::set<std::string> names = mark.summed();
    for (auto [index, variable] : llvm::enumerate(syntax.variables))
      if (variable.isLive && names.contains(variable.name))
        inMemory.insert(static_cast<int>(index));
  }

  /// Each thread of a region runs all that no loop shares out.
  void checkWorksharing() const {
    auto isShared = [&](const MemoryUse &access, const Directive &region,
                        const char *word) {
      for (int loop : membersOf(access.context.loops))
        for (const Directive &directive : directives)
          if (directive.isOpenMp && directive.offset >= region.offset &&
              directive.target == flow.loops[loop].offset &&
              (directive.has(word) || directive.has("loop")))
            return true;
      return false;
    };
    for (const Directive &region : directives)
      for (auto [start, word] :
           {std::pair("parallel", "for"), std::pair("teams", "distribute")})
        if (region.isOpenMp && region.has(start) && !region.has(word) &&
            !region.has("loop"))
          for (const MemoryUse &access : flow.accesses)
            if (access.isStore && access.offset >= region.target &&
                !isShared(access, region, word))
              throw Kept("every thread writes '" + access.name + "'");
  }

  void checkValues(const DataUses &uses) const {
    for (TermId id : uses.terms) {
      Term term = terms[id];
      if (term.op == Op::Undefined || term.op == Op::Slot)
        throw Kept("it uses '" + syntax.variables[term.value].name +
                   (term.op == Op::Slot ? "' by its address"
                                        : "' outside the code that sets it"));
      if (term.op == Op::Function && !kMathFunctions[term.value].isExact &&
          !source.builtin("__FAST_MATH__"))
        throw Kept("a kernel's '" +
                   std::string(kMathFunctions[term.value].name) +
                   "' may differ from the library's in the last bit; "
                   "-ffast-math allows that");
    }
  }

  /// Whether the nest works on a copy, and leaves the variable as it was.
  [[nodiscard]] bool isPrivate(const SlotVariable &variable, int index) const {
    auto isOpenAcc = [](const Directive &each) { return !each.isOpenMp; };
    if (!source.builtin("_OPENMP") || llvm::any_of(directives, isOpenAcc) ||
        mark.has("target") || mark.has("simd") || mark.has("loop") ||
        mark.listed("lastprivate").contains(variable.name))
      return false;
    return mark.listed("private").contains(variable.name) ||
           mark.listed("firstprivate").contains(variable.name) ||
           (mark.has("for") && flow.loops[0].counter == index);
  }

  void checkVariables(const DataUses &uses) {
    for (int index : flow.assigned) {
      const SlotVariable &variable = syntax.variables[index];
      if (variable.isLive && !isPrivate(variable, index))
        throw Kept("'" + variable.name + "' may be read after the nest");
    }
    for (int number : uses.carries)
      checkCarried(flow.loops[flow.carries[number].loop],
                   flow.carries[number].variable);
    for (const CountedLoop &loop : flow.loops)
      for (int variable : loop.followers)
        checkCarried(loop, variable);
  }

  /// How often a private variable starts anew depends on the number of threads.
  void checkCarried(const CountedLoop &loop, int variable) const {
    const std::string &name = syntax.variables[variable].name;
    for (const Directive &directive : directives)
      if (directive.target == loop.offset &&
          !directive.listed("reduction").contains(name) &&
          (directive.sharesAmongThreads() || directive.has("distribute") ||
           directive.listed("private").contains(name) ||
           directive.listed("firstprivate").contains(name)))
        throw Kept("'" + name + "' passes from one iteration to the next");
  }

  /// Threads have copies of a reduction's variable, so the nest means the same
  /// in order only if it does nothing but add to it.
  void checkReductions(Views &views) {
    for (int index : inMemory) {
      TermId address = terms.leaf(Op::Root, kLong, index);
      int balance = 0;
      bool onlyAdds = true;
      for (const MemoryUse &access : flow.accesses) {
        if (access.address != address)
          continue;
        balance += access.isStore ? -1 : 1;
        if (!access.isStore)
          continue;
        Term sum = terms[access.value];
        onlyAdds &= (sum.op == Op::Add || sum.op == Op::Sub) &&
                    terms[sum.operands[0]].op == Op::Load &&
                    terms[sum.operands[0]].operands[0] == address;
      }
      if (!onlyAdds || balance != 0)
        throw Kept("it does more than add to '" + syntax.variables[index].name +
                   "'");
      for (loops::ArrayView &view : views.all)
        view.isVariable |= view.address == address;
    }
  }

  [[nodiscard]] bool readsArray(TermId id, const Views &views,
                                std::set<TermId> &seen) const {
    if (id < 0 || !seen.insert(id).second)
      return false;
    Term term = terms[id];
    if (term.op == Op::Load)
      return !views.ofAccess.at(static_cast<int>(term.value))
                  .subscripts.empty();
    return term.op == Op::Final ||
           llvm::any_of(term.operands, [&](TermId operand) {
             return readsArray(operand, views, seen);
           });
  }

  /// Anything else is bound by memory, and gains nothing from a kernel.
  void checkHasProduct(const DataUses &uses, const Views &views,
                       const IterationSpace &space) const {
    bool hasSum = !uses.carries.empty();
    for (const auto &[index, use] : views.ofAccess)
      if (flow.accesses[index].isStore)
        for (int loop : membersOf(flow.accesses[index].context.loops))
          hasSum |= space.bounds[loop].isAxis &&
                    !llvm::is_contained(use.subscripts, loop);
    auto isProduct = [&](TermId id) {
      std::set<TermId> left, right;
      bool isFma = terms[id].op == Op::Function &&
                   kMathFunctions[terms[id].value].name == "fma";
      return (terms[id].op == Op::Mul || isFma) &&
             readsArray(terms[id].operands[0], views, left) &&
             readsArray(terms[id].operands[1], views, right);
    };
    if (!hasSum || llvm::none_of(uses.terms, isProduct))
      throw Kept("it has no sum of products");
  }

  /// Copies a term, and what it needs, to the plan.
  void exportTerm(TermId &id) {
    if (id < 0)
      return;
    Term term = terms[id];
    if (term.op == Op::Load)
      term.value = 0;
    for (TermId &operand : term.operands)
      exportTerm(operand);
    auto [entry, isNew] = exported.try_emplace(term, result.plan.terms.size());
    id = entry->second;
    if (!isNew)
      return;
    if (term.op == Op::Root) {
      SlotVariable root = syntax.variables[term.value];
      if (inMemory.contains(static_cast<int>(term.value)))
        root = {root.name, kLong, "&" + root.expression};
      term.value = std::ssize(result.roots);
      result.roots.push_back(std::move(root));
    }
    result.plan.terms.push_back(term);
  }

  void exportFootprint(loops::Footprint &where) {
    for (std::vector<loops::Constraint> &piece : where.pieces)
      for (loops::Constraint &constraint : piece)
        exportTerm(constraint.term);
  }

  void fillPlan(const IterationSpace &space, const Views &views,
                MlirFunction function) {
    loops::Plan &plan = result.plan;
    SourcePlace place = source.placeOf(mark.offset);
    plan.place = place.file + ":" + std::to_string(place.line);
    for (const Directive &directive : directives) {
      if (!directive.isOpenMp && source.builtin("_OPENACC"))
        plan.deviceRuntime = loops::DeviceRuntime::OpenAcc;
      if (directive.has("target") && source.builtin("_OPENMP"))
        plan.deviceRuntime = loops::DeviceRuntime::OpenMp;
    }
    TermAlgebra algebra(terms);
    for (auto [index, bounds] : llvm::enumerate(space.bounds)) {
      loops::LoopRange &range = plan.loops.emplace_back(loops::LoopRange{
          algebra.termOf(bounds.origin), algebra.termOf(bounds.end),
          algebra.termOf(bounds.step)});
      for (TermId *id : {&range.origin, &range.end, &range.step})
        exportTerm(*id);
      std::vector<int> around = membersOf(flow.loops[index].context.loops |
                                          only(static_cast<int>(index)));
      std::erase_if(around,
                    [&](int loop) { return space.bounds[loop].isOverTiles; });
      plan.workLoops.push_back(std::move(around));
    }
    plan.requirements = space.requirements;
    for (loops::Requirement &requirement : plan.requirements) {
      exportTerm(requirement.condition);
      exportFootprint(requirement.where);
    }
    plan.views = views.all;
    for (loops::ArrayView &view : plan.views) {
      exportTerm(view.address);
      exportFootprint(view.where);
    }
    plan.scalars = std::move(function.scalars);
    for (TermId &id : plan.scalars)
      exportTerm(id);
    plan.program = std::move(function.text);
  }

  void summarize(const Views &views) {
    llvm::SetVector<llvm::StringRef> outputs, inputs;
    for (auto [view, name] : llvm::zip(views.all, views.names))
      if (view.isWritten || !view.where.loops.empty())
        (view.isWritten ? outputs : inputs).insert(name);
    result.summary = llvm::join(outputs, ", ");
    if (!inputs.empty())
      result.summary += " from " + llvm::join(inputs, ", ");
  }

  const Syntax &syntax;
  const std::vector<Directive> &directives;
  const Directive &mark;
  const Preprocessed &source;
  Terms terms;
  std::set<int> inMemory;
  Dataflow flow;
  std::map<Term, TermId> exported;
  Translation result;
};

} // namespace

Translation translate(const Syntax &syntax,
                      const std::vector<Directive> &directives,
                      const Preprocessed &source) {
  return Translator(uncollapse(syntax), directives, source).run();
}

} // namespace hetero::cc
