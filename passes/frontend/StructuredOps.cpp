// Every structured op is a nest of loops around scalar code, so none is known
// here by name. All rests on one step, `buildMap`: any value of the body,
// together with some of the loops, makes a map. For example,
//
//   for n, m, k: out[n, m] += extf(x[m, k]) * w[n, k]
//
// becomes, before the maps that a GEMM can do without are folded into it,
//
//   %a[n, k] = map w[n, k]
//   %b[k, m] = map extf(x[m, k])
//   %y[n, m] = gemm %a, %b c %out
//
//  1. Each index of an operand is one loop, or 0 along a size of 1.
//  2. Without a reduction, each yielded value makes a map.
//  3. With one, the body must be `out + x * y`, and the reduction is K. A loop
//     of the result is the batch if both x and y vary along it, and otherwise M
//     or N. x and y each make a map, with its axes in a GEMM's order.
//  4. An `out` of zeros is not read, but its sizes are still checked.
//  5. An `out` of i64 gets the exact sum: from an i32 accumulator if K is
//  static
//     and too short to overflow it, and otherwise from limbs (Limbs.h).

#include "passes/frontend/StructuredOps.h"

#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/Limbs.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// For each axis of a tensor, the loop that runs along it.
using Loops = SmallVector<int64_t>;
/// In `Loops`: an axis of size 1.
constexpr int64_t kNoLoop = -1;

/// A contraction's factors, with the loops of A, B and the result.
struct Contraction {
  Value a, b;
  Loops ofA, ofB, ofResult;
  int64_t k = 0; ///< The reduction loop.
};

/// How a tensor with loops `input` is read by a map with loops `result`.
Axes axesOf(ArrayRef<int64_t> input, ArrayRef<int64_t> result) {
  return llvm::map_to_vector(input, [&](int64_t loop) -> int64_t {
    return loop == kNoLoop ? ir::kBroadcastAxis
                           : llvm::find(result, loop) - result.begin();
  });
}

/// Finds x and y in `sum = out + x * y`.
std::optional<std::array<Value, 2>> matchFactors(Value sum, Value out) {
  Operation *add = sum.getDefiningOp();
  if (auto fma = dyn_cast_if_present<math::FmaOp>(add);
      fma && fma.getC() == out)
    return {{fma.getA(), fma.getB()}};
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
      !llvm::is_contained(add->getOperands(), out))
    return std::nullopt;
  Operation *multiply =
      add->getOperand(add->getOperand(0) == out ? 1 : 0).getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(multiply))
    return std::nullopt;
  return {{multiply->getOperand(0), multiply->getOperand(1)}};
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

class StructuredImporter {
public:
  StructuredImporter(OpBuilder &builder, linalg::LinalgOp op,
                     function_ref<Value(Value)> lookup, SizeTracer &sizes,
                     SizeClasses &classes)
      : builder(builder), op(op), body(*op.getBlock()), lookup(lookup),
        sizes(sizes), classes(classes) {}

  FailureOr<SmallVector<Value>> run();

private:
  LogicalResult readLoops();
  LogicalResult addAxisToLoop(TensorAxis axis, unsigned loop);
  SmallVector<OpFoldResult> sizesOf(ArrayRef<int64_t> loops);
  SetVector<Value> sliceOf(Value value);
  Loops loopsOf(const SetVector<Value> &slice);
  Value buildMap(Value value, ArrayRef<int64_t> loops);
  FailureOr<Contraction> matchProduct();
  LogicalResult assignRoles(Contraction &product);
  Value buildGemm(const Contraction &product);
  Value buildFactorInI32(Value factor, ArrayRef<int64_t> loops);
  FailureOr<Value> buildSumInI64(const Contraction &product);
  /// The tensor of the body's `out`, or null if it is all zeros.
  Value buildC(const Contraction &product);
  SmallVector<int64_t> shapeOf(ArrayRef<int64_t> loops) {
    return decomposeMixedValues(sizesOf(loops)).first;
  }

  /// The operand behind one of the body's arguments.
  OpOperand &operandOf(BlockArgument argument) {
    return op->getOpOperand(argument.getArgNumber());
  }
  const Loops &loopsOfOut(int64_t index) {
    return operandLoops[op.getDpsInitOperand(index)->getOperandNumber()];
  }

