// Any nest whose body is `out + x * y` or `out - x * y` is a GEMM, once its
// loops are sorted into four groups and each group is merged into one axis. A
// convolution,
//
//   for n, f, h, w, c, i, j:
//     out[n, f, h, w] += x[n, c, h + i, w + j] * k[f, c, i, j]
//
// becomes
//
//   %a[f, (c i j)]        = a reshape of k
//   %b[n, (c i j), (h w)] = a map that gathers from x
//   %y[n, f, (h w)]       = gemm %a, %b
//
// and a reshape of %y. Fusion can then compute %b inside the GEMM's kernel.
//
//  1. The reduction loops are K. A loop of the result is of the batch if both x
//     and y vary along it, and otherwise of M or N. The result's last loop is
//     of N, so that the result needs no transposing.
//  2. Without such a batch, some loops of one factor can be a batch that shares
//     the other factor. That is done for n above, which stands before M in the
//     result. It is also done where it saves all merging.
//  3. K's loops are merged in the order in which a factor stores them, and a
//     factor is transposed and widened only after its reshape or gather. A
//     reshape is then a view, and the GEMM does the rest as it reads.
//  4. An `out` of zeros is not read, but its sizes are still checked.
//  5. An `out` of i64 gets the exact sum: from an i32 accumulator if K is
//     static and too short to overflow it, and otherwise from limbs (Limbs.h).
//     Factors that may have all 64 bits are summed in i64.
//  6. An `out` of i1, with `or` and `and` or with `+` and `*`, comes from the
//     count of the terms that are true.

#include "passes/frontend/Contractions.h"

#include "dialects/hetero/Limits.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/Limbs.h"
#include "passes/frontend/Reshapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// For each axis of a tensor, the loops that it stands for.
using Groups = SmallVector<Loops>;

/// A contraction's factors, with the loops of A, B and the result.
struct Contraction {
  Value a, b;
  bool subtracts = false;
  Groups ofA, ofB, ofResult;
  Loops k;
  bool reusesBoth = false; ///< It has loops of both M and N.
};

Loops flatten(ArrayRef<Loops> groups) {
  Loops loops;
  for (const Loops &group : groups)
    loops.append(group);
  return loops;
}

/// Finds x and y in `sum = out + x * y`, or the same with a minus.
std::optional<Contraction> matchFactors(Value sum, Value out) {
  Operation *add = sum.getDefiningOp();
  if (auto fma = dyn_cast_if_present<math::FmaOp>(add);
      fma && fma.getC() == out)
    return Contraction{fma.getA(), fma.getB()};
  if (auto any = dyn_cast_if_present<arith::OrIOp>(add);
      any && out.getType().isInteger(1) &&
      llvm::is_contained(add->getOperands(), out))
    if (auto both = add->getOperand(any.getLhs() == out ? 1 : 0)
                        .getDefiningOp<arith::AndIOp>())
      return Contraction{both.getLhs(), both.getRhs()};
  bool subtracts = isa_and_present<arith::SubFOp, arith::SubIOp>(add) &&
                   add->getOperand(0) == out;
  if (!subtracts && (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
                     !llvm::is_contained(add->getOperands(), out)))
    return std::nullopt;
  Operation *multiply =
      add->getOperand(add->getOperand(0) == out ? 1 : 0).getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(multiply))
    return std::nullopt;
  return Contraction{multiply->getOperand(0), multiply->getOperand(1),
                     subtracts};
}

/// Rule 3: K's loops, in the order of a factor that is not gathered.
Loops orderReduction(LoopNest &nest, const Contraction &product) {
  Loops stored =
      nest.loopsOf(nest.needsGather(product.b) ? product.a : product.b);
  Loops k = nest.reductionLoops();
  llvm::sort(k, [&](int64_t x, int64_t y) {
    return std::pair(llvm::find(stored, x), x) <
           std::pair(llvm::find(stored, y), y);
  });
  return k;
}

