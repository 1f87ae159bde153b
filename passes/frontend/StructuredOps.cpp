// Every structured op is a nest of loops around scalar code, so none is known
// here by name. All rests on one step, `buildMap`: any value of the body,
// together with some of the loops, makes a map.
//
// Without a reduction, that is done for each yielded value. With one, the body
// must be `out + x * y`; x and y each make a map, with its axes in the order
// that a gemm wants, and `foldOperands` takes away again those that only
// transpose or widen.

#include "passes/frontend/StructuredOps.h"

#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Constants.h"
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
struct Product {
  Value a, b;
  Loops ofA, ofB, ofResult;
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

class StructuredImporter {
public:
  StructuredImporter(OpBuilder &builder, linalg::LinalgOp op,
                     function_ref<Value(Value)> lookup)
      : builder(builder), op(op), body(*op.getBlock()), lookup(lookup) {}

  FailureOr<SmallVector<Value>> run();

private:
  LogicalResult readLoops();
  SmallVector<OpFoldResult> sizesOf(ArrayRef<int64_t> loops);
  SetVector<Value> sliceOf(Value value);
  Loops loopsOf(const SetVector<Value> &slice);
  Value buildMap(Value value, ArrayRef<int64_t> loops);
  FailureOr<Product> matchProduct();
  LogicalResult assignRoles(Product &product);
  Value buildGemm(const Product &product);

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
  SmallVector<Loops> operandLoops;
  SmallVector<OpFoldResult> loopSizes;
};

LogicalResult StructuredImporter::readLoops() {
  loopSizes.resize(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = lookup(operand.get());
    AffineMap map = op.getMatchingIndexingMap(&operand);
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
      OpFoldResult &size = loopSizes[loop.getPosition()];
      if (!size || !tensorTypeOf(tensor).isDynamicDim(axis))
        size = buildSize(builder, {tensor, axis});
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
  ScalarCode code(op.getLoc());
  IRMapping mapping;
  for (BlockArgument argument : body.getArguments())
    if (slice.contains(argument))
      mapping.map(
          argument,
          code.readAs(argument.getType(), lookup(operandOf(argument).get()),
                      axesOf(operandLoops[argument.getArgNumber()], loops)));
  for (Value captured : slice)
    if (captured.getParentBlock() != &body)
      mapping.map(captured, code.read(lookup(captured)));

  for (Operation &scalar : body) {
    if (llvm::none_of(scalar.getResults(),
                      [&](Value result) { return slice.contains(result); }))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(scalar))
      mapping.map(
          index.getResult(),
          code.position(llvm::find(loops, index.getDim()) - loops.begin()));
    else
      code.builder().clone(scalar, mapping);
  }
  return lookThroughCopy(
      code.finishMap(builder, mapping.lookup(value), sizesOf(loops)));
}

FailureOr<Product> StructuredImporter::matchProduct() {
  Value out = body.getArguments().back();
  std::optional<std::array<Value, 2>> factors;
  if (op.getNumDpsInits() == 1)
    factors = matchFactors(body.getTerminator()->getOperand(0), out);
  if (!factors || llvm::any_of(*factors, [&](Value factor) {
        return sliceOf(factor).contains(out);
      }))
    return refuse(op) << ": a reduction must be a sum of products, "
                         "'out + x * y'";
  if (!ir::isElementType(out.getType()) || out.getType().isInteger(64))
    return refuse(op) << ": its sums are " << out.getType()
                      << ", but those of integers can have 8 to 32 bits";
  if (op.getNumReductionLoops() != 1)
    return refuse(op) << ": it sums over " << op.getNumReductionLoops()
                      << " loops, and the limit is 1";

  Product product{(*factors)[0], (*factors)[1]};
  if (failed(assignRoles(product)))
    return failure();
  return product;
}

LogicalResult StructuredImporter::assignRoles(Product &product) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  int64_t k = reductions.front();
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
  Loops sum = {k};
  product.ofA = join(batch, m, sum);
  if (n.size() == 2) {
    product.ofB = {n[0], k, n[1]};
    product.ofResult = {n[0], n[1]};
    product.ofResult.insert(product.ofResult.begin() + 1, m.begin(), m.end());
  } else {
    product.ofB = join(batch, sum, n);
    product.ofResult = join(batch, m, n);
  }
  return success();
}

Value StructuredImporter::buildGemm(const Product &product) {
  Value out = body.getArguments().back();
  Value a = buildMap(product.a, product.ofA);
  Value b = buildMap(product.b, product.ofB);
  Value c;
  if (!isZeros(lookup(op.getDpsInits().front())))
    c = buildMap(out, product.ofResult);
  auto type = RankedTensorType::get(
      decomposeMixedValues(sizesOf(product.ofResult)).first, out.getType());
  auto gemm = ir::GemmOp::create(builder, op.getLoc(), type, a, b);
  if (c)
    gemm.getCMutable().assign(c);
  foldOperands(gemm);

  ScalarCode code(op.getLoc());
  Value element = code.read(gemm, axesOf(product.ofResult, loopsOfOut(0)));
  return lookThroughCopy(
      code.finishMap(builder, element, sizesOf(loopsOfOut(0))));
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
  FailureOr<Product> product = matchProduct();
  if (failed(product))
    return failure();
  results.push_back(buildGemm(*product));
  return results;
}

} // namespace

InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "cannot import '" << op->getName() << "'";
}

FailureOr<SmallVector<Value>>
importStructuredOp(OpBuilder &builder, linalg::LinalgOp op,
                   function_ref<Value(Value)> lookup) {
  return StructuredImporter(builder, op, lookup).run();
}

} // namespace hetero::passes
