#include "MatmulKernel.h"

#include "Interpreter.h"
#include "MatmulTypes.h"
#include "hetero/ProgramBuilder.h"

#include <cstring>
#include <map>

namespace hetero::python {
namespace {

using enum ElementType;
using enum MatmulProblem::Operand;
using Form = MatmulRecipe::Form;
using Operand = MatmulProblem::Operand;
using Source = MatmulRecipe::Source;
using Spread = MatmulProblem::Spread;

Expr activate(Activation activation, const Expr &x) {
  switch (activation) {
  case Activation::Relu:
    return relu(x);
  case Activation::Gelu:
    return gelu(x);
  case Activation::GeluErf:
    return geluErf(x);
  case Activation::Silu:
    return silu(x);
  case Activation::None:
    break;
  }
  return x;
}

Expr conjugateIfSo(const Form &form, const Expr &x) {
  return form.source == Source::Conjugates ? conj(x) : x;
}

/// A fraction has the precision of the widest factor or result.
ElementType typeOfNumber(const MatmulRecipe &recipe, const Form &number) {
  auto isWide = [&](Operand operand) {
    return bytesOf(partTypeOf(recipe.forms[operand].type)) == 8;
  };
  if (isInteger(number.type))
    return number.type;
  return isWide(A) || isWide(B) || isWide(Out) ? F64 : F32;
}

Expr plus(const MatmulRecipe &recipe, const Expr &value, Operand operand) {
  const Form &addend = recipe.forms[operand];
  if (addend.source == Source::None)
    return value;
  if (addend.source == Source::Number)
    return value + Expr::scalar(typeOfNumber(recipe, addend));
  auto *input = addend.spread == Spread::Columns ? Expr::perColumn
                : addend.spread == Spread::Rows  ? Expr::perRow
                                                 : Expr::perElement;
  return value + conjugateIfSo(addend, input(addend.type));
}

/// The sum of integer factors, in a type in which the epilogue neither wraps
/// nor rounds more than the result does.
Expr integerSum(const MatmulRecipe &recipe) {
  int widest =
      std::max(bytesOf(recipe.forms[A].type), bytesOf(recipe.forms[B].type));
  ElementType out = partTypeOf(recipe.forms[Out].type);
  if (bytesOf(out) == 8)
    return cast(Expr::acc(), out == F64 || hasFractions(recipe) ? F64 : I64);
  auto addsIntegers = [&](Operand addend) {
    return recipe.has(addend) && isInteger(recipe.forms[addend].type);
  };
  if (!addsIntegers(Bias) && !addsIntegers(Residual))
    return Expr::acc();
  bool fitsI64 = widest < 4;
  if (!isInteger(out))
    return cast(Expr::acc(), fitsI64 ? I64 : F64);
  return hasFractions(recipe) && !fitsI64 ? cast(Expr::acc(), F64)
                                          : Expr::acc();
}

Gemm describeGemm(const MatmulRecipe &recipe) {
  const Form &a = recipe.forms[A], &b = recipe.forms[B];
  Expr sum =
      isInteger(a.type) && isInteger(b.type) ? integerSum(recipe) : Expr::acc();
  Expr value = activate(recipe.activation, plus(recipe, sum, Bias));
  return {.a = a.type,
          .b = b.type,
          .result = recipe.forms[Out].type,
          .rankA = a.rank,
          .rankB = b.rank,
          .precision = recipe.precision,
          .epilogue = plus(recipe, value, Residual),
          .conjugateA = a.source == Source::Conjugates,
          .conjugateB = b.source == Source::Conjugates};
}

/// An axis of a value, and how many of its elements share a scale; 0 for all.
struct ScaledAxis {
  Dim size;
  std::int64_t block = 0;
};

/// Puts together the program of a call with a gate, scales, groups or
/// quantised weights. A scale
/// that varies along K multiplies its factor, and any other multiplies the sum.
class LayerBuilder {
public:
  explicit LayerBuilder(const MatmulRecipe &recipe);
  [[nodiscard]] const ProgramBuilder &built() const { return program; }

private:
  std::optional<Expr> addInput(Operand operand, const char *name,
                               const Dims &shape);
  [[nodiscard]] Dims shapeOfFactor(Operand operand) const;
  [[nodiscard]] Dims shapeOfAddend(Operand operand) const;
  [[nodiscard]] Expr plus(const Expr &value, Operand operand,
                          const std::optional<Expr> &addend) const;
  Expr addScale(Operand scale, const std::vector<ScaledAxis> &axes,
                bool followsGroups);
  std::optional<Expr> applyScale(Operand scale, Expr &factor);
  std::optional<Expr> addRightFactor(Operand operand, const char *name);
  [[nodiscard]] Expr multiply(Expr a, Expr b, Operand operand) const;