  OpBuilder &builder;
  linalg::LinalgOp op;
  Block &body;
  function_ref<Value(Value)> lookup;
  SizeTracer &sizes;
  SizeClasses &classes;
  SmallVector<Loops> operandLoops;
  /// For each loop, the first axis along it and its size.
  SmallVector<TensorAxis> loopAxes;
  SmallVector<OpFoldResult> loopSizes;
};

/// A loop has the size of its first axis, or of one that is static.
LogicalResult StructuredImporter::addAxisToLoop(TensorAxis axis,
                                                unsigned loop) {
  bool isFirst = !loopSizes[loop];
  if (isFirst)
    loopAxes[loop] = axis;
  if (isFirst || !tensorTypeOf(axis.first).isDynamicDim(axis.second))
    loopSizes[loop] = sizes.buildSize(builder, axis);
  return classes.requireEqual(loopAxes[loop], axis, op.getLoc());
}

/// Rule 1.
LogicalResult StructuredImporter::readLoops() {
  loopAxes.resize(op.getNumLoops());
  loopSizes.resize(op.getNumLoops());
  for (auto [operand, map] :
       llvm::zip_equal(op->getOpOperands(), op.getIndexingMapsArray())) {
    Value tensor = lookup(operand.get());
    Loops &loops = operandLoops.emplace_back();
    for (auto [axis, index] : llvm::enumerate(map.getResults())) {
      if (index == 0 && tensorTypeOf(tensor).getDimSize(axis) == 1) {
        loops.push_back(kNoLoop);
        continue;
      }
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop || llvm::is_contained(loops, loop.getPosition()))
        return refuse(op) << ": operand " << operand.getOperandNumber()
                          << " is indexed by " << AffineMapAttr::get(map)
                          << ", but each index must be a loop of its own, or "
                             "0 along a size of 1";
      loops.push_back(loop.getPosition());
      if (failed(addAxisToLoop({tensor, axis}, loop.getPosition())))
        return failure();
    }
  }
  return success();
}

SmallVector<OpFoldResult> StructuredImporter::sizesOf(ArrayRef<int64_t> loops) {
  return llvm::map_to_vector(loops, [&](int64_t loop) -> OpFoldResult {
    return loop == kNoLoop ? builder.getIndexAttr(1) : loopSizes[loop];
  });
}

/// `value`, and all that the body needs to compute it.
SetVector<Value> StructuredImporter::sliceOf(Value value) {
  SetVector<Value> slice;
  slice.insert(value);
  for (size_t next = 0; next < slice.size(); ++next)
    if (Operation *source = slice[next].getDefiningOp();
        source && source->getBlock() == &body)
      slice.insert_range(source->getOperands());
  return slice;
}

/// The loops along which the values of a slice vary.
Loops StructuredImporter::loopsOf(const SetVector<Value> &slice) {
  Loops loops;
  for (BlockArgument argument : body.getArguments())
    if (slice.contains(argument))
      llvm::append_range(loops, operandLoops[argument.getArgNumber()]);
  for (auto index : body.getOps<linalg::IndexOp>())
    if (slice.contains(index))
      loops.push_back(static_cast<int64_t>(index.getDim()));
  return loops;
}

Value StructuredImporter::buildMap(Value value, ArrayRef<int64_t> loops) {
  SetVector<Value> slice = sliceOf(value);
  // The map keeps the body's order of arguments and ops.
  SmallVector<BlockArgument> arguments;
  SmallVector<Value> captured;
  SmallVector<Operation *> scalars;
  for (Value needed : slice) {
    if (needed.getParentBlock() != &body)
      captured.push_back(needed);
    else if (auto argument = dyn_cast<BlockArgument>(needed))
      arguments.push_back(argument);
    else
      scalars.push_back(needed.getDefiningOp());
  }
  llvm::sort(arguments, [](BlockArgument x, BlockArgument y) {
    return x.getArgNumber() < y.getArgNumber();
  });
  llvm::sort(scalars, std::mem_fn(&Operation::isBeforeInBlock));
  scalars.erase(llvm::unique(scalars), scalars.end());

  ScalarCode code(op.getLoc());
  IRMapping mapping;
  for (BlockArgument argument : arguments)
    mapping.map(
        argument,
        code.readAs(argument.getType(), lookup(operandOf(argument).get()),
                    axesOf(operandLoops[argument.getArgNumber()], loops)));
  for (Value outside : captured)
    mapping.map(outside, code.read(lookup(outside)));
  for (Operation *scalar : scalars) {
    if (auto index = dyn_cast<linalg::IndexOp>(scalar))
      mapping.map(
          index.getResult(),
          code.position(llvm::find(loops, index.getDim()) - loops.begin()));
    else
      code.builder().clone(*scalar, mapping);
  }
  return lookThroughCopy(
      code.finishMap(builder, mapping.lookup(value), sizesOf(loops)));
}