/// Rules 1 and 2.
void assignRoles(LoopNest &nest, Contraction &product) {
  Loops inA = nest.loopsOf(product.a), inB = nest.loopsOf(product.b);
  Loops out = nest.loopsOfOut(0);
  llvm::erase(out, kNoLoop);

  Loops batch, m, n;
  for (int64_t loop : out) {
    bool a = llvm::is_contained(inA, loop), b = llvm::is_contained(inB, loop);
    (a && b ? batch : b ? n : m).push_back(loop);
  }
  product.reusesBoth = !m.empty() && !n.empty();
  // The transpose of A B is B' A'.
  if (product.reusesBoth && m.back() == out.back()) {
    std::swap(product.a, product.b);
    std::swap(m, n);
  }

  Loops batchOfA = batch, batchOfB = batch;
  auto moveToBatch = [&](Loops &free, size_t count, Loops &own) {
    batch = own = Loops(ArrayRef(free).take_front(count));
    free.erase(free.begin(), free.begin() + count);
  };
  if (!batch.empty()) {
    // A batch of vectors must be told from a matrix by a size of 1.
    for (Loops *free : {&m, &n})
      if (free->empty())
        free->push_back(kNoLoop);
  } else if (out.size() <= 3 && m.size() == 2) {
    moveToBatch(m, 1, batchOfA);
  } else if (out.size() <= 3 && n.size() == 2 &&
             nest.reductionLoops().size() == 1) {
    moveToBatch(n, 1, batchOfB);
  } else if (product.reusesBoth && out.front() == n.front()) {
    size_t leading = llvm::find(out, m.front()) - out.begin();
    if (leading < n.size())
      moveToBatch(n, leading, batchOfB);
  }

  auto join = [](std::initializer_list<Loops> parts) {
    Groups groups(parts);
    llvm::erase(groups, Loops());
    return groups;
  };
  product.k = orderReduction(nest, product);
  product.ofA = join({batchOfA, m, product.k});
  product.ofB = join({batchOfB, product.k, n});
  product.ofResult = join({batch, m, n});
}

std::optional<Contraction> matchContraction(LoopNest &nest) {
  if (nest.op.getNumDpsInits() != 1)
    return std::nullopt;
  Value out = nest.body.getArguments().back();
  std::optional<Contraction> product =
      matchFactors(nest.body.getTerminator()->getOperand(0), out);
  if (!product || nest.sliceOf(product->a).contains(out) ||
      nest.sliceOf(product->b).contains(out))
    return std::nullopt;
  assignRoles(nest, *product);
  return product;
}

/// The values of an i64 that is a constant, or a narrower integer widened.
std::optional<IntegerRange> rangeOfTerm(Value term) {
  if (std::optional<int64_t> number = getConstantIntValue(term);
      number && llvm::isInt<kMaxFactorBits>(*number))
    return IntegerRange{*number, *number};
  Operation *op = term.getDefiningOp();
  if (!isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(op))
    return std::nullopt;
  auto bits =
      static_cast<int>(op->getOperand(0).getType().getIntOrFloatBitWidth());
  if (bits > 32)
    return std::nullopt;
  return IntegerRange::ofType(bits, isa<arith::ExtUIOp>(op));
}

/// As `rangeOfTerm`, also for the sum or difference of two terms, as with a
/// zero point. Nothing if the factor may be too wide for limbs.
std::optional<IntegerRange> rangeOfFactor(Value factor) {
  Operation *op = factor.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(op))
    return rangeOfTerm(factor);
  std::optional<IntegerRange> x = rangeOfTerm(op->getOperand(0));
  std::optional<IntegerRange> y = rangeOfTerm(op->getOperand(1));
  if (!x || !y)
    return std::nullopt;
  IntegerRange range =
      isa<arith::AddIOp>(op)
          ? IntegerRange{x->least + y->least, x->most + y->most}
          : IntegerRange{x->least - y->most, x->most - y->least};
  return range.bits() <= kMaxFactorBits ? std::optional(range) : std::nullopt;
}

class ContractionImporter {
public:
  ContractionImporter(LoopNest &nest, Contraction product)
      : nest(nest), product(std::move(product)), loc(nest.op.getLoc()),
        builder(nest.context.builder), out(nest.body.getArguments().back()),
        resultSizes(nest.mergedSizesOf(this->product.ofResult)),
        shape(decomposeMixedValues(resultSizes).first) {}

