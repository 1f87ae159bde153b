#include "passes/raise/Algebra.h"

#include "mlir/Analysis/Presburger/Simplex.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

using namespace mlir;

namespace hetero::raise {

Var Algebra::add(IndexVariable variable) {
  variables.push_back(std::move(variable));
  return variables.size() - 1;
}

IndexPolynomial Algebra::intern(const IndexVariable &variable) {
  auto [entry, isNew] =
      numbers.try_emplace({variable.kind, variable.value.getAsOpaquePointer(),
                           variable.a, variable.b},
                          variables.size());
  if (isNew) {
    add(variable);
    variables.back().isInvariant = variable.kind != IndexVariable::Varying &&
                                   isInvariant(variable.a) &&
                                   isInvariant(variable.b);
  }
  return IndexPolynomial::of(entry->second);
}

IndexPolynomial Algebra::symbol(Value value) {
  return intern({IndexVariable::Symbol, value});
}

IndexPolynomial Algebra::varying(Value value) {
  return intern({IndexVariable::Varying, value});
}

IndexPolynomial Algebra::size(Value array, int64_t axis) {
  auto type = cast<ShapedType>(array.getType());
  if (!type.isDynamicDim(axis))
    return type.getDimSize(axis);
  return substitute(intern({IndexVariable::Size, array, axis}), identified);
}

void Algebra::identify(Var old, const IndexPolynomial &value) {
  for (auto &entry : identified)
    entry.second = substitute(entry.second, {{old, value}});
  identified[old] = value;
}

IndexPolynomial Algebra::whole(const IndexPolynomial &x) {
  return x.terms().size() <= 1 ? x : intern({IndexVariable::Alias, {}, x});
}

IndexPolynomial Algebra::min(const IndexPolynomial &x,
                             const IndexPolynomial &y) {
  if (proves(y - x))
    return x;
  if (proves(x - y))
    return y;
  return intern({IndexVariable::Min, {}, std::min(x, y), std::max(x, y)});
}

IndexPolynomial Algebra::max(const IndexPolynomial &x,
                             const IndexPolynomial &y) {
  if (proves(x - y))
    return x;
  if (proves(y - x))
    return y;
  return intern({IndexVariable::Max, {}, std::min(x, y), std::max(x, y)});
}

IndexPolynomial Algebra::quotient(const IndexPolynomial &x,
                                  const IndexPolynomial &y) {
  if (x.asConstant() && y.asConstant() > 0)
    return llvm::divideFloorSigned(*x.asConstant(), *y.asConstant());
  if (y.terms().size() == 1 && x.multiplesOf(y) * y == x)
    return x.multiplesOf(y);
  return intern({IndexVariable::Quotient, {}, x, y});
}

/// Also visits what derived variables are made of, once each.
void Algebra::visit(const IndexPolynomial &x,
                    function_ref<void(Var)> see) const {
  SetVector<Var> found;
  auto collect = [&](const IndexPolynomial &part) {
    for (const auto &term : part.terms())
      found.insert_range(term.first);
  };
  collect(x);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t next = 0; next < found.size(); ++next) {
    const IndexVariable &variable = variables[found[next]];
    see(found[next]);
    if (variable.isDerived()) {
      collect(variable.a);
      collect(variable.b);
    }
  }
}

bool Algebra::isInvariant(const IndexPolynomial &x) const {
  for (const auto &term : x.terms())
    for (Var factor : term.first)
      if (!variables[factor].isInvariant)
        return false;
  return true;
}

bool Algebra::dependsOnData(const IndexPolynomial &x) const {
  bool found = false;
  visit(x,
        [&](Var v) { found |= variables[v].kind == IndexVariable::Varying; });
  return found;
}

bool Algebra::isLinear(const IndexPolynomial &x) const {
  for (const auto &term : x.terms()) {
    int counters = 0;
    for (Var factor : term.first)
      if (!variables[factor].isInvariant &&
          (variables[factor].kind > IndexVariable::Axis || ++counters > 1))
        return false;
  }
  return true;
}

Vars Algebra::countersOf(const IndexPolynomial &x) const {
  Vars counters;
  visit(x, [&](Var v) {
    if (variables[v].kind <= IndexVariable::Axis)
      counters.push_back(v);
  });
  llvm::sort(counters);
  return counters;
}