FailureOr<Contraction> StructuredImporter::matchProduct() {
  Value out = body.getArguments().back();
  std::optional<std::array<Value, 2>> factors;
  if (op.getNumDpsInits() == 1)
    factors = matchFactors(body.getTerminator()->getOperand(0), out);
  if (!factors || llvm::any_of(*factors, [&](Value factor) {
        return sliceOf(factor).contains(out);
      }))
    return refuse(op) << ": a reduction must be a sum of products, "
                         "'out + x * y'";
  if (!ir::isElementType(out.getType()))
    return refuse(op) << ": its accumulator is " << out.getType()
                      << ", but one of integers can have 8, 16, 32 or 64 bits";
  if (op.getNumReductionLoops() != 1)
    return refuse(op) << ": it sums over " << op.getNumReductionLoops()
                      << " loops, and the limit is 1";

  Contraction product{(*factors)[0], (*factors)[1]};
  if (failed(assignRoles(product)))
    return failure();
  return product;
}

/// Rule 3: sorts the loops into batch, M, N and K.
LogicalResult StructuredImporter::assignRoles(Contraction &product) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  int64_t k = product.k = reductions.front();
  Loops inA = loopsOf(sliceOf(product.a)), inB = loopsOf(sliceOf(product.b));
  Loops out = loopsOfOut(0);
  llvm::erase(out, kNoLoop);

  Loops batch, m, n;
  for (int64_t loop : out) {
    bool a = llvm::is_contained(inA, loop), b = llvm::is_contained(inB, loop);
    (a && b ? batch : b ? n : m).push_back(loop);
  }
  // The transpose of A B is B' A', which saves transposing the result.
  if (!m.empty() && !n.empty() && m.back() == out.back()) {
    std::swap(product.a, product.b);
    std::swap(m, n);
  }
  // A second loop of only one operand is a batch that shares the other one.
  if (batch.size() > 1 || m.size() > 2 || n.size() > 2 || out.size() > 3)
    return refuse(op) << ": it has " << batch.size() << " batch, " << m.size()
                      << " row and " << n.size()
                      << " column loops, and the limit is one of each";
  if (!batch.empty() && (m.size() > 1 || n.size() > 1))
    return refuse(op) << ": it has a batch loop and two more of one operand, "
                         "and the limit is one";
  // A batch of vectors must be told from a matrix by a size of 1.
  for (Loops *free : {&m, &n})
    if (!batch.empty() && free->empty())
      free->push_back(kNoLoop);

  auto join = [](auto &&...parts) {
    return llvm::to_vector(llvm::concat<const int64_t>(parts...));
  };
  Loops reduction = {k};
  product.ofA = join(batch, m, reduction);
  if (n.size() == 2) {
    product.ofB = {n[0], k, n[1]};
    product.ofResult = {n[0], n[1]};
    product.ofResult.insert(product.ofResult.begin() + 1, m.begin(), m.end());
  } else {
    product.ofB = join(batch, reduction, n);
    product.ofResult = join(batch, m, n);
  }
  return success();
}

Value StructuredImporter::buildC(const Contraction &product) {
  if (isZeros(lookup(op.getDpsInits().front())))
    return {};
  return buildMap(body.getArguments().back(), product.ofResult);
}

Value StructuredImporter::buildGemm(const Contraction &product) {
  Value a = buildMap(product.a, product.ofA);
  Value b = buildMap(product.b, product.ofB);
  Value c = buildC(product);
  auto type = RankedTensorType::get(shapeOf(product.ofResult),
                                    body.getArguments().back().getType());
  auto gemm = ir::GemmOp::create(builder, op.getLoc(), type, a, b);
  if (c)
    gemm.getCMutable().assign(c);
  foldOperands(gemm);
  return gemm;
}

