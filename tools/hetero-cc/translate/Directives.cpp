#include "tools/hetero-cc/translate/Directives.h"

#include <algorithm>
#include <cctype>

namespace hetero::cc {

/// `words` has a space before and after each.
static bool isAmong(const std::string &word, std::string_view words) {
  return words.find(" " + word + " ") != std::string_view::npos;
}

static bool isIdentifier(const std::string &token) {
  return std::isalpha(static_cast<unsigned char>(token[0])) || token[0] == '_';
}

Directive::Directive(const Pragma &pragma)
    : offset(pragma.offset), target(pragma.target),
      isOpenMp(pragma.tokens[0] == "omp") {
  int depth = 0;
  for (std::size_t index = 1; index < pragma.tokens.size(); ++index) {
    const std::string &token = pragma.tokens[index];
    depth -= token == ")";
    if (depth > 0 && !clauses.empty())
      clauses.back().arguments.push_back(token);
    else if (!isAmong(token, " ( ) , "))
      clauses.push_back({token});
    depth += token == "(";
  }
}

bool Directive::has(std::string_view word) const {
  return std::ranges::count(clauses, word, &Clause::word) != 0;
}

bool Directive::isMark() const {
  if (clauses.empty())
    return false;
  if (!isOpenMp)
    return isAmong(clauses[0].word, " kernels parallel serial ");
  return isAmong(clauses[0].word, " parallel target teams ") && !has("data") &&
         !has("update");
}

bool Directive::sharesAmongThreads() const {
  return isOpenMp && (has("for") || has("loop"));
}

std::set<std::string> Directive::listed(std::string_view clause) const {
  std::set<std::string> names;
  for (const Clause &each : clauses) {
    if (each.word != clause)
      continue;
    int depth = 0;
    for (const std::string &token : each.arguments) {
      depth += (token == "[") - (token == "]");
      if (depth == 0 && isIdentifier(token))
        names.insert(token);
    }
  }
  return names;
}

std::set<std::string> Directive::summed() const {
  std::set<std::string> names;
  for (const auto &[word, arguments] : clauses)
    if (word == "reduction" && !arguments.empty() &&
        isAmong(arguments[0], " + - ") &&
        std::ranges::count(arguments, "[") == 0)
      std::ranges::copy_if(arguments, std::inserter(names, names.end()),
                           isIdentifier);
  return names;
}

void Directive::checkClauses() const {
  std::string_view known =
      isOpenMp
          ? " parallel for simd target teams distribute loop atomic update"
            " collapse schedule dist_schedule order bind nowait if num_threads"
            " num_teams thread_limit proc_bind default shared private"
            " firstprivate lastprivate reduction map defaultmap simdlen safelen"
            " aligned nontemporal unroll full partial tile sizes "
          : " kernels parallel serial loop cache atomic update collapse tile"
            " gang worker vector seq auto independent num_gangs num_workers"
            " vector_length device_type dtype if self async wait default"
            " private firstprivate reduction copy copyin copyout create"
            " no_create present pcopy pcopyin pcopyout pcreate present_or_copy"
            " present_or_copyin present_or_copyout present_or_create ";
  for (const Clause &clause : clauses) {
    const std::string &word = clause.word;
    if (!isAmong(word, known) || (word == "nowait" && has("target")))
      throw Kept("a pragma has '" + word + "'");
    // A kernel leaves the clause unevaluated.
    std::string previous = ",";
    for (const std::string &token : clause.arguments) {
      bool isCall = token == "(" && isIdentifier(previous) &&
                    !previous.starts_with("omp_get_") &&
                    !isAmong(previous, " sizeof size data rows cols min max ");
      if (isCall || isAmong(token, " ++ -- = += -= *= /= %= &= |= ^= <<= >>= "))
        throw Kept("the clause '" + word + "' may have a side effect");
      if (token == "[" && word.ends_with("private"))
        throw Kept("the array '" + previous + "' is private");
      previous = token;
    }
    if (word == "reduction" &&
        std::ranges::count(clause.arguments, "inscan") != 0)
      throw Kept("a pragma has 'inscan'");
  }
}

} // namespace hetero::cc
