// Integer polynomials. Affine expressions are too weak for loop nests, since a
// flat subscript such as `i * ld + j` multiplies a counter by a run-time size.

#ifndef HETERO_PASSES_RAISE_INDEXPOLYNOMIAL_H
#define HETERO_PASSES_RAISE_INDEXPOLYNOMIAL_H

#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <map>
#include <optional>

namespace hetero::raise {

/// The number of a variable of an `Algebra`.
using Var = unsigned;
/// A product of variables, sorted.
using Monomial = llvm::SmallVector<Var, 2>;

class IndexPolynomial {
public:
  IndexPolynomial(int64_t constant = 0); // NOLINT: a number is a polynomial.
  IndexPolynomial(const Monomial &monomial, int64_t coefficient);
  static IndexPolynomial of(Var variable) { return {{variable}, 1}; }

  /// No coefficient is zero.
  const std::map<Monomial, int64_t> &terms() const { return coefficients; }
  std::optional<int64_t> asConstant() const;
  /// The terms that have `variable` as a factor, divided by it.
  IndexPolynomial coefficientOf(Var variable) const;
  /// The terms that are multiples of the single term `divisor`, divided by it.
  IndexPolynomial multiplesOf(const IndexPolynomial &divisor) const;
  size_t degree() const;
  /// The largest magnitude of a coefficient.
  int64_t height() const;
  /// Whether it is not zero, and all its coefficients are negative.
  bool looksNegative() const;

  friend IndexPolynomial operator+(IndexPolynomial x, const IndexPolynomial &y);
  friend IndexPolynomial operator*(const IndexPolynomial &x,
                                   const IndexPolynomial &y);
  friend IndexPolynomial operator-(const IndexPolynomial &x) { return x * -1; }
  friend IndexPolynomial operator-(const IndexPolynomial &x,
                                   const IndexPolynomial &y) {
    return x + -y;
  }
  friend bool operator==(const IndexPolynomial &x, const IndexPolynomial &y) {
    return x.coefficients == y.coefficients;
  }
  friend bool operator<(const IndexPolynomial &x, const IndexPolynomial &y);

private:
  void add(const Monomial &monomial, uint64_t coefficient);

  std::map<Monomial, int64_t> coefficients;
};

} // namespace hetero::raise

#endif // HETERO_PASSES_RAISE_INDEXPOLYNOMIAL_H
