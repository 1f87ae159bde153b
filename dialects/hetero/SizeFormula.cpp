// The normal form is a sum of products of *atoms*: the sizes and values of
// arguments, and what is left of other operators once they are simplified.

#include "dialects/hetero/SizeFormula.h"

#include "llvm/ADT/DynamicAPInt.h"

#include <map>

using namespace mlir;

namespace hetero::ir {
namespace {

/// Each launch evaluates a formula, and sharing can make its tree huge.
constexpr int64_t kMaxParts = 256;
constexpr double kMaxAxis = 0x1p31;

StringRef operatorOf(Attribute term) {
  auto list = dyn_cast<ArrayAttr>(term);
  auto name = list ? dyn_cast<StringAttr>(list[0]) : StringAttr();
  return name ? name.getValue() : StringRef();
}

ArrayRef<Attribute> operandsOf(Attribute term) {
  return cast<ArrayAttr>(term).getValue().drop_front();
}

Attribute makeTerm(StringRef op, ArrayRef<Attribute> operands) {
  MLIRContext *context = operands.front().getContext();
  SmallVector<Attribute> parts = {StringAttr::get(context, op)};
  llvm::append_range(parts, operands);
  return ArrayAttr::get(context, parts);
}

int64_t countParts(Attribute term) {
  int64_t count = 1;
  if (!operatorOf(term).empty())
    for (Attribute operand : operandsOf(term))
      count += countParts(operand);
  return count;
}

/// By structure, so that the normal form is the same on every run.
bool precedes(Attribute x, Attribute y) {
  auto kindOf = [](Attribute term) {
    return isa<IntegerAttr>(term) ? 0 : isa<StringAttr>(term) ? 1 : 2;
  };
  if (x == y || kindOf(x) != kindOf(y))
    return kindOf(x) < kindOf(y);
  if (auto number = dyn_cast<IntegerAttr>(x))
    return number.getInt() < cast<IntegerAttr>(y).getInt();
  if (auto name = dyn_cast<StringAttr>(x))
    return name.getValue() < cast<StringAttr>(y).getValue();
  return std::ranges::lexicographical_compare(
      cast<ArrayAttr>(x).getValue(), cast<ArrayAttr>(y).getValue(), precedes);
}

/// Atoms, in order.
using Monomial = SmallVector<Attribute, 2>;

/// The constant term comes last.
struct MonomialOrder {
  bool operator()(const Monomial &x, const Monomial &y) const {
    if (x.empty() || y.empty())
      return !x.empty();
    return std::ranges::lexicographical_compare(x, y, precedes);
  }
};

using Coefficient = llvm::DynamicAPInt;
using Polynomial = std::map<Monomial, Coefficient, MonomialOrder>;

void addTo(Polynomial &sum, const Monomial &monomial,
           const Coefficient &coefficient) {
  if ((sum[monomial] += coefficient) == 0)
    sum.erase(monomial);
}

Polynomial parse(Attribute term) {
  Polynomial result;
  StringRef op = operatorOf(term);
  if (auto number = dyn_cast<IntegerAttr>(term)) {
    addTo(result, {}, Coefficient(number.getInt()));
  } else if (op == "+" || op == "-") {
    result = parse(operandsOf(term)[0]);
    for (const auto &[monomial, factor] : parse(operandsOf(term)[1]))
      addTo(result, monomial, op == "+" ? factor : -factor);
  } else if (op == "*") {
    Polynomial right = parse(operandsOf(term)[1]);
    for (const auto &[x, a] : parse(operandsOf(term)[0]))
      for (const auto &[y, b] : right) {
        Monomial both;
        std::ranges::merge(x, y, std::back_inserter(both), precedes);
        addTo(result, both, a * b);
      }
  } else {
    result[{term}] = Coefficient(1);
  }
  return result;
}

/// Null if a coefficient or the formula is too large.
SizeFormula print(MLIRContext *context, const Polynomial &polynomial) {
  auto number = [&](const Coefficient &value) {
    return SizeFormula::ofConstant(context, static_cast<int64_t>(value)).term();
  };
  Attribute sum;
  for (bool negatives : {false, true})
    for (const auto &[monomial, coefficient] : polynomial) {
      if (coefficient > INT64_MAX || coefficient < -INT64_MAX)
        return {};
      if ((coefficient < 0) != negatives)
        continue;
      Coefficient factor = sum ? abs(coefficient) : coefficient;
      Monomial factors = monomial;
      if (factor != 1 || factors.empty())
        factors.push_back(number(factor));
      Attribute product = factors.front();
      for (Attribute next : llvm::drop_begin(factors))
        product = makeTerm("*", {product, next});
      sum = sum ? makeTerm(negatives ? "-" : "+", {sum, product}) : product;
    }
  sum = sum ? sum : number(Coefficient(0));
  return countParts(sum) <= kMaxParts ? SizeFormula(sum) : SizeFormula();
}

/// The quotient, if the divisor is one product that divides each term.
std::optional<Polynomial> divideExactly(Attribute dividend, Attribute divisor) {
  Polynomial by = parse(divisor), quotient;
  if (by.size() != 1)
    return std::nullopt;
  const auto &[atoms, factor] = *by.begin();
  for (const auto &[monomial, coefficient] : parse(dividend)) {
    if (coefficient % factor != 0 ||
        !std::ranges::includes(monomial, atoms, precedes))
      return std::nullopt;
    Monomial rest;
    std::ranges::set_difference(monomial, atoms, std::back_inserter(rest),
                                precedes);
    quotient[rest] = coefficient / factor;
  }
  return quotient;
}

/// The values that a term can have. Only their signs are relied on.
struct SignedRange {
  double least = -0x1p63, most = 0x1p63;
};

bool isComparison(StringRef op) {
  return llvm::is_contained<StringRef>({"==", "!=", "<", "<=", ">", ">="}, op);
}

SignedRange rangeOf(Attribute term) {
  if (auto number = dyn_cast<IntegerAttr>(term)) {
    auto value = static_cast<double>(number.getInt());
    return {value, value};
  }
  StringRef op = operatorOf(term);
  if (op.empty())
    return cast<ArrayAttr>(term).size() == 2 ? SignedRange{0, kMaxAxis}
                                             : SignedRange();
  if (isComparison(op))
    return {0, 1};
  SignedRange x = rangeOf(operandsOf(term).take_back(2)[0]);
  SignedRange y = rangeOf(operandsOf(term).back());
  if (op == "+")
    return {x.least + y.least, x.most + y.most};
  if (op == "-")
    return {x.least - y.most, x.most - y.least};
  if (op == "*") {
    auto [least, most] = std::minmax({x.least * y.least, x.least * y.most,
                                      x.most * y.least, x.most * y.most});
    return {least, most};
  }
  if (op == "select")
    return {std::min(x.least, y.least), std::max(x.most, y.most)};
  if (op == "min")
    return {std::min(x.least, y.least), std::min(x.most, y.most)};
  if (op == "max")
    return {std::max(x.least, y.least), std::max(x.most, y.most)};
  if (x.least < 0 || y.least < 0 || op == "<<")
    return {};
  return {0, op == "|" || op == "^" ? x.most + y.most : x.most};
}

std::optional<bool> decide(StringRef op, SizeFormula x, SizeFormula y) {
  if (op == ">" || op == ">=")
    return decide(op == ">" ? "<" : "<=", y, x);
  SizeFormula difference = y - x;
  SignedRange gap = difference ? rangeOf(difference.term()) : SignedRange();
  bool isLess = gap.least > 0, isGreater = gap.most < 0;
  if (op == "<" && (isLess || gap.most <= 0))
    return isLess;
  if (op == "<=" && (isGreater || gap.least >= 0))
    return !isGreater;
  if ((op == "==" || op == "!=") && (isLess || isGreater || x.equals(y)))
    return x.equals(y) == (op == "==");
  return std::nullopt;
}

std::optional<int64_t> fold(StringRef op, int64_t x, int64_t y) {
  if (op == "&" || op == "|" || op == "^")
    return op == "&" ? x & y : op == "|" ? x | y : x ^ y;
  if (op == ">>")
    return x >> (y & 63);
  if (y == 0 || y == -1 || op == "<<")
    return std::nullopt;
  if (op == "/" || op == "%")
    return op == "/" ? x / y : x % y;
  return op == "floordiv" ? llvm::divideFloorSigned(x, y)
                          : llvm::divideCeilSigned(x, y);
}

/// For an operator that polynomials do not have. Null if nothing is gained.
SizeFormula simplify(StringRef op, SizeFormula x, SizeFormula y) {
  MLIRContext *context = x.term().getContext();
  auto constant = [&](int64_t value) {
    return SizeFormula::ofConstant(context, value);
  };
  if (isComparison(op)) {
    std::optional<bool> holds = decide(op, x, y);
    return holds ? constant(*holds) : SizeFormula();
  }
  if (op == "min" || op == "max") {
    bool isLess = decide("<=", x, y) == true;
    if (!isLess && decide("<=", y, x) != true)
      return {};
    return isLess == (op == "min") ? x : y;
  }
  std::optional<int64_t> left = x.asConstant(), right = y.asConstant();
  if (auto value = left && right ? fold(op, *left, *right) : std::nullopt)
    return constant(*value);
  if (op == "<<" && right && *right >= 0 && *right < 63)
    return x * constant(int64_t{1} << *right);
  if (op == "/" || op == "%" || op == "floordiv" || op == "ceildiv")
    if (std::optional<Polynomial> quotient = divideExactly(x.term(), y.term()))
      return op == "%" ? constant(0) : print(context, *quotient);
  // Conditions are joined by `&` and `|`.
  if (left)
    std::swap(x, y);
  SignedRange range = rangeOf(x.term());
  if ((op == "&" || op == "|") && range.least >= 0 && range.most <= 1 &&
      (y.equals(0) || y.equals(1)))
    return y.equals(op == "&" ? 1 : 0) ? x : y;
  return {};
}

SizeFormula simplifySelect(SizeFormula condition, SizeFormula x,
                           SizeFormula y) {
  if (std::optional<int64_t> known = condition.asConstant())
    return *known != 0 ? x : y;
  if (x.equals(y))
    return x;
  // Exporters clamp the ends of a slice with selects.
  StringRef op = operatorOf(condition.term());
  if (!op.starts_with('<') && !op.starts_with('>'))
    return {};
  ArrayRef<Attribute> compared = operandsOf(condition.term());
  bool isInOrder = compared[0] == x.term() && compared[1] == y.term();
  if (!isComparison(op) ||
      (!isInOrder && (compared[0] != y.term() || compared[1] != x.term())))
    return {};
  return SizeFormula::apply(op.starts_with('<') == isInOrder ? "min" : "max",
                            {x, y});
}

} // namespace

SizeFormula SizeFormula::ofConstant(MLIRContext *context, int64_t value) {
  return SizeFormula(Builder(context).getI64IntegerAttr(value));
}

SizeFormula SizeFormula::ofAxis(BlockArgument tensor, int64_t axis) {
  return SizeFormula(Builder(tensor.getContext())
                         .getI64ArrayAttr({tensor.getArgNumber(), axis}));
}

SizeFormula SizeFormula::ofScalar(BlockArgument scalar) {
  return SizeFormula(
      Builder(scalar.getContext()).getI64ArrayAttr({scalar.getArgNumber()}));
}

SizeFormula SizeFormula::apply(StringRef op, ArrayRef<SizeFormula> operands) {
  // The branch of a select that is not taken need not be known.
  if (op == "select" && operands[0].asConstant())
    return simplifySelect(operands[0], operands[1], operands[2]);
  auto terms = llvm::map_to_vector(operands, std::mem_fn(&SizeFormula::term));
  if (llvm::is_contained(terms, Attribute()))
    return {};
  Attribute whole = makeTerm(op, terms);
  if (op == "+" || op == "-" || op == "*")
    return print(whole.getContext(), parse(whole));
  if (SizeFormula simpler =
          op == "select" ? simplifySelect(operands[0], operands[1], operands[2])
                         : simplify(op, operands[0], operands[1]))
    return simpler;
  return countParts(whole) <= kMaxParts ? SizeFormula(whole) : SizeFormula();
}

std::optional<int64_t> SizeFormula::asConstant() const {
  auto number = dyn_cast_if_present<IntegerAttr>(attribute);
  return number ? std::optional(number.getInt()) : std::nullopt;
}

std::optional<std::pair<int64_t, int64_t>> SizeFormula::asArgument() const {
  auto list = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!list || !operatorOf(list).empty())
    return std::nullopt;
  return {{cast<IntegerAttr>(list[0]).getInt(),
           list.size() == 2 ? cast<IntegerAttr>(list[1]).getInt() : -1}};
}

