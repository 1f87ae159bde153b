// The builder's attention: two products and a softmax, which planning finds.

#include "hetero/Attention.h"

#include "compiler/builder/ExprNode.h"

namespace hetero {

using namespace compiler;
using enum ElementType;
using runtime::refuse;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
enum Axis : std::uint8_t { Batch, Heads, Tokens, Size };

void checkOperands(const Expr &q, const Expr &k, const Expr &v) {
  for (const Expr &x : {q, k, v})
    if (x.rank() != 4 || !runtime::isFloat(x.type()))
      refuse("attention takes floats of batch x heads x tokens x size, not ",
             describe(x));
  auto require = [](const Expr &x, const Expr &y, int axis, const char *what) {
    if (!mayBeEqual(x.size(axis), y.size(axis)))
      refuse("attention needs the same ", what, " in ", describe(x), " and ",
             describe(y));
  };
  require(q, k, Batch, "batch");
  require(q, k, Size, "head size");
  require(k, v, Batch, "batch");
  require(k, v, Heads, "heads");
  require(k, v, Tokens, "tokens");
  std::optional<std::int64_t> heads = q.size(Heads).value(),
                              shared = k.size(Heads).value();
  if (shared == 0 || (heads && shared && *heads % *shared != 0))
    refuse("the heads of ", describe(q), " are no multiple of those of ",
           describe(k));
}

/// Gives `mask`, which broadcasts to `whole`, the axes of `grouped`.
Expr inGroups(Expr mask, const Dims &whole, const Dims &grouped) {
  bool fits = mask.rank() <= std::ssize(whole);
  for (auto [own, size] :
       llvm::zip(llvm::reverse(mask.shape()), llvm::reverse(whole)))
    fits &= own == 1 || mayBeEqual(own, size);
  if (!fits || (mask.type() != Bool && !runtime::isFloat(mask.type())))
    refuse("the mask of attention must be booleans or floats that broadcast "
           "to batch x heads x queries x keys, and not ",
           describe(mask));
  if (mask.rank() < 3)
    return mask;
  if (mask.size(-3) == 1)
    return addAxis(mask, -3);
  Dims shape = mask.shape();
  shape.end()[-3] = grouped[2];
  shape.insert(shape.end() - 3, grouped[1]);
  return reshape(mask, shape);
}

} // namespace

Expr attention(const Expr &q, const Expr &k, const Expr &v,
               const AttentionOptions &options) {
  checkOperands(q, k, v);
  Dim queries = q.size(Tokens), keys = k.size(Tokens);
  // The query heads that share a key head get an axis of their own.
  auto groupsOf = [&](const Dim &last) {
    return Dims{q.size(Batch), k.size(Heads), q.size(Heads) / k.size(Heads),
                queries, last};
  };
  Dims whole = {q.size(Batch), q.size(Heads), queries, keys};
  Dims grouped = groupsOf(keys);
  Expr scores =
      matmul(reshape(q, groupsOf(q.size(Size))), transpose(addAxis(k, 2)));
  ElementType sum = scores.type();
  std::optional<std::int64_t> size = q.size(Size).value();
  Expr scale = options.scale ? *options.scale
               : size ? Expr(1 / std::sqrt(std::max<std::int64_t>(*size, 1)))
                      : rsqrt(cast(valueOf(q.size(Size)), sum));
  scores = scores * cast(scale, sum);
  if (options.changeScores)
    scores = reshape(cast(options.changeScores(reshape(scores, whole)), sum),
                     grouped);

  if (options.mask) {
    Expr mask = inGroups(*options.mask, whole, grouped);
    scores = mask.type() == Bool ? select(mask, scores, -kInfinity)
                                 : scores + cast(mask, sum);
  }
  if (options.causal != Causal::No) {
    Expr last = iota({queries, keys}, 0);
    if (options.causal == Causal::LowerRight)
      last = last + cast(valueOf(keys - queries), I32);
    scores = select(iota({queries, keys}, 1) <= last, scores, -kInfinity);
  }

  Expr top = reduceMax(scores, {-1}, KeepAxes::Yes);
  Expr powers = exp(scores - top);
  Expr weights = select(top == -kInfinity, 0,
                        powers / reduceSum(powers, {-1}, KeepAxes::Yes));
  // Tensor cores take the weights in the type of V, or of Q beside 8-bit
  // floats.
  ElementType narrow = runtime::bytesOf(v.type()) > 1   ? v.type()
                       : runtime::bytesOf(q.type()) > 1 ? q.type()
                                                        : BF16;
  whole.back() = v.size(Size);
  return reshape(matmul(cast(weights, narrow), addAxis(v, 2)), whole);
}

} // namespace hetero