  const MatmulRecipe &recipe;
  bool hasBatch = !recipe.has(Ends) &&
                  (recipe.forms[A].rank == 3 || recipe.forms[B].rank == 3);
  bool hasRows = recipe.forms[A].rank > 1;
  bool hasColumns = recipe.forms[B].rank > 1;
  ElementType out = recipe.forms[Out].type;
  /// Of scales, and of integer sums that meet fractions.
  ElementType realType =
      bytesOf(partTypeOf(out)) == 8 || recipe.sumType == F64 ? F64 : F32;
  ProgramBuilder program{recipe.has(Ends) ? "grouped_matmul" : "matmul"};
  /// Of a grouped product: the ends, and a column that has each row's group.
  std::optional<Expr> ends, groups;
  Dim depth = "k", columns = "n";
  /// Those of `b` and of `gate`, for as long as no scale has touched a factor.
  std::map<Operand, QuantizedExpr> weights;
};

std::optional<Expr> LayerBuilder::addInput(Operand operand, const char *name,
                                           const Dims &shape) {
  const Form &form = recipe.forms[operand];
  if (form.source == Source::None)
    return std::nullopt;
  if (form.source == Source::Number)
    return program.scalar(name, isInteger(form.type) ? form.type : realType);
  return conjugateIfSo(form, program.input(name, form.type, shape));
}

std::optional<Expr> LayerBuilder::addRightFactor(Operand operand,
                                                 const char *name) {
  const Form &form = recipe.forms[operand];
  if (form.source != Source::Quantized)
    return addInput(operand, name, shapeOfFactor(operand));
  QuantizedExpr added =
      addInputs(program, name, recipe.weights[operand == Gate]);
  weights.emplace(operand, added);
  return cast(dequantize(added), form.type);
}

Dims LayerBuilder::shapeOfFactor(Operand operand) const {
  int rank = recipe.forms[operand].rank;
  Dims shape =
      operand == A ? Dims{"batch", "m", depth} : Dims{"batch", depth, columns};
  return rank == 1 ? Dims{depth} : Dims(shape.end() - rank, shape.end());
}

Dims LayerBuilder::shapeOfAddend(Operand operand) const {
  Spread spread = recipe.forms[operand].spread;
  if (spread == Spread::Groups)
    return {"batch", columns};
  Dims shape;
  if (hasBatch && spread == Spread::Elements)
    shape.emplace_back("batch");
  if (hasRows && spread != Spread::Columns)
    shape.emplace_back("m");
  if (hasColumns && spread != Spread::Rows)
    shape.emplace_back(columns);
  return shape;
}

Expr LayerBuilder::plus(const Expr &value, Operand operand,
                        const std::optional<Expr> &addend) const {
  if (!addend)
    return value;
  if (groups && recipe.forms[operand].spread == Spread::Groups)
    return value + gather(*addend, {*groups, iota({columns}, 0)});
  bool isColumn = hasColumns && recipe.forms[operand].spread == Spread::Rows;
  return value + (isColumn ? addAxis(*addend, -1) : *addend);
}

/// Gives the scale of each element of a value that has `axes`. With
/// `followsGroups`, the scales have a first axis that the row's group indexes.
Expr LayerBuilder::addScale(Operand scale, const std::vector<ScaledAxis> &axes,
                            bool followsGroups) {
  Dims whole, own;
  whole.reserve(axes.size());
  for (const ScaledAxis &axis : axes)
    whole.push_back(axis.size);
  std::vector<Expr> indices;
  if (groups && followsGroups) {
    own.emplace_back("batch");
    indices.push_back(*groups);
  }
  for (int number = 0; number < std::ssize(axes); ++number)
    if (std::int64_t block = axes[number].block; block != 0) {
      own.push_back(divideUp(whole[number], block));
      Expr index = iota(whole, number);
      indices.push_back(block == 1 ? index : floorDivide(index, block));
    }
  std::optional<Expr> table =
      addInput(scale, scale == ScaleA ? "scale_a" : "scale_b", own);
  Expr value = gather(table.value_or(1), indices);
  return isComplex(value.type()) ? value : cast(value, realType);
}

/// Scales `factor`, or else gives the scale of the sum, if there is one.
std::optional<Expr> LayerBuilder::applyScale(Operand scale, Expr &factor) {
  if (!recipe.has(scale))
    return std::nullopt;
  const MatmulProblem::Blocks &blocks = recipe.blocks[scale - ScaleA];
  bool isOfA = scale == ScaleA, scalesSum = blocks.depth == 0;
  std::vector<ScaledAxis> axes;
  bool followsGroups = groups && scalesSum && blocks.batch != 0;
  if (!followsGroups &&
      (blocks.batch != 0 || (scalesSum ? hasBatch : factor.rank() == 3)))
    axes.push_back({"batch", blocks.batch});
  if (hasRows && (isOfA || scalesSum))
    axes.push_back({"m", isOfA ? blocks.outer : 0});
  if (!scalesSum)
    axes.push_back({depth, blocks.depth});
  if (hasColumns && (!isOfA || scalesSum))
    axes.push_back({columns, isOfA ? 0 : blocks.outer});
  Expr scales = addScale(scale, axes, followsGroups);
  if (scalesSum)
    return scales;
  factor = factor * scales;
  weights.erase(B);
  if (isOfA)
    weights.clear();
  return std::nullopt;
}

Expr LayerBuilder::multiply(Expr a, Expr b, Operand operand) const {
  if (weights.contains(operand) && recipe.sumType != F64)
    return hetero::matmul(a, weights.at(operand), recipe.precision);
  bool areIntegers = isInteger(a.type()) && isInteger(b.type());
  for (Expr *factor : {&a, &b})
    if (recipe.sumType == F64)
      *factor = cast(*factor, isComplex(factor->type()) ? C128 : F64);
    else if (recipe.sumType == I64 && areIntegers)
      *factor = cast(*factor, I64);
  Gemm::Precision precision =
      recipe.sumType == F64 ? Gemm::Precision::Exact : recipe.precision;
  Expr sum = ends ? groupedMatmul(a, b, *ends, precision)
                  : hetero::matmul(a, b, precision);
  if (!isInteger(sum.type()))
    return sum;
  if (!isInteger(out) || hasFractions(recipe))
    return cast(sum, realType);
  return bytesOf(out) == 8 ? cast(sum, I64) : sum;
}

LayerBuilder::LayerBuilder(const MatmulRecipe &recipe) : recipe(recipe) {
  for (Operand operand : {B, Gate})
    if (recipe.forms[operand].source == Source::Quantized) {
      depth = recipe.weights[operand == Gate].rows;
      columns = recipe.weights[operand == Gate].columns;
    }
  Expr a = addInput(A, "a", shapeOfFactor(A)).value_or(0);
  Expr b = addRightFactor(B, "b").value_or(0);
  ends = addInput(Ends, "ends", {"batch"});
  if (ends)
    groups = addAxis(groupOfRows(*ends, "m"), 1);
  std::optional<Expr> bias = addInput(Bias, "bias", shapeOfAddend(Bias));
  std::optional<Expr> residual =
      addInput(Residual, "residual", shapeOfAddend(Residual));
  std::optional<Expr> gate = addRightFactor(Gate, "gate");
  std::optional<Expr> ofA = applyScale(ScaleA, a);
  std::optional<Expr> ofB = applyScale(ScaleB, b);
  auto times = [](const Expr &x, const std::optional<Expr> &scale) {
    return scale ? x * *scale : x;
  };
  Expr value = plus(times(times(multiply(a, b, B), ofA), ofB), Bias, bias);
  value =
      gate ? activate(recipe.activation, times(multiply(a, *gate, Gate), ofA)) *
                 value
           : activate(recipe.activation, value);
  program.output(cast(plus(value, Residual, residual), out));
}

struct ByBytes {
  static_assert(std::has_unique_object_representations_v<MatmulRecipe>);
  bool operator()(const MatmulRecipe &x, const MatmulRecipe &y) const {
    return std::memcmp(&x, &y, sizeof x) < 0;
  }
};

} // namespace

/// Kernels are kept for good: streams and CUDA graphs may still run them.
const Kernel &kernelFor(const Device &device, const MatmulRecipe &recipe) {
  static auto &kernels = *new std::map<MatmulRecipe, Kernel, ByBytes>;
  if (auto found = kernels.find(recipe); found != kernels.end())
    return found->second;
  Kernel kernel = withoutGil([&] {
    JitOptions options{.onWarning = queueWarning};
    return recipe.isGemm() ? jit(device, describeGemm(recipe), options)
                           : jit(device, LayerBuilder(recipe).built(), options);
  });
  // If another thread came first, its kernel is the one whose code is made.
  return kernels.emplace(recipe, kernel).first->second;
}

} // namespace hetero::python