bool SizeFormula::isNonNegative() const {
  return attribute && rangeOf(attribute).least >= 0;
}

bool SizeFormula::isMultipleOf(SizeFormula divisor) const {
  return attribute && divisor &&
         (equals(divisor) || divideExactly(attribute, divisor.attribute));
}

bool SizeFormula::dependsOnlyOnShapes() const {
  if (!attribute || asConstant())
    return attribute != nullptr;
  if (auto argument = asArgument())
    return argument->second >= 0;
  return llvm::all_of(operandsOf(attribute), [](Attribute operand) {
    return SizeFormula(operand).dependsOnlyOnShapes();
  });
}

SizeFormula SizeFormula::substitute(
    function_ref<SizeFormula(int64_t, int64_t)> find) const {
  if (!attribute || asConstant())
    return *this;
  if (auto argument = asArgument())
    return find(argument->first, argument->second);
  return apply(operatorOf(attribute),
               llvm::map_to_vector(operandsOf(attribute), [&](Attribute part) {
                 return SizeFormula(part).substitute(find);
               }));
}

SizeFormula productOf(MLIRContext *context, ArrayRef<SizeFormula> factors) {
  SizeFormula product = SizeFormula::ofConstant(context, 1);
  for (SizeFormula factor : factors)
    product = product * factor;
  return product;
}

} // namespace hetero::ir
