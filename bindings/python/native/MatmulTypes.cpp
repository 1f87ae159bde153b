#include "MatmulTypes.h"

#include <algorithm>
#include <cmath>

namespace hetero::python {
namespace {

using enum ElementType;
using enum MatmulProblem::Operand;

/// The narrowest float of at least 16 bits that holds the values of both, or
/// else F64. Both are real.
ElementType commonFloat(ElementType a, ElementType b) {
  for (ElementType *type : {&a, &b})
    if (isInteger(*type) && bytesOf(*type) > 1)
      *type = bytesOf(*type) == 2 ? F32 : F64;
  if (bytesOf(a) < bytesOf(b))
    std::swap(a, b);
  if (a == F64 || b == F64)
    return F64;
  if (bytesOf(a) == 1)
    return BF16;
  return a == b || bytesOf(b) == 1 ? a : F32;
}

/// The types that quantised layers have give I32. Any other pair gives what
/// NumPy's `result_type` does.
ElementType commonInteger(ElementType a, ElementType b) {
  auto isQuantised = [](ElementType type) {
    return type == I4 || type == I8 || type == U8 || type == I16 || type == I32;
  };
  if (isQuantised(a) && isQuantised(b))
    return I32;
  if (a == Bool || b == Bool)
    return a == I4 || b == I4 ? I8 : a == Bool ? b : a;
  if (isUnsigned(a) == isUnsigned(b))
    return bytesOf(a) > bytesOf(b) ? a : b;
  if (isUnsigned(b))
    std::swap(a, b);
  int bytes = std::max(2 * bytesOf(a), bytesOf(b));
  return bytes == 4 ? I32 : bytes == 8 ? I64 : F64;
}

/// The largest magnitude of an integer type.
double magnitudeOf(ElementType type) {
  return std::ldexp(isUnsigned(type) ? 1 : 0.5, 8 * bytesOf(type));
}

} // namespace

ElementType partTypeOf(ElementType type) {
  return type == C64 ? F32 : type == C128 ? F64 : type;
}

bool hasFractions(const MatmulRecipe &recipe) {
  auto addsFractions = [&](MatmulProblem::Operand operand) {
    return recipe.has(operand) && !isInteger(recipe.forms[operand].type);
  };
  return recipe.activation > Activation::Relu || recipe.hasScale() ||
         std::ranges::any_of(std::array{Bias, Residual, Gate}, addsFractions);
}

ElementType defaultResultType(const MatmulRecipe &recipe) {
  ElementType a = recipe.forms[A].type, b = recipe.forms[B].type;
  ElementType type = F32;
  if (!isInteger(a) || !isInteger(b)) {
    type = commonFloat(partTypeOf(a), partTypeOf(b));
  } else if (hasFractions(recipe)) {
    type = bytesOf(commonInteger(a, b)) == 8 ? F64 : F32;
  } else {
    type = commonInteger(a, b);
    bool counts = recipe.has(Bias) || recipe.has(Residual) || recipe.has(Gate);
    type = type == Bool && counts ? I32 : type;
  }
  auto isComplexInput = [](const MatmulRecipe::Form &form) {
    return isComplex(form.type);
  };
  if (std::ranges::any_of(std::span(recipe.forms).first(Out), isComplexInput))
    return type == F64 ? C128 : C64;
  return type;
}

ElementType sumTypeOf(const MatmulRecipe &recipe, std::int64_t depth) {
  ElementType a = recipe.forms[A].type, b = recipe.forms[B].type;
  ElementType gate = recipe.has(Gate) ? recipe.forms[Gate].type : b;
  ElementType out = partTypeOf(recipe.forms[Out].type);
  if (!isInteger(a) || !isInteger(b) || !isInteger(gate))
    return bytesOf(out) == 8 ? F64 : F32;
  bool becomesFloat = !isInteger(out) || hasFractions(recipe);
  double largest = static_cast<double>(depth) * magnitudeOf(a) *
                   std::max(magnitudeOf(b), magnitudeOf(gate));
  if (largest <= INT32_MAX || (!becomesFloat && bytesOf(out) < 8))
    return F32;
  return becomesFloat && largest >= 0x1p63 ? F64 : I64;
}

} // namespace hetero::python