  FailureOr<Value> run();

private:
  Value reshape(Value tensor, ArrayRef<OpFoldResult> sizes);
  Value buildInStoredOrder(Value value, ArrayRef<Loops> groups, Axes &order);
  Value buildOperand(Value value, ArrayRef<Loops> groups);
  /// The tensor of the body's `out`, or null if it is all zeros.
  Value buildC();
  Value buildGemm();
  Value buildFactorInI32(Value factor, ArrayRef<Loops> groups);
  Value buildSumInI64();
  Value buildSumOfBooleans();

  LoopNest &nest;
  Contraction product;
  Location loc;
  OpBuilder &builder;
  Value out;
  SmallVector<OpFoldResult> resultSizes;
  SmallVector<int64_t> shape;
};

Value ContractionImporter::reshape(Value tensor, ArrayRef<OpFoldResult> sizes) {
  return buildReshape(builder, loc, tensor, toFormulas(sizes),
                      &nest.context.classes);
}

/// Sorts `order`, which has the number of a group for each axis of the result.
Value ContractionImporter::buildInStoredOrder(Value value,
                                              ArrayRef<Loops> groups,
                                              Axes &order) {
  Loops stored = nest.loopsOf(value);
  llvm::sort(order, [&](int64_t x, int64_t y) {
    return std::pair(llvm::find(stored, groups[x].front()), x) <
           std::pair(llvm::find(stored, groups[y].front()), y);
  });
  Groups ordered;
  for (int64_t axis : order)
    ordered.push_back(groups[axis]);
  return reshape(nest.buildMap(value, flatten(ordered)),
                 nest.mergedSizesOf(ordered));
}

/// Rule 3.
Value ContractionImporter::buildOperand(Value value, ArrayRef<Loops> groups) {
  size_t rank = flatten(groups).size();
  bool gathers = rank > ir::kMaxRank || nest.needsGather(value);
  if (rank == groups.size() && !gathers)
    return nest.buildMergedMap(value, groups);

  Operation *cast = value.getDefiningOp();
  if (!isa_and_present<CastOpInterface>(cast) ||
      cast->getBlock() != &nest.body ||
      !ir::isElementType(cast->getOperand(0).getType()))
    cast = nullptr;
  Value source = cast ? cast->getOperand(0) : value;
  Axes order = identityAxes(std::ssize(groups));
  Value merged = gathers ? nest.buildMergedMap(source, groups)
                         : buildInStoredOrder(source, groups, order);

  ScalarCode code(loc);
  Value element = code.read(merged, order);
  if (cast) {
    IRMapping mapping;
    mapping.map(source, element);
    element = code.builder().clone(*cast, mapping)->getResult(0);
  }
  return lookThroughCopy(
      code.finishMap(builder, element, nest.mergedSizesOf(groups)));
}

Value ContractionImporter::buildC() {
  if (isZeros(nest.context.lookup(nest.op.getDpsInits().front())))
    return {};
  return buildOperand(out, product.ofResult);
}

Value ContractionImporter::buildGemm() {
  Value a = buildOperand(product.a, product.ofA);
  Value b = buildOperand(product.b, product.ofB);
  Value c = buildC();
  Value minusOne;
  if (product.subtracts) {
    Type type = ir::GemmOp::getAccumulatorType(out.getType(), out.getType());
    minusOne = arith::ConstantOp::create(
        builder, loc,
        type.isInteger() ? TypedAttr(builder.getIntegerAttr(type, -1))
                         : builder.getFloatAttr(type, -1));
  }
  auto gemm = ir::GemmOp::create(
      builder, loc, RankedTensorType::get(shape, out.getType()), a, b);
  if (c)
    gemm.getCMutable().assign(c);
  if (minusOne)
    gemm.getAlphaMutable().assign(minusOne);
  foldOperands(gemm);
  return gemm;
}

/// A factor that was widened to i64 starts from its own type, so that the GEMM
/// can read that.
Value ContractionImporter::buildFactorInI32(Value factor,
                                            ArrayRef<Loops> groups) {
  Operation *cast = factor.getDefiningOp();
  if (isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(cast) &&
      ir::isElementType(cast->getOperand(0).getType()))
    factor = cast->getOperand(0);
  Value tensor = buildOperand(factor, groups);
  ScalarCode code(loc);
  Value element = code.read(tensor, identityAxes(std::ssize(groups)));
  element =
      ir::convertScalar(code.builder(), loc, element, builder.getI32Type(),
                        isa_and_present<arith::ExtUIOp>(cast));
  return code.finishMap(builder, element, nest.mergedSizesOf(groups));
}

