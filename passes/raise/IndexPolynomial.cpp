#include "passes/raise/IndexPolynomial.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace hetero::raise {

IndexPolynomial::IndexPolynomial(int64_t constant) { add({}, constant); }

IndexPolynomial::IndexPolynomial(const Monomial &monomial,
                                 int64_t coefficient) {
  add(monomial, coefficient);
}

/// Coefficients wrap, as the `index` values that they stand for do.
void IndexPolynomial::add(const Monomial &monomial, uint64_t coefficient) {
  int64_t &sum = coefficients[monomial];
  sum = static_cast<int64_t>(sum + coefficient);
  if (sum == 0)
    coefficients.erase(monomial);
}

std::optional<int64_t> IndexPolynomial::asConstant() const {
  if (degree() > 0)
    return std::nullopt;
  return coefficients.empty() ? 0 : coefficients.begin()->second;
}

IndexPolynomial IndexPolynomial::coefficientOf(Var variable) const {
  return multiplesOf(of(variable));
}

IndexPolynomial
IndexPolynomial::multiplesOf(const IndexPolynomial &divisor) const {
  const auto &[factors, number] = *divisor.coefficients.begin();
  IndexPolynomial quotient;
  for (const auto &[monomial, coefficient] : coefficients) {
    if (coefficient % number != 0 || !std::ranges::includes(monomial, factors))
      continue;
    Monomial rest;
    std::ranges::set_difference(monomial, factors, std::back_inserter(rest));
    quotient.add(rest, coefficient / number);
  }
  return quotient;
}

size_t IndexPolynomial::degree() const {
  size_t most = 0;
  for (const auto &term : coefficients)
    most = std::max(most, term.first.size());
  return most;
}

int64_t IndexPolynomial::height() const {
  int64_t most = 0;
  for (const auto &term : coefficients)
    most = std::max(most, std::abs(std::max(term.second, -INT64_MAX)));
  return most;
}

bool IndexPolynomial::looksNegative() const {
  return !coefficients.empty() &&
         llvm::all_of(coefficients,
                      [](const auto &term) { return term.second < 0; });
}

IndexPolynomial operator+(IndexPolynomial x, const IndexPolynomial &y) {
  for (const auto &[monomial, coefficient] : y.coefficients)
    x.add(monomial, coefficient);
  return x;
}

IndexPolynomial operator*(const IndexPolynomial &x, const IndexPolynomial &y) {
  IndexPolynomial product;
  for (const auto &[left, a] : x.coefficients)
    for (const auto &[right, b] : y.coefficients) {
      Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both));
      product.add(both, static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    }
  return product;
}

bool operator<(const IndexPolynomial &x, const IndexPolynomial &y) {
  return std::ranges::lexicographical_compare(
      x.coefficients, y.coefficients, [](const auto &a, const auto &b) {
        return a.first == b.first ? a.second < b.second : a.first < b.first;
      });
}

} // namespace hetero::raise
