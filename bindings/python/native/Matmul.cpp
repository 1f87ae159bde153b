#include "Matmul.h"

#include "MatmulKernel.h"
#include "MatmulTypes.h"
#include "QuantizedWeights.h"
#include "Realign.h"

#include <utility>

namespace hetero::python {
namespace {

using enum MatmulProblem::Operand;
/// Of each scale or addend that is a number and no array.
using Numbers = std::array<std::optional<Input>, OperandCount>;
/// The arrays of `b` and of `gate`, where they are quantised.
using WeightParts = std::array<std::vector<ForeignArray>, 2>;

template <typename T>
using NamedOption = std::pair<std::string_view, T>;

constexpr NamedOption<Activation> kActivations[] = {
    {"relu", Activation::Relu},
    {"gelu", Activation::Gelu},
    {"gelu_erf", Activation::GeluErf},
    {"silu", Activation::Silu}};

constexpr NamedOption<Gemm::Precision> kPrecisions[] = {
    {"exact", Gemm::Precision::Exact},
    {"tf32", Gemm::Precision::Tf32},
    {"f32x", Gemm::Precision::F32x}};

template <typename T, std::size_t N>
T choose(const NamedOption<T> (&choices)[N], const char *parameter,
         std::string_view given) {
  for (const auto &[name, value] : choices)
    if (name == given)
      return value;
  std::string known;
  for (const auto &[name, value] : choices)
    known += message(known.empty() ? "'" : ", '", name, "'");
  refuse(parameter, " is '", given, "'; it must be one of ", known);
}

void checkOut(const ForeignArray &out, const Extents &shape,
              std::optional<ElementType> type, ElementType defaultType) {
  out.requireWritable();
  if (out.sizes != shape)
    refuse("out has shape ", out.sizes, ", but the result has ", shape);
  if (type && type != out.type)
    refuse("out has dtype ", nameOf(out.type), ", but dtype is ",
           nameOf(*type));
  if (!type && !isInteger(defaultType) && isInteger(out.type))
    refuseType("out has dtype ", nameOf(out.type),
               ", which would drop the fractions of a ", nameOf(defaultType),
               " result; pass dtype='", nameOf(out.type), "' to ask for that");
}

void checkComplex(const MatmulRecipe &recipe, ElementType defaultType,
                  ElementType resultType) {
  if (!isComplex(defaultType))
    return;
  if (!isComplex(resultType))
    refuseType("the result has dtype ", nameOf(resultType),
               ", which would drop the imaginary parts of a ",
               nameOf(defaultType), " result");
  if (recipe.activation != Activation::None)
    refuseType("an activation takes no complex numbers");
}

/// A number has no type of its own, and takes the narrowest that holds it.
Input readNumber(nb::handle number, bool mayBeWhole, MatmulRecipe::Form &form) {
  form = {.source = MatmulRecipe::Source::Number};
  std::int64_t whole = 0;
  if (!mayBeWhole || !nb::try_cast(number, whole))
    return nb::cast<double>(nb::float_(number));
  form.type =
      std::in_range<std::int32_t>(whole) ? ElementType::I32 : ElementType::I64;
  return whole;
}

/// The matrix that `parts` hold, which follows activations of 16 bits in type.
ForeignArray standIn(const Quantization &form,
                     const std::vector<ForeignArray> &parts,
                     ElementType activations, const char *name) {
  bool isNarrow =
      activations == ElementType::F16 || activations == ElementType::BF16;
  const ForeignArray &codes = parts.front();
  ForeignArray matrix(codes.object, *codes.library, codes.gpu,
                      {codes.data,
                       isNarrow ? activations : form.type,
                       {form.rows, form.columns},
                       {0, 0}});
  matrix.name = name;
  matrix.isQuantized = true;
  return matrix;
}

Site siteOf(const MatmulProblem::Operands &operands, const WeightParts &weights,
            std::optional<std::string_view> device) {
  if (weights[0].empty() && weights[1].empty())
    return {operands, device};
  std::vector<const ForeignArray *> all(operands.begin(), operands.end());
  for (const std::vector<ForeignArray> &parts : weights)
    for (const ForeignArray &part : parts)
      all.push_back(&part);
  return {all, device};
}

void run(const Site &site, const MatmulProblem::Operands &operands,
         const WeightParts &weights, const Numbers &numbers,
         MatmulRecipe recipe) {
  MatmulProblem product(operands);
  for (MatmulProblem::Operand scale : {ScaleA, ScaleB})
    if (operands[scale])
      recipe.blocks[scale - ScaleA] = product.blocksOf(scale);
  std::vector<Input> inputs;
  inputs.reserve(OperandCount);
  for (std::int64_t launch = 0; launch < product.launches(); ++launch) {
    auto tensorOf = [&](MatmulProblem::Operand operand) {
      ElementSpan view = product.view(operand, launch);
      MatmulRecipe::Form &form = recipe.forms[operand];
      form.rank = view.sizes.size();
      form.spread = product.spreadOf(operand);
      return site.tensor(view);
    };
    inputs.clear();
    for (auto input : {A, B, Ends, Bias, Residual, Gate, ScaleA, ScaleB})
      if (operands[input] && operands[input]->isQuantized)
        for (const ForeignArray &part : weights[input == Gate])
          inputs.emplace_back(site.tensor(part));
      else if (operands[input])
        inputs.emplace_back(tensorOf(input));
      else if (const std::optional<Input> &number = numbers[input])
        inputs.push_back(*number);
    Tensor out = tensorOf(Out);
    site.launch(kernelFor(site.device(), recipe), inputs, {out});
  }
}

} // namespace

nb::object matmul(nb::handle a, nb::handle b, nb::handle ends, nb::handle bias,
                  std::optional<std::string_view> activation,
                  nb::handle residual, nb::handle gate, nb::handle scaleA,
                  nb::handle scaleB, nb::handle out,
                  std::optional<std::string_view> dtype,
                  std::string_view precision,
                  std::optional<std::string_view> device) {
  MatmulRecipe recipe{.precision = choose(kPrecisions, "precision", precision)};
  if (activation)
    recipe.activation = choose(kActivations, "activation", *activation);
  std::optional<ElementType> type;
  if (dtype)
    type = typeNamed(*dtype, "the result");

  std::array<std::optional<ForeignArray>, OperandCount> arrays;
  MatmulProblem::Operands operands{};
  Numbers numbers;
  WeightParts weights;
  ArrayLibrary::Context context;
  auto take = [&](MatmulProblem::Operand operand, nb::handle given,
                  const char *name) {
    if (operand > B && given.is_none())
      return;
    bool isAddend = operand == Bias || operand == Residual;
    if ((isAddend || operand == ScaleA || operand == ScaleB) &&
        (PyFloat_Check(given.ptr()) || PyLong_Check(given.ptr()))) {
      bool mayBeWhole = isAddend && isInteger(recipe.forms[A].type) &&
                        isInteger(recipe.forms[B].type);
      numbers[operand] = readNumber(given, mayBeWhole, recipe.forms[operand]);
      return;
    }
    if (nb::isinstance<QuantizedWeights>(given)) {
      if (operand != B && operand != Gate)
        refuseType(name, " is quantised, which only b and gate may be");
      const auto &own = nb::cast<const QuantizedWeights &>(given);
      std::vector<ForeignArray> &parts = weights[operand == Gate];
      parts = own.read(message(name, '.'), context);
      operands[operand] = &arrays[operand].emplace(
          standIn(own.form, parts, recipe.forms[A].type, name));
      recipe.forms[operand] = {MatmulRecipe::Source::Quantized,
                               operands[operand]->type, 2};
      recipe.weights[operand == Gate] = own.form;
      return;
    }
    const ForeignArray &array =
        arrays[operand].emplace(given, name, context, operand != Out);
    operands[operand] = &array;
    recipe.forms[operand] = {array.isConjugated
                                 ? MatmulRecipe::Source::Conjugates
                                 : MatmulRecipe::Source::Array,
                             array.type};
  };
  take(A, a, ends.is_none() ? "a" : "x");
  take(B, b, ends.is_none() ? "b" : "w");
  take(Ends, ends, "ends");
  take(Bias, bias, "bias");
  take(Residual, residual, "residual");
  take(Gate, gate, "gate");
  take(ScaleA, scaleA, "scale_a");
  take(ScaleB, scaleB, "scale_b");
  take(Out, out, "out");

  Extents shape =
      operands[Ends]
          ? MatmulProblem::shapeOf(*operands[A], *operands[B], *operands[Ends])
          : MatmulProblem::shapeOf(*operands[A], *operands[B]);
  Site site = siteOf(operands, weights, device);
  recipe.device = &site.device().info();
  std::optional<ForeignArray> &result = arrays[Out];
  ElementType defaultType = defaultResultType(recipe);
  recipe.forms[Out] = {MatmulRecipe::Source::Array,
                       result ? result->type : type.value_or(defaultType)};
  checkComplex(recipe, defaultType, recipe.forms[Out].type);
  if (result)
    checkOut(*result, shape, type, defaultType);
  else
    operands[Out] =
        &result.emplace(site.allocate(recipe.forms[Out].type, shape));
  for (std::optional<ForeignArray> &array : arrays)
    if (array)
      realign(site, *array,
              &array == &result ? AccessKind::Write : AccessKind::Read);
  for (std::vector<ForeignArray> &parts : weights)
    for (ForeignArray &part : parts)
      realign(site, part, AccessKind::Read);

  if (!recipe.isGemm())
    recipe.sumType =
        sumTypeOf(recipe, operands[A]->sizes[operands[A]->rank() - 1]);
  run(site, operands, weights, numbers, recipe);
  if (out.is_none())
    return site.result(*result);
  finishWriting(site, *result);
  return result->object;
}

} // namespace hetero::python
