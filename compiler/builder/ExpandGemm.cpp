#include "compiler/builder/ExpandGemm.h"

#include "compiler/builder/Complex.h"
#include "compiler/builder/ExprNode.h"

namespace hetero::compiler {
namespace {

using enum ElementType;
using Kind = ExprNode::Kind;
using runtime::refuse;

void checkFields(const Gemm &gemm) {
  for (auto [name, rank] : {std::pair("A", gemm.rankA), {"B", gemm.rankB}})
    if (rank < 1 || rank > 3)
      refuse(name, " has rank ", rank, "; it must be 1, 2 or 3");
  for (auto [name, size] : {std::pair("batch", gemm.batch),
                            {"m", gemm.m},
                            {"n", gemm.n},
                            {"k", gemm.k}})
    if (size < Gemm::kDynamic || size > runtime::kMaxSize)
      refuse(name, " is ", size, "; it must be Gemm::kDynamic, or from 0 to ",
             runtime::kMaxSize);
  if (gemm.batch != Gemm::kDynamic && gemm.rankA != 3 && gemm.rankB != 3)
    refuse("batch is ", gemm.batch, ", but neither rankA nor rankB is 3");
}

/// The operation itself adds C, as floats or as signed integers.
void checkC(ElementType c, bool addsIntegers) {
  if (runtime::isUnsigned(c) || c == I4 || runtime::isComplex(c) ||
      runtime::isInteger(c) != addsIntegers)
    refuse("C cannot be ", runtime::nameOf(c), " where A and B hold ",
           addsIntegers ? "integers" : "floats",
           "; add it in the epilogue, with Expr::perElement");
}

/// Adds each input as the need for it comes up.
class GemmExpander {
public:
  GemmExpander(const Gemm &gemm, std::int64_t leastK)
      : gemm(gemm), leastK(leastK) {}

  ExpandedGemm run();

private:
  static Dim sizeOf(std::int64_t size, const char *name) {
    return size == Gemm::kDynamic ? Dim(name) : Dim(size);
  }
  Expr addMatrix(const char *name, ElementType type, int rank, const Dim &outer,
                 const Dim &inner);
  Expr multiplyReal(const Expr &a, const Expr &b);
  Expr multiplyComplex(Expr a, Expr b);
  Expr addEpilogueInput(const ExprNode &input);
  Expr close(const Expr &open, const Expr &sum);

