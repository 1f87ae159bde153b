// A normal form for subscripts and bounds, in which `a[i * n + j]` and
// `(a + n * i)[j]` are equal. It takes C's integers for mathematical ones; the
// run-time library checks that where they might wrap.

#ifndef HETERO_TOOLS_HETERO_CC_TRANSLATE_POLYNOMIAL_H
#define HETERO_TOOLS_HETERO_CC_TRANSLATE_POLYNOMIAL_H

#include "tools/hetero-cc/translate/Terms.h"

namespace hetero::cc {

/// A sum of products of *atoms*: counters, and terms that are no sum or
/// product, such as a variable, a load or a quotient.
struct Polynomial {
  Polynomial(std::int64_t constant = 0) { add({}, constant); }

  void add(const std::vector<TermId> &atoms, std::uint64_t factor);
  [[nodiscard]] std::optional<std::int64_t> constant() const;

  friend Polynomial operator+(Polynomial left, const Polynomial &right);
  friend Polynomial operator*(const Polynomial &left, const Polynomial &right);
  friend Polynomial operator-(const Polynomial &left, const Polynomial &right) {
    return left + right * -1;
  }
  bool operator==(const Polynomial &) const = default;
  std::strong_ordering operator<=>(const Polynomial &) const = default;

  /// From the sorted atoms of each product to its factor, which is never 0.
  std::map<std::vector<TermId>, std::int64_t> products;
};

class Algebra {
public:
  explicit Algebra(Terms &terms) : terms(terms) {}

  /// `id` must be computable.
  Polynomial of(TermId id);
  TermId termOf(const Polynomial &polynomial);
  Polynomial counter(int loop) { return of(terms.counter(loop)); }
  Polynomial apply(Op op, const Polynomial &left, const Polynomial &right) {
    return of(terms.binary(op, termOf(left), termOf(right)));
  }

  LoopSet countersOf(const Polynomial &polynomial);
  /// The factor of a loop's counter, if the polynomial is linear in it.
  std::optional<Polynomial> slope(const Polynomial &polynomial, int loop);
  /// Whether each counter has a factor with no counter in it.
  bool isAffine(const Polynomial &polynomial);
  Polynomial substitute(const Polynomial &polynomial,
                        const std::map<int, Polynomial> &counters);

private:
  Polynomial atom(Term term);

  Terms &terms;
};

} // namespace hetero::cc

#endif // HETERO_TOOLS_HETERO_CC_TRANSLATE_POLYNOMIAL_H
