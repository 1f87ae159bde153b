#include "Matmul.h"

#include "Interpreter.h"
#include "MatmulProblem.h"
#include "Realign.h"
#include "hetero/Jit.h"

#include <map>

namespace hetero::python {
namespace {

using Spread = MatmulProblem::Spread;
using Activation = Expr (*)(const Expr &);

template <typename T>
using NamedOption = std::pair<std::string_view, T>;

constexpr NamedOption<Activation> kActivations[] = {
    {"relu", relu}, {"gelu", gelu}, {"gelu_erf", geluErf}, {"silu", silu}};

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

/// An operand of the GEMM or of its epilogue, as far as the kernel cares.
struct Form {
  ElementType type = ElementType::F32;
  std::size_t rank = 0;
  Spread spread = Spread::None;

  auto operator<=>(const Form &) const = default;
};

/// All that tells one kernel from another. Sizes and strides do not.
struct KernelKey {
  const DeviceInfo *device = nullptr;
  std::array<Form, MatmulProblem::OperandCount> forms;
  Activation activation = nullptr;
  Gemm::Precision precision = Gemm::Precision::Exact;

  [[nodiscard]] auto key() const {
    return std::tuple(device, forms, reinterpret_cast<void *>(activation),
                      precision);
  }
};

Expr plus(const Expr &value, const Form &addend) {
  switch (addend.spread) {
  case Spread::None:
    return value;
  case Spread::Columns:
    return value + Expr::perColumn(addend.type);
  case Spread::Rows:
    return value + Expr::perRow(addend.type);
  case Spread::Elements:
    break;
  }
  return value + Expr::perElement(addend.type);
}

/// The sum of integer factors, in a type in which the epilogue neither wraps
/// nor rounds more than the result does.
Expr integerSum(const KernelKey &recipe) {
  using enum ElementType;
  const auto &[a, b, bias, residual, out] = recipe.forms;
  bool addsIntegers = false;
  bool hasFractions =
      recipe.activation && recipe.activation != Activation{relu};
  for (const Form &addend : {bias, residual})
    if (addend.spread != Spread::None)
      (isFloat(addend.type) ? hasFractions : addsIntegers) = true;
  if (out.type == F64 || out.type == I64)
    return cast(Expr::acc(), out.type == F64 || hasFractions ? F64 : I64);
  if (!addsIntegers)
    return Expr::acc();
  bool fitsI64 = a.type != I32 && b.type != I32;
  if (isFloat(out.type))
    return cast(Expr::acc(), fitsI64 ? I64 : F64);
  return hasFractions && !fitsI64 ? cast(Expr::acc(), F64) : Expr::acc();
}

Gemm describe(const KernelKey &recipe) {
  const auto &[a, b, bias, residual, out] = recipe.forms;
  bool isInteger = !isFloat(a.type) && !isFloat(b.type);
  Expr value = plus(isInteger ? integerSum(recipe) : Expr::acc(), bias);
  if (recipe.activation)
    value = recipe.activation(value);
  return {.a = a.type,
          .b = b.type,
          .result = out.type,
          .rankA = static_cast<int>(a.rank),
          .rankB = static_cast<int>(b.rank),
          .precision = recipe.precision,
          .epilogue = plus(value, residual)};
}

/// Kernels are kept for good: streams and CUDA graphs may still run them.
const Kernel &kernelFor(const Device &device, const KernelKey &recipe) {
  static auto &kernels = *new std::map<decltype(recipe.key()), Kernel>;
  if (auto found = kernels.find(recipe.key()); found != kernels.end())
    return found->second;
  Kernel kernel = withoutGil([&] {
    return jit(device, describe(recipe), {.onWarning = queueWarning});
  });
  // If another thread came first, its kernel is the one whose code is made.
  return kernels.emplace(recipe.key(), kernel).first->second;
}

/// The narrowest float of at least 16 bits that holds the values of both.
ElementType commonFloat(ElementType a, ElementType b) {
  if (bytesOf(a) < bytesOf(b))
    std::swap(a, b);
  if (a == ElementType::F64 || b == ElementType::F64)
    return ElementType::F64;
  if (bytesOf(a) == 1)
    return ElementType::BF16;
  return a == b || bytesOf(b) == 1 ? a : ElementType::F32;
}

ElementType defaultResultType(const MatmulProblem::Operands &operands,
                              Activation activation) {
  ElementType a = operands[MatmulProblem::A]->type,
              b = operands[MatmulProblem::B]->type;
  if (isFloat(a) || isFloat(b))
    return commonFloat(a, b);
  bool hasFractions = activation && activation != Activation{relu};
  for (MatmulProblem::Operand operand :
       {MatmulProblem::Bias, MatmulProblem::Residual})
    hasFractions |= operands[operand] && isFloat(operands[operand]->type);
  return hasFractions ? ElementType::F32 : ElementType::I32;
}

void checkFactor(const ForeignArray &factor) {
  if (factor.type == ElementType::I64)
    refuseType(
        factor.name,
        " has dtype int64, but integer sums take factors of at most 32 bits; "
        "convert it to int32 or float64");
}

void checkOut(const ForeignArray &out, const Extents &shape,
              std::optional<ElementType> type, ElementType defaultType) {
  out.requireWritable();
  if (out.sizes != shape)
    refuse("out has shape ", out.sizes, ", but the result has ", shape);
  if (type && type != out.type)
    refuse("out has dtype ", nameOf(out.type), ", but dtype is ",
           nameOf(*type));
  if (!type && isFloat(defaultType) && !isFloat(out.type))
    refuseType("out has dtype ", nameOf(out.type),
               ", which would drop the fractions of a ", nameOf(defaultType),
               " result; pass dtype='", nameOf(out.type), "' to ask for that");
}

void run(const Site &site, const MatmulProblem::Operands &operands,
         KernelKey recipe) {
  MatmulProblem product(operands);
  std::vector<Input> inputs;
  inputs.reserve(MatmulProblem::OperandCount);
  for (std::int64_t launch = 0; launch < product.launches(); ++launch) {
    auto tensorOf = [&](MatmulProblem::Operand operand) {
      StridedView view = product.view(operand, launch);
      recipe.forms[operand] = {view.type, view.sizes.size(),
                               product.spreadOf(operand)};
      return site.tensor(view);
    };
    inputs.clear();
    for (auto input : {MatmulProblem::A, MatmulProblem::B, MatmulProblem::Bias,
                       MatmulProblem::Residual})
      if (operands[input])
        inputs.emplace_back(tensorOf(input));
    Tensor out = tensorOf(MatmulProblem::Out);
    site.launch(kernelFor(site.device(), recipe), inputs, {out});
  }
}

} // namespace

nb::object matmul(nb::handle a, nb::handle b, nb::handle bias,
                  std::optional<std::string_view> activation,
                  nb::handle residual, nb::handle out,
                  std::optional<std::string_view> dtype,
                  std::string_view precision,
                  std::optional<std::string_view> device) {
  KernelKey recipe{.precision = choose(kPrecisions, "precision", precision)};
  if (activation)
    recipe.activation = choose(kActivations, "activation", *activation);
  std::optional<ElementType> type;
  if (dtype)
    type = typeNamed(*dtype, "the result");

  std::array<std::optional<ForeignArray>, MatmulProblem::OperandCount> arrays;
  MatmulProblem::Operands operands{};
  ArrayLibrary::Context context;
  auto take = [&](MatmulProblem::Operand operand, nb::handle array,
                  const char *name) {
    if (operand <= MatmulProblem::B || !array.is_none())
      operands[operand] = &arrays[operand].emplace(array, name, context);
  };
  take(MatmulProblem::A, a, "a");
  take(MatmulProblem::B, b, "b");
  take(MatmulProblem::Bias, bias, "bias");
  take(MatmulProblem::Residual, residual, "residual");
  take(MatmulProblem::Out, out, "out");
  checkFactor(*operands[MatmulProblem::A]);
  checkFactor(*operands[MatmulProblem::B]);

  Extents shape = MatmulProblem::shapeOf(*operands[MatmulProblem::A],
                                         *operands[MatmulProblem::B]);
  Site site(operands, device);
  recipe.device = &site.device().info();
  std::optional<ForeignArray> &result = arrays[MatmulProblem::Out];
  ElementType defaultType = defaultResultType(operands, recipe.activation);
  if (result)
    checkOut(*result, shape, type, defaultType);
  else
    operands[MatmulProblem::Out] =
        &result.emplace(site.allocate(type.value_or(defaultType), shape));
  for (std::optional<ForeignArray> &array : arrays)
    if (array)
      realign(site, *array,
              &array == &result ? AccessKind::Write : AccessKind::Read);

  run(site, operands, recipe);
  if (out.is_none())
    return site.result(*result);
  finishWriting(site, *result);
  return result->object;
}

} // namespace hetero::python