/// Rule 5.
Value ContractionImporter::buildSumInI64() {
  std::optional<IntegerRange> ofA = rangeOfFactor(product.a);
  std::optional<IntegerRange> ofB = rangeOfFactor(product.b);
  if (!ofA || !ofB)
    return buildGemm();
  int64_t k = getConstantIntValue(nest.mergedSizesOf(product.k).front())
                  .value_or(INT32_MAX);
  Axes axes = identityAxes(std::ssize(shape));
  ImplicitLocOpBuilder at(loc, builder);
  ScalarCode code(loc);
  Value sum;
  if (k <= longestSumInI32(*ofA, *ofB)) {
    Value a = buildFactorInI32(product.a, product.ofA);
    Value b = buildFactorInI32(product.b, product.ofB);
    auto gemm = ir::GemmOp::create(
        at, RankedTensorType::get(shape, at.getI32Type()), a, b);
    foldOperands(gemm);
    sum = code.readAs(at.getI64Type(), gemm, axes);
  } else {
    Value a = buildOperand(product.a, product.ofA);
    Value b = buildOperand(product.b, product.ofB);
    LimbProducts limbs(at, a, b, chooseLimbs(*ofA, *ofB, k).limbs, shape);
    sum = limbs.joinInI64(code, code.read(limbs.last(), axes));
  }
  if (product.subtracts)
    sum = arith::MulIOp::create(
        code.builder(), loc, sum,
        arith::ConstantIntOp::create(code.builder(), loc, -1, 64));
  if (Value c = buildC())
    sum = arith::AddIOp::create(code.builder(), loc, sum, code.read(c, axes));
  return code.finishMap(builder, sum, resultSizes).getResult();
}

/// Rule 6. A count fits in i32, since K does.
Value ContractionImporter::buildSumOfBooleans() {
  Value a = buildOperand(product.a, product.ofA);
  Value b = buildOperand(product.b, product.ofB);
  auto gemm = ir::GemmOp::create(
      builder, loc, RankedTensorType::get(shape, builder.getI32Type()), a, b);
  foldOperands(gemm);
  Axes axes = identityAxes(std::ssize(shape));
  ScalarCode code(loc);
  ImplicitLocOpBuilder in(loc, code.builder());
  Value count = code.read(gemm, axes);
  if (Value c = buildC())
    count =
        arith::AddIOp::create(in, count, code.readAs(count.getType(), c, axes));
  Value sum =
      nest.body.getTerminator()->getOperand(0).getDefiningOp<arith::OrIOp>()
          ? arith::CmpIOp::create(in, arith::CmpIPredicate::ne, count,
                                  arith::ConstantIntOp::create(in, 0, 32))
          : ir::convertScalar(in, loc, count, out.getType());
  return code.finishMap(builder, sum, resultSizes);
}

FailureOr<Value> ContractionImporter::run() {
  Type type = out.getType();
  if (!ir::isElementType(type) && !type.isInteger(1))
    return refuse(nest.op)
           << ": its accumulator is " << type
           << ", but one of integers can have 1, 4, 8, 16, 32 or 64 bits";
  Value sum = type.isInteger(64)  ? buildSumInI64()
              : type.isInteger(1) ? buildSumOfBooleans()
                                  : buildGemm();
  Loops loops = flatten(product.ofResult);
  if (loops.size() > product.ofResult.size()) {
    llvm::erase(loops, kNoLoop);
    sum = reshape(sum, nest.sizesOf(loops));
  }
  ScalarCode code(loc);
  Value element = code.read(sum, axesOf(loops, nest.loopsOfOut(0)));
  return lookThroughCopy(
      code.finishMap(builder, element, nest.sizesOf(nest.loopsOfOut(0))));
}

} // namespace

FailureOr<Value> importContraction(LoopNest &nest) {
  std::optional<Contraction> product = matchContraction(nest);
  // A depthwise convolution uses each gathered element once, so a GEMM would
  // have nothing to gain from its tiles.
  if (!product || (!product->reusesBoth && (nest.needsGather(product->a) ||
                                            nest.needsGather(product->b))))
    return Value();
  return ContractionImporter(nest, std::move(*product)).run();
}

} // namespace hetero::passes
