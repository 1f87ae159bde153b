#include "tools/hetero-cc/translate/TermPolynomial.h"

#include <algorithm>

namespace hetero::cc {

void TermPolynomial::add(const std::vector<TermId> &atoms,
                         std::uint64_t factor) {
  constexpr std::size_t kMaxProducts = 256;
  std::int64_t &sum = products[atoms];
  sum = static_cast<std::int64_t>(sum + factor);
  if (sum == 0)
    products.erase(atoms);
  if (products.size() > kMaxProducts)
    throw Kept("a subscript or a bound is too long");
}

std::optional<std::int64_t> TermPolynomial::constant() const {
  if (products.empty())
    return 0;
  if (products.size() == 1 && products.begin()->first.empty())
    return products.begin()->second;
  return std::nullopt;
}

TermPolynomial operator+(TermPolynomial left, const TermPolynomial &right) {
  for (const auto &[atoms, factor] : right.products)
    left.add(atoms, factor);
  return left;
}

TermPolynomial operator*(const TermPolynomial &left,
                         const TermPolynomial &right) {
  TermPolynomial result;
  for (const auto &[first, a] : left.products) {
    for (const auto &[second, b] : right.products) {
      std::vector<TermId> atoms;
      std::ranges::merge(first, second, std::back_inserter(atoms));
      result.add(atoms, static_cast<std::uint64_t>(a) * b);
    }
  }
  return result;
}

TermPolynomial TermAlgebra::atom(Term term) {
  // Two loads of one address are equal, since a launch checks that the nest
  // does not write there.
  if (term.op == Op::Load)
    term.value = 0;
  for (TermId &operand : term.operands)
    if (operand >= 0)
      operand = terms.cast(termOf(of(operand)), terms[operand].type);
  TermId id = terms.make(term);
  if (std::optional<std::int64_t> known = terms.integer(id))
    return *known;
  TermPolynomial result;
  result.add({id}, 1);
  return result;
}

TermPolynomial TermAlgebra::of(TermId id) {
  Term term = terms[id];
  auto [a, b, c] = term.operands;
  if (term.op == Op::Constant)
    return term.value;
  // Types that are narrower than `int` are there to wrap.
  if (term.type.bits < 32)
    return atom(term);
  switch (term.op) {
  case Op::Cast:
  case Op::Index:
  case Op::Copy:
    return of(a);
  case Op::Add:
    return of(a) + of(b);
  case Op::Sub:
    return of(a) - of(b);
  case Op::Mul:
    return of(a) * of(b);
  case Op::Shl:
    if (auto bits = terms.integer(b); bits && *bits >= 0 && *bits < 32)
      return of(a) * (std::int64_t{1} << *bits);
    break;
  case Op::Select:
    // As in `a[isTransposed ? k * m + i : i * p + k]`.
    if (Terms::Traits traits = terms.traits(id); traits.counters != 0 &&
                                                 !traits.isRisky &&
                                                 terms.traits(a).counters == 0)
      return of(c) + of(a) * (of(b) - of(c));
    break;
  default:
    break;
  }
  return atom(term);
}

TermId TermAlgebra::termOf(const TermPolynomial &polynomial) {
  TermId sum = terms.constant(0);
  for (const auto &[atoms, factor] : polynomial.products) {
    TermId product = terms.constant(factor);
    for (TermId atom : atoms)
      product = terms.binary(Op::Mul, terms.cast(atom, kLong), product);
    sum = terms.binary(Op::Add, product, sum);
  }
  return sum;
}

LoopSet TermAlgebra::countersOf(const TermPolynomial &polynomial) {
  return terms.traits(termOf(polynomial)).counters;
}

std::optional<TermPolynomial>
TermAlgebra::slope(const TermPolynomial &polynomial, int loop) {
  TermPolynomial result;
  for (const auto &[atoms, factor] : polynomial.products) {
    std::vector<TermId> rest = atoms;
    std::size_t degree = std::erase(rest, terms.counter(loop));
    if (degree > 1 || std::ranges::any_of(rest, [&](TermId atom) {
          return terms.traits(atom).counters & only(loop);
        }))
      return std::nullopt;
    if (degree == 1)
      result.add(rest, factor);
  }
  return result;
}

bool TermAlgebra::isAffine(const TermPolynomial &polynomial) {
  return std::ranges::all_of(membersOf(countersOf(polynomial)), [&](int loop) {
    std::optional<TermPolynomial> factor = slope(polynomial, loop);
    return factor && countersOf(*factor) == 0;
  });
}

TermPolynomial
TermAlgebra::substitute(const TermPolynomial &polynomial,
                        const std::map<int, TermPolynomial> &counters) {
  std::map<int, TermId> replacements;
  for (const auto &[loop, value] : counters)
    replacements[loop] = termOf(value);
  return of(terms.substitute(termOf(polynomial), replacements));
}

} // namespace hetero::cc