/// A factor that was widened to i64 starts from its own type, so that the GEMM
/// can read that.
Value StructuredImporter::buildFactorInI32(Value factor,
                                           ArrayRef<int64_t> loops) {
  Operation *cast = factor.getDefiningOp();
  if (isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(cast) &&
      ir::isElementType(cast->getOperand(0).getType()))
    factor = cast->getOperand(0);
  Value tensor = buildMap(factor, loops);
  ScalarCode code(op.getLoc());
  Value element = code.read(tensor, identityAxes(std::ssize(loops)));
  element = ir::convertScalar(code.builder(), op.getLoc(), element,
                              builder.getI32Type(),
                              isa_and_present<arith::ExtUIOp>(cast));
  return code.finishMap(builder, element, sizesOf(loops));
}

/// Rule 5.
FailureOr<Value> StructuredImporter::buildSumInI64(const Contraction &product) {
  std::optional<IntegerRange> ofA = rangeOfFactor(product.a);
  std::optional<IntegerRange> ofB = rangeOfFactor(product.b);
  if (!ofA || !ofB)
    return refuse(op) << ": its accumulator is 'i64', so each factor must be "
                         "widened from an integer of at most 32 bits";
  int64_t k = getConstantIntValue(loopSizes[product.k]).value_or(INT32_MAX);
  SmallVector<int64_t> shape = shapeOf(product.ofResult);
  Axes axes = identityAxes(std::ssize(shape));
  ImplicitLocOpBuilder at(op.getLoc(), builder);
  ScalarCode code(op.getLoc());
  Value sum;
  if (k <= longestSumInI32(*ofA, *ofB)) {
    Value a = buildFactorInI32(product.a, product.ofA);
    Value b = buildFactorInI32(product.b, product.ofB);
    auto gemm = ir::GemmOp::create(
        at, RankedTensorType::get(shape, at.getI32Type()), a, b);
    foldOperands(gemm);
    sum = code.readAs(at.getI64Type(), gemm, axes);
  } else {
    Value a = buildMap(product.a, product.ofA);
    Value b = buildMap(product.b, product.ofB);
    LimbProducts limbs(at, a, b, chooseLimbs(*ofA, *ofB, k).limbs, shape);
    sum = limbs.joinInI64(code, code.read(limbs.last(), axes));
  }
  if (Value c = buildC(product))
    sum = arith::AddIOp::create(code.builder(), op.getLoc(), sum,
                                code.read(c, axes));
  return code.finishMap(builder, sum, sizesOf(product.ofResult)).getResult();
}

FailureOr<SmallVector<Value>> StructuredImporter::run() {
  if (failed(readLoops()))
    return failure();
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  for (int64_t index : llvm::seq(op.getNumDpsInits()))
    for (auto [loop, iterator] : llvm::enumerate(iterators))
      if (llvm::is_contained(loopsOfOut(index), loop) !=
          (iterator == utils::IteratorType::parallel))
        return refuse(op) << ": its result must be indexed by the parallel "
                             "loops, and by no other";

  SmallVector<Value> results;
  if (op.getNumReductionLoops() == 0) {
    for (OpOperand &yielded : body.getTerminator()->getOpOperands())
      results.push_back(
          buildMap(yielded.get(), loopsOfOut(yielded.getOperandNumber())));
    return results;
  }
  FailureOr<Contraction> product = matchProduct();
  if (failed(product))
    return failure();
  FailureOr<Value> sum = body.getArguments().back().getType().isInteger(64)
                             ? buildSumInI64(*product)
                             : buildGemm(*product);
  if (failed(sum))
    return failure();
  ScalarCode code(op.getLoc());
  Value element = code.read(*sum, axesOf(product->ofResult, loopsOfOut(0)));
  results.push_back(lookThroughCopy(
      code.finishMap(builder, element, sizesOf(loopsOfOut(0)))));
  return results;
}

} // namespace

FailureOr<SmallVector<Value>>
importStructuredOp(OpBuilder &builder, linalg::LinalgOp op,
                   function_ref<Value(Value)> lookup, SizeTracer &sizes,
                   SizeClasses &classes) {
  return StructuredImporter(builder, op, lookup, sizes, classes).run();
}

} // namespace hetero::passes
