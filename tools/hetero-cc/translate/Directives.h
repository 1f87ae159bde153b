// Which pragmas mark a nest, and what their clauses mean for it. They are read
// from their tokens, since Clang refuses OpenACC and OpenMP on one loop, and
// many a clause that GCC accepts.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_DIRECTIVES_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_DIRECTIVES_H

#include "tools/hetero-cc/source/Preprocessed.h"
#include "tools/hetero-cc/source/Syntax.h"

namespace hetero::cc {

class Directive {
public:
  explicit Directive(const Pragma &pragma);

  /// Whether `word` is part of its name, or a clause.
  [[nodiscard]] bool has(std::string_view word) const;
  /// Whether it starts a compute region.
  [[nodiscard]] bool isMark() const;
  /// Whether it shares a loop out among threads.
  [[nodiscard]] bool sharesAmongThreads() const;
  /// The variables that the clauses of one kind list.
  [[nodiscard]] std::set<std::string> listed(std::string_view clause) const;
  /// The variables, but not the array sections, in a `reduction(+: ...)`.
  [[nodiscard]] std::set<std::string> summed() const;
  /// Throws `Kept` unless the nest means the same in order and without it.
  void checkClauses() const;

  std::size_t offset, target;
  bool isOpenMp;

private:
  struct Clause {
    std::string word;
    std::vector<std::string> arguments;
  };
  std::vector<Clause> clauses;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_DIRECTIVES_H
