#include "compiler/builder/DimPolynomial.h"
#include "runtime/support/Errors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/MathExtras.h"

namespace hetero {

using compiler::DimPolynomial;
using runtime::refuse;

namespace {

/// A few products of sums would otherwise multiply out to any length.
constexpr std::size_t kMaxTextBytes = 1024;

std::int64_t checked(std::optional<std::int64_t> number) {
  if (!number || *number == INT64_MIN)
    refuse("arithmetic on sizes overflows 64 bits");
  return *number;
}

void addTerm(DimPolynomial &sum, const DimPolynomial::Factors &factors,
             std::int64_t coefficient) {
  sum.terms[factors] =
      checked(llvm::checkedAdd(sum.terms[factors], coefficient));
}

/// No terms yet, but all the quotients that those of `x` and `y` refer to.
DimPolynomial withQuotientsOf(const Dim &x, const Dim &y) {
  DimPolynomial result{.quotients = DimPolynomial::of(x).quotients};
  for (const auto &quotient : DimPolynomial::of(y).quotients)
    result.quotients.insert(quotient);
  return result;
}

Dim quotientOf(const Dim &x, const Dim &y) {
  auto operand = [](const Dim &size) {
    bool isPlain = size.value() || compiler::isName(size);
    return isPlain ? size.str() : "(" + size.str() + ")";
  };
  std::string text = "(" + operand(x) + " / " + operand(y) + ")";
  DimPolynomial result;
  result.terms[{text}] = 1;
  result.quotients.try_emplace(text, x, y);
  return DimPolynomial::make(std::move(result));
}

} // namespace

Dim DimPolynomial::make(DimPolynomial polynomial) {
  std::erase_if(polynomial.terms,
                [](const auto &term) { return term.second == 0; });
  std::erase_if(polynomial.quotients, [&](const auto &quotient) {
    return llvm::none_of(polynomial.terms, [&](const auto &term) {
      return llvm::is_contained(term.first, quotient.first);
    });
  });
  Dim size(std::make_shared<const DimPolynomial>(std::move(polynomial)));
  if (size.str().size() > kMaxTextBytes)
    refuse("a size's formula has more than ", kMaxTextBytes, " characters");
  return size;
}

Dim Dim::constant(std::int64_t number) {
  DimPolynomial polynomial;
  addTerm(polynomial, {}, number);
  return DimPolynomial::make(std::move(polynomial));
}

Dim::Dim(const std::string &name) {
  auto isLetter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (name.empty() || llvm::isDigit(name.front()) ||
      !llvm::all_of(name, isLetter))
    refuse("'", name,
           "' cannot name a size: a name has letters, digits and "
           "'_', and starts with no digit");
  DimPolynomial polynomial;
  polynomial.terms[{name}] = 1;
  *this = DimPolynomial::make(std::move(polynomial));
}

std::optional<std::int64_t> Dim::value() const {
  if (impl->terms.empty())
    return 0;
  const auto &[factors, coefficient] = *impl->terms.rbegin();
  return factors.empty() ? std::optional(coefficient) : std::nullopt;
}

std::string Dim::str() const {
  std::string text;
  auto add = [&](const DimPolynomial::Factors &factors,
                 std::int64_t coefficient) {
    if (text.empty())
      text = coefficient < 0 ? "-" : "";
    else
      text += coefficient < 0 ? " - " : " + ";
    if (factors.empty() || std::abs(coefficient) != 1)
      text +=
          runtime::concat(std::abs(coefficient), factors.empty() ? "" : " * ");
    text += llvm::join(factors, " * ");
  };
  for (const auto &[factors, coefficient] : impl->terms)
    if (!factors.empty())
      add(factors, coefficient);
  if (auto constant = impl->terms.find({}); constant != impl->terms.end())
    add({}, constant->second);
  return text.empty() ? "0" : text;
}

bool Dim::operator==(const Dim &other) const {
  return impl->terms == other.impl->terms;
}

Dim operator+(const Dim &x, const Dim &y) {
  DimPolynomial sum = withQuotientsOf(x, y);
  sum.terms = DimPolynomial::of(x).terms;
  for (const auto &[factors, coefficient] : DimPolynomial::of(y).terms)
    addTerm(sum, factors, coefficient);
  return DimPolynomial::make(std::move(sum));
}

Dim operator-(const Dim &x, const Dim &y) { return x + y * -1; }

Dim operator*(const Dim &x, const Dim &y) {
  DimPolynomial product = withQuotientsOf(x, y);
  for (const auto &[ofX, left] : DimPolynomial::of(x).terms)
    for (const auto &[ofY, right] : DimPolynomial::of(y).terms) {
      DimPolynomial::Factors factors;
      std::ranges::merge(ofX, ofY, std::back_inserter(factors));
      addTerm(product, factors, checked(llvm::checkedMul(left, right)));
    }
  return DimPolynomial::make(std::move(product));
}

/// The terms that the divisor goes into come out of the quotient, so
/// `(4 * n + m) / 2` is `2 * n + (m / 2)`.
Dim operator/(const Dim &x, const Dim &y) {
  std::optional<std::int64_t> number = y.value();
  if (number && *number <= 0)
    refuse("cannot divide the size ", x.str(), " by ", *number);
  if (x == y)
    return 1;
  if (DimPolynomial::of(y).terms.size() != 1)
    return quotientOf(x, y);
  const auto &[divisors, divisor] = *DimPolynomial::of(y).terms.begin();
  DimPolynomial whole = withQuotientsOf(x, y), rest = whole;
  for (const auto &[factors, coefficient] : DimPolynomial::of(x).terms) {
    if (number && factors.empty()) {
      addTerm(whole, {}, llvm::divideFloorSigned(coefficient, divisor));
      addTerm(rest, {}, llvm::mod(coefficient, divisor));
    } else if (coefficient % divisor == 0 &&
               std::ranges::includes(factors, divisors)) {
      DimPolynomial::Factors left;
      std::ranges::set_difference(factors, divisors, std::back_inserter(left));
      addTerm(whole, left, coefficient / divisor);
    } else {
      addTerm(rest, factors, coefficient);
    }
  }
  Dim even = DimPolynomial::make(std::move(whole));
  Dim remainder = DimPolynomial::make(std::move(rest));
  if (remainder == 0 || (number && remainder.value()))
    return even;
  return even + quotientOf(remainder, y);
}

Dim divideUp(const Dim &x, const Dim &y) { return (x + y - 1) / y; }

namespace compiler {

bool isName(const Dim &size) {
  const DimPolynomial &polynomial = DimPolynomial::of(size);
  if (polynomial.terms.size() != 1 || !polynomial.quotients.empty())
    return false;
  const auto &[factors, coefficient] = *polynomial.terms.begin();
  return factors.size() == 1 && coefficient == 1;
}

std::vector<std::string> namesIn(const Dim &size) {
  const DimPolynomial &polynomial = DimPolynomial::of(size);
  std::vector<std::string> names;
  for (const auto &[factors, coefficient] : polynomial.terms)
    for (const std::string &factor : factors)
      if (!polynomial.quotients.contains(factor))
        names.push_back(factor);
  for (const auto &[text, operands] : polynomial.quotients)
    for (const Dim &operand : {operands.first, operands.second})
      llvm::append_range(names, namesIn(operand));
  return names;
}

bool mayBeEqual(const Dim &x, const Dim &y) {
  return x == y || !DimPolynomial::of(x - y).quotients.empty();
}

std::string toString(const Dims &shape) {
  return "[" +
         llvm::join(llvm::map_range(shape, std::mem_fn(&Dim::str)), ", ") + "]";
}

} // namespace compiler
} // namespace hetero
