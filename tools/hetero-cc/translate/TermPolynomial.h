// A normal form for subscripts and bounds, in which `a[i * n + j]` and
// `(a + n * i)[j]` are equal. It takes C's integers for mathematical ones; the
// run-time library checks that where they might wrap.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_TERMPOLYNOMIAL_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_TERMPOLYNOMIAL_H

#include "tools/hetero-cc/translate/Terms.h"

namespace hetero::cc {

/// A sum of products of *atoms*: counters, and terms that are no sum or
/// product, such as a variable, a load or a quotient.
struct TermPolynomial {
  TermPolynomial(std::int64_t constant = 0) { add({}, constant); }

  void add(const std::vector<TermId> &atoms, std::uint64_t factor);
  [[nodiscard]] std::optional<std::int64_t> constant() const;

  friend TermPolynomial operator+(TermPolynomial left,
                                  const TermPolynomial &right);
  friend TermPolynomial operator*(const TermPolynomial &left,
                                  const TermPolynomial &right);
  friend TermPolynomial operator-(const TermPolynomial &left,
                                  const TermPolynomial &right) {
    return left + right * -1;
  }
  bool operator==(const TermPolynomial &) const = default;
  std::strong_ordering operator<=>(const TermPolynomial &) const = default;

  /// From the sorted atoms of each product to its factor, which is never 0.
  std::map<std::vector<TermId>, std::int64_t> products;
};

class TermAlgebra {
public:
  explicit TermAlgebra(Terms &terms) : terms(terms) {}

  /// `id` must be computable.
  TermPolynomial of(TermId id);
  TermId termOf(const TermPolynomial &polynomial);
  TermPolynomial counter(int loop) { return of(terms.counter(loop)); }
  TermPolynomial apply(Op op, const TermPolynomial &left,
                       const TermPolynomial &right) {
    return of(terms.binary(op, termOf(left), termOf(right)));
  }

  LoopSet countersOf(const TermPolynomial &polynomial);
  /// The factor of a loop's counter, if the polynomial is linear in it.
  std::optional<TermPolynomial> slope(const TermPolynomial &polynomial,
                                      int loop);
  /// Whether each counter has a factor with no counter in it.
  bool isAffine(const TermPolynomial &polynomial);
  TermPolynomial substitute(const TermPolynomial &polynomial,
                            const std::map<int, TermPolynomial> &counters);

private:
  TermPolynomial atom(Term term);

  Terms &terms;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_TERMPOLYNOMIAL_H