IndexPolynomial Algebra::substitute(const IndexPolynomial &x,
                                    const Substitution &values) {
  auto valueOf = [&](Var factor) {
    if (auto found = values.find(factor); found != values.end())
      return found->second;
    const IndexVariable &old = variables[factor];
    if (!old.isDerived() || old.isInvariant)
      return IndexPolynomial::of(factor);
    IndexPolynomial a = substitute(old.a, values),
                    b = substitute(old.b, values);
    if (old.kind == IndexVariable::Quotient)
      return quotient(a, b);
    return intern({old.kind, {}, a, b});
  };
  IndexPolynomial sum;
  for (const auto &[monomial, coefficient] : x.terms()) {
    IndexPolynomial product = coefficient;
    for (Var factor : monomial)
      product = product * valueOf(factor);
    sum = sum + product;
  }
  return sum;
}

std::pair<IndexPolynomial, IndexPolynomial>
Algebra::rangeOf(const IndexPolynomial &x) {
  IndexPolynomial least = x, most = x;
  for (Var axis : countersOf(x)) {
    IndexPolynomial stride = x.coefficientOf(axis),
                    last = variables[axis].a - 1;
    IndexPolynomial part = stride * IndexPolynomial::of(axis);
    least = least - part + min(stride, 0) * last;
    most = most - part + max(stride, 0) * last;
  }
  return {least, most};
}

Polynomials Algebra::split(const IndexPolynomial &constraint) const {
  constexpr size_t kMaxParts = 16;
  Polynomials parts = {constraint};
  for (size_t next = 0; next < parts.size() && parts.size() < kMaxParts;) {
    const auto &terms = parts[next].terms();
    auto found = llvm::find_if(terms, [&](const auto &term) {
      return term.first.size() == 1 &&
             variables[term.first.front()].kind ==
                 (term.second > 0 ? IndexVariable::Min : IndexVariable::Max);
    });
    if (found == terms.end()) {
      ++next;
      continue;
    }
    const IndexVariable &choice = variables[found->first.front()];
    int64_t scale = found->second;
    IndexPolynomial rest = parts[next] - IndexPolynomial(found->first, scale);
    parts[next] = rest + choice.a * scale;
    parts.push_back(rest + choice.b * scale);
  }
  return parts;
}

Polynomials Algebra::factsOf(Var variable) const {
  IndexPolynomial self = IndexPolynomial::of(variable);
  const IndexPolynomial &a = variables[variable].a, &b = variables[variable].b;
  switch (variables[variable].kind) {
  case IndexVariable::Axis: {
    Polynomials facts = split(a - 1 - self);
    facts.push_back(self);
    return facts;
  }
  case IndexVariable::Size:
    return {self};
  case IndexVariable::Alias:
    return {self - a, a - self};
  case IndexVariable::Min:
    return {a - self, b - self};
  case IndexVariable::Max:
    return {self - a, self - b};
  case IndexVariable::Quotient:
    return {a - self * b, self * b + b - 1 - a};
  default:
    return {};
  }
}

/// Each monomial counts as a rational variable of its own. That admits more
/// points than there are, so finding none is a proof.
bool Algebra::proves(const IndexPolynomial &goal, Polynomials given) const {
  if (goal.asConstant() && (given.empty() || goal.asConstant() >= 0))
    return goal.asConstant() >= 0;
  given.push_back(-goal - 1);
  std::map<Monomial, size_t> columns;
  DenseSet<Var> seen;
  for (size_t next = 0; next < given.size(); ++next) {
    IndexPolynomial constraint = given[next];
    for (const auto &[monomial, coefficient] : constraint.terms()) {
      if (monomial.empty() ||
          !columns.try_emplace(monomial, columns.size()).second)
        continue;
      if (monomial.size() > 1 && llvm::all_of(monomial, [&](Var factor) {
            return variables[factor].kind == IndexVariable::Size;
          }))
        given.emplace_back(monomial, 1);
      for (Var factor : monomial)
        if (seen.insert(factor).second)
          llvm::append_range(given, factsOf(factor));
    }
  }
  presburger::Simplex simplex(columns.size());
  for (const IndexPolynomial &constraint : given) {
    SmallVector<llvm::DynamicAPInt> row(columns.size() + 1);
    IndexPolynomial tight = tighten(constraint);
    for (const auto &[monomial, coefficient] : tight.terms())
      row[monomial.empty() ? columns.size() : columns[monomial]] = coefficient;
    simplex.addInequality(row);
    if (simplex.isEmpty())
      return true;
  }
  return false;
}

IndexPolynomial tighten(const IndexPolynomial &constraint) {
  int64_t factor = 0;
  for (const auto &[monomial, coefficient] : constraint.terms())
    factor = monomial.empty() ? factor : std::gcd(factor, coefficient);
  if (factor <= 1)
    return constraint;
  IndexPolynomial tight;
  for (const auto &[monomial, coefficient] : constraint.terms())
    tight = tight + IndexPolynomial(
                        monomial, llvm::divideFloorSigned(coefficient, factor));
  return tight;
}

} // namespace hetero::raise
