// Integer polynomials. Affine expressions are too weak for loop nests, since a
// flat subscript such as `i * ld + j` multiplies a counter by a run-time size.

#ifndef HETERO_PASSES_RAISE_POLYNOMIAL_H
#define HETERO_PASSES_RAISE_POLYNOMIAL_H

#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <map>
#include <optional>

namespace hetero::raise {

/// The number of a variable of an `Algebra`.
using Var = unsigned;
/// A product of variables, sorted.
using Monomial = llvm::SmallVector<Var, 2>;

class Polynomial {
public:
  Polynomial(int64_t constant = 0); // NOLINT: a number is a polynomial.
  Polynomial(const Monomial &monomial, int64_t coefficient);
  static Polynomial of(Var variable) { return {{variable}, 1}; }

  /// No coefficient is zero.
  const std::map<Monomial, int64_t> &terms() const { return coefficients; }
  std::optional<int64_t> asConstant() const;
  /// The terms that have `variable` as a factor, divided by it.
  Polynomial coefficientOf(Var variable) const;
  /// The terms that are multiples of the single term `divisor`, divided by it.
  Polynomial multiplesOf(const Polynomial &divisor) const;
  size_t degree() const;
  /// The largest magnitude of a coefficient.
  int64_t height() const;
  /// Whether it is not zero, and all its coefficients are negative.
  bool looksNegative() const;

  friend Polynomial operator+(Polynomial x, const Polynomial &y);
  friend Polynomial operator*(const Polynomial &x, const Polynomial &y);
  friend Polynomial operator-(const Polynomial &x) { return x * -1; }
  friend Polynomial operator-(const Polynomial &x, const Polynomial &y) {
    return x + -y;
  }
  friend bool operator==(const Polynomial &x, const Polynomial &y) {
    return x.coefficients == y.coefficients;
  }
  friend bool operator<(const Polynomial &x, const Polynomial &y);

private:
  void add(const Monomial &monomial, uint64_t coefficient);

  std::map<Monomial, int64_t> coefficients;
};

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_POLYNOMIAL_H