  const Gemm &gemm;
  std::int64_t leastK, maxK = runtime::kMaxSize;
  Dim batch = sizeOf(gemm.batch, "batch"), m = sizeOf(gemm.m, "m"),
      n = sizeOf(gemm.n, "n"), k = sizeOf(gemm.k, "k");
  Dims result;
  ProgramBuilder program{"gemm"};
  std::map<const ExprNode *, Expr> closed;
};

Expr GemmExpander::addMatrix(const char *name, ElementType type, int rank,
                             const Dim &outer, const Dim &inner) {
  Dims shape = {batch, outer, rank == 1 ? k : inner};
  return program.input(name, type, {shape.end() - rank, shape.end()});
}

Expr GemmExpander::multiplyReal(const Expr &a, const Expr &b) {
  auto [x, y] = toFactors(a, b);
  Gemm multiplied = gemm;
  multiplied.a = x.type();
  multiplied.b = y.type();
  ProductForm form{gemm.precision,
                   chooseAccumulation(multiplied, std::max(gemm.k, leastK)),
                   gemm.alpha, gemm.c.has_value()};
  const Accumulation &accumulation = form.accumulation;
  maxK = accumulation.maxK;

  ElementType sum =
      accumulation.isInF64 ? F64 : accumulatorOf(x.type(), y.type());
  ElementType factor = accumulation.scalesInEpilogue ? I32 : sum;
  std::vector<Expr> operands = {x, y};
  if (gemm.alpha)
    operands.push_back(program.scalar("alpha", factor));
  if (gemm.c) {
    checkC(*gemm.c, runtime::isInteger(factor));
    operands.push_back(program.scalar("beta", factor));
    operands.push_back(program.input("C", *gemm.c, result));
  }
  bool scalesInI64 =
      sum == I32 && accumulation.scalesInEpilogue && (gemm.alpha || gemm.c);
  return ExprNode::make(
      {.kind = Kind::Product,
       .operands = operands,
       .type = accumulation.givesI64 || scalesInI64 ? I64 : sum,
       .shape = result,
       .details = form});
}

Expr GemmExpander::multiplyComplex(Expr a, Expr b) {
  for (Expr *factor : {&a, &b})
    if (gemm.result == C128 && gemm.precision == Gemm::Precision::Exact)
      *factor = cast(*factor, isComplex(*factor) ? C128 : F64);
  Expr sum = matmul(gemm.conjugateA ? conj(a) : a,
                    gemm.conjugateB ? conj(b) : b, gemm.precision);
  // A factor of 0 hides any NaN in what it scales.
  auto scale = [](const Expr &factor, const Expr &x) {
    return select(factor == 0, 0, factor * x);
  };
  if (gemm.alpha)
    sum = scale(program.input("alpha", sum.type(), {}), sum);
  if (!gemm.c)
    return sum;
  Expr beta = program.input("beta", sum.type(), {});
  return sum + scale(beta, program.input("C", *gemm.c, result));
}

Expr GemmExpander::addEpilogueInput(const ExprNode &input) {
  std::string name = runtime::concat("input ", program.inputs().size());
  if (input.kind == Kind::Scalar)
    return program.scalar(name, input.type);
  if (input.kind == Kind::PerElement)
    return program.input(name, input.type, result);
  bool isPerRow = input.kind == Kind::PerRow;
  if (isPerRow && gemm.rankA == 1)
    refuse("Expr::perRow needs rows, but A is a vector");
  if (!isPerRow && gemm.rankB == 1)
    refuse("Expr::perColumn needs columns, but B is a vector");
  std::int64_t axis = std::ssize(result) - (isPerRow && gemm.rankB > 1 ? 2 : 1);
  return rearrange(program.input(name, input.type, {result[axis]}), result,
                   {axis});
}

/// Makes the epilogue anew, from left to right, with `sum` for `Expr::acc`.
Expr GemmExpander::close(const Expr &open, const Expr &sum) {
  const ExprNode &node = ExprNode::of(open);
  if (node.kind == Kind::Acc)
    return sum;
  if (node.isConstant())
    return open;
  if (auto known = closed.find(&node); known != closed.end())
    return known->second;
  if (node.isEpilogueInput())
    return closed.emplace(&node, addEpilogueInput(node)).first->second;
  if (node.kind < Kind::Complex ||
      (node.kind > Kind::Real && node.kind <= Kind::Gather))
    refuse("an epilogue cannot read ", describe(open),
           "; its inputs are Expr::perRow, perColumn, perElement and scalar");
  std::vector<Expr> operands;
  operands.reserve(node.operands.size());
  for (const Expr &operand : node.operands)
    operands.push_back(close(operand, sum));
  // Constants alone, as in sqrt(Expr(2)), must not spoil a GEMM in f64.
  ElementType constantsIn =
      runtime::storedTypeOf(sum.type()) == F64 ? F64 : F32;
  Expr value = applyElementwise(node.kind, operands, node.type, constantsIn);
  return closed.emplace(&node, value).first->second;
}

ExpandedGemm GemmExpander::run() {
  if (gemm.rankA == 3 || gemm.rankB == 3)
    result.push_back(batch);
  if (gemm.rankA > 1)
    result.push_back(m);
  if (gemm.rankB > 1)
    result.push_back(n);
  Expr a = addMatrix("A", gemm.a, gemm.rankA, m, k);
  Expr b = addMatrix("B", gemm.b, gemm.rankB, k, n);
  checkPrecision(a, b, gemm.precision);
  Expr sum =
      isComplex(a) || isComplex(b) ? multiplyComplex(a, b) : multiplyReal(a, b);
  Expr value = applyElementwise(Kind::Cast, {close(gemm.epilogue, sum)},
                                gemm.result, sum.type() == F64 ? F64 : F32);
  if (isComplex(sum) || isComplex(value))
    program.output(broadcast(value, result));
  else
    program.output(ExprNode::make({.kind = Kind::Epilogue,
                                   .operands = {value, sum},
                                   .type = gemm.result,
                                   .shape = result}));
  return {std::move(program), maxK};
}

} // namespace

ExpandedGemm expandGemm(const Gemm &gemm, std::int64_t leastK) {
  checkFields(gemm);
  return GemmExpander(gemm, leastK).run();
}

} // namespace hetero::compiler
