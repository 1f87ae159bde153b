#include "Attention.h"

#include "Interpreter.h"
#include "Realign.h"
#include "hetero/Attention.h"

#include <map>

namespace hetero::python {
namespace {

using enum ElementType;
enum Axis : std::uint8_t { Batch, Heads, Tokens, Size, Rank };

/// Up to so many queries are fixed in the program, which lets the heads that
/// share their keys share a tile too.
constexpr std::int64_t kFewQueries = 16;

/// All that a call's program depends on.
struct AttentionRecipe {
  const DeviceInfo *device = nullptr;
  std::array<ElementType, 3> types{};
  std::int64_t group = 1, depth = 0, width = 0;
  std::int64_t queries = 0; ///< Any number, if 0.
  Causal causal = Causal::No;
  bool hasScale = false;
  std::optional<ElementType> maskType;
  std::array<bool, Rank> maskVaries{};

  auto operator<=>(const AttentionRecipe &) const = default;

  [[nodiscard]] ElementType resultType() const {
    return bytesOf(types[0]) == 1 ? BF16 : types[0];
  }
};

ProgramBuilder describe(const AttentionRecipe &recipe) {
  ProgramBuilder program("attention");
  Dim heads = Dim("key_heads") * recipe.group;
  Dim queries = recipe.queries != 0 ? Dim(recipe.queries) : Dim("queries");
  Expr k = program.input("k", recipe.types[1],
                         {"batch", "key_heads", "keys", recipe.depth});
  Expr v = program.input("v", recipe.types[2],
                         {"batch", "key_heads", "keys", recipe.width});
  Expr q = program.input("q", recipe.types[0],
                         {"batch", heads, queries, recipe.depth});
  AttentionOptions options{.causal = recipe.causal};
  if (recipe.maskType) {
    Dims shape = {"batch", heads, queries, "keys"};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if (!recipe.maskVaries[axis])
        shape[axis] = 1;
    options.mask = program.input("mask", *recipe.maskType, shape);
  }
  if (recipe.hasScale)
    options.scale = program.scalar("scale", recipe.types[0] == F64 ? F64 : F32);
  program.output(
      cast(hetero::attention(q, k, v, options), recipe.resultType()));
  return program;
}

/// Kernels are kept for good: streams and CUDA graphs may still run them.
const Kernel &kernelFor(const Device &device, const AttentionRecipe &recipe) {
  static auto &kernels = *new std::map<AttentionRecipe, Kernel>;
  if (auto found = kernels.find(recipe); found != kernels.end())
    return found->second;
  Kernel kernel = withoutGil([&] {
    return jit(device, describe(recipe), {.onWarning = queueWarning});
  });
  return kernels.emplace(recipe, kernel).first->second;
}

bool isFloat(ElementType type) { return !isInteger(type) && !isComplex(type); }

void checkOperands(const ForeignArray &q, const ForeignArray &k,
                   const ForeignArray &v) {
  for (const ForeignArray *x : {&q, &k, &v}) {
    if (x->rank() != Rank)
      refuse(x->name, " has shape ", x->sizes,
             "; it must be batch x heads x tokens x size");
    if (!isFloat(x->type))
      refuseType(x->name, " has dtype ", nameOf(x->type),
                 "; attention takes real floats");
    if (x->type != q.type && (bytesOf(x->type) > 1 || q.type == F64))
      refuseType(x->name, " has dtype ", nameOf(x->type), ", but q has ",
                 nameOf(q.type));
  }
  auto require = [](const ForeignArray &x, const ForeignArray &y, Axis axis,
                    const char *what) {
    if (x.sizes[axis] != y.sizes[axis])
      refuse(x.name, " has shape ", x.sizes, " and ", y.name, " has ", y.sizes,
             "; their ", what, " must be equal");
  };
  require(q, k, Batch, "batches");
  require(q, k, Size, "head sizes");
  require(k, v, Batch, "batches");
  require(k, v, Heads, "heads");
  require(k, v, Tokens, "tokens");
  if (q.sizes[Heads] != 0 &&
      (k.sizes[Heads] == 0 || q.sizes[Heads] % k.sizes[Heads] != 0))
    refuse("q has ", q.sizes[Heads], " heads, which is no multiple of the ",
           k.sizes[Heads], " of k and v");
}

/// `mask` with four axes, of which those that it does not vary along have size
/// 1.
ElementSpan viewOfMask(const ForeignArray &mask, const Extents &scores) {
  if (mask.type != Bool && !isFloat(mask.type))
    refuseType("mask has dtype ", nameOf(mask.type),
               "; it must be bool or a real float");
  ElementSpan view{mask.data, mask.type, extentsOfRank(Rank),
                   extentsOfRank(Rank)};
  bool fits = mask.rank() <= Rank;
  for (int axis = 0; fits && axis < Rank; ++axis) {
    int own = axis - (Rank - mask.rank());
    std::int64_t size = own < 0 ? 1 : mask.sizes[own];
    fits = size == 1 || size == scores[axis];
    view.strides[axis] = own < 0 ? 0 : mask.strides[own];
    view.sizes[axis] = size > 1 && view.strides[axis] == 0 ? 1 : size;
  }
  if (!fits)
    refuse("mask has shape ", mask.sizes,
           ", which does not broadcast to that of the scores, ", scores);
  return view;
}

} // namespace

nb::object attention(nb::handle q, nb::handle k, nb::handle v, int causal,
                     std::optional<double> scale, nb::handle mask,
                     std::optional<std::string_view> device) {
  ArrayLibrary::Context context;
  ForeignArray queries(q, "q", context), keys(k, "k", context),
      values(v, "v", context);
  std::optional<ForeignArray> given;
  if (!mask.is_none())
    given.emplace(mask, "mask", context);
  checkOperands(queries, keys, values);
  Site site({&queries, &keys, &values, given ? &*given : nullptr}, device);
  for (ForeignArray *array :
       {&queries, &keys, &values, given ? &*given : nullptr})
    if (array)
      realign(site, *array, AccessKind::Read);

  Extents shape = queries.sizes;
  AttentionRecipe recipe{.device = &site.device().info(),
                         .types = {queries.type, keys.type, values.type},
                         .group = shape[Heads] /
                                  std::max<std::int64_t>(keys.sizes[Heads], 1),
                         .depth = shape[Size],
                         .width = values.sizes[Size],
                         .causal = static_cast<Causal>(causal),
                         .hasScale = scale.has_value()};
  if (recipe.group > 1 && shape[Tokens] <= kFewQueries)
    recipe.queries = shape[Tokens];
  std::vector<Input> inputs = {site.tensor(keys), site.tensor(values),
                               site.tensor(queries)};
  if (given) {
    shape[Size] = keys.sizes[Tokens];
    ElementSpan view = viewOfMask(*given, shape);
    recipe.maskType = view.type;
    for (int axis = 0; axis < Rank; ++axis)
      recipe.maskVaries[axis] = view.sizes[axis] != 1;
    inputs.emplace_back(site.tensor(view));
  }
  if (scale)
    inputs.emplace_back(*scale);

  shape[Size] = recipe.width;
  ForeignArray result = site.allocate(recipe.resultType(), shape);
  if (!result.isEmpty())
    site.launch(kernelFor(site.device(), recipe), inputs,
                {site.tensor(result)});
  return site.result(result);
}

} // namespace hetero::python
