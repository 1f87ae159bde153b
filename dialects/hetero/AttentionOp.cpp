#include "dialects/hetero/HeteroOps.h"

#include "dialects/hetero/Views.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {

RankedTensorType AttentionOp::getType() {
  return cast<RankedTensorType>(getResult(0).getType());
}

int64_t AttentionOp::getBatchRank() {
  return getType().getRank() - (getSlices() ? 3 : 2);
}

SmallVector<int64_t> AttentionOp::getAxesOfResult() {
  int64_t batch = getBatchRank();
  SmallVector<int64_t> axes = llvm::to_vector(llvm::seq(batch));
  axes.insert(axes.begin() + getQueryAxis().value_or(batch), batch);
  axes.push_back(batch + 1);
  return axes;
}

Type AttentionOp::getAccumulatorType() {
  return GemmOp::getAccumulatorType(getElementTypeOrSelf(getInputs()[Q]),
                                    getElementTypeOrSelf(getInputs()[K]));
}

ArrayRef<int64_t> AttentionOp::getAxesOfInput(unsigned index) {
  return cast<DenseI64ArrayAttr>(getInputAxes()[index]);
}

int64_t AttentionOp::findMatrixAxis(unsigned index, int64_t side) {
  ArrayRef<int64_t> axes = getAxesOfInput(index);
  const int64_t *found = llvm::find(axes, getBatchRank() + side);
  return found == axes.end() ? -1 : found - axes.begin();
}

/// The size of Q, K or V along one of its last two axes.
static int64_t sizeOf(AttentionOp op, unsigned input, int64_t side) {
  int64_t axis = op.findMatrixAxis(input, side);
  auto type = cast<ShapedType>(op.getInputs()[input].getType());
  return axis < 0 ? 1 : type.getDimSize(axis);
}

static LogicalResult verifyMatrices(AttentionOp op) {
  for (unsigned input : {AttentionOp::Q, AttentionOp::K, AttentionOp::V}) {
    auto type = dyn_cast<RankedTensorType>(op.getInputs()[input].getType());
    if (!type || !isa<FloatType>(type.getElementType()) ||
        std::ssize(op.getAxesOfInput(input)) != type.getRank() ||
        op.findMatrixAxis(input, 1) < 0 ||
        (input != AttentionOp::Q && op.findMatrixAxis(input, 0) < 0))
      return op.emitOpError("needs matrices of floats as Q, K and V");
    if (int64_t size = sizeOf(op, input, 1); size < 1)
      return op.emitOpError("needs head sizes that are static, and not 0");
  }
  if (!isa<FloatType>(op.getWeights()) || !isElementType(op.getWeights()) ||
      !isa<FloatType>(op.getType().getElementType()))
    return op.emitOpError("needs floats as its weights and its result");
  return success();
}

static LogicalResult verifyResults(AttentionOp op) {
  RankedTensorType type = op.getType();
  SmallVector<Type> wanted = {type};
  if (op.getSlices()) {
    Type sum = op.getAccumulatorType();
    Type rows = RankedTensorType::get(type.getShape().drop_back(), sum);
    wanted = {type.clone(sum), rows, rows};
  }
  if (!llvm::equal(op.getResultTypes(), wanted))
    return op.emitOpError("needs the results ") << wanted;
  if (size_t count = countDynamicSizes(wanted); op.getSizes().size() != count)
    return op.emitOpError("has ")
           << op.getSizes().size() << " sizes, but its results have " << count
           << " dynamic axes";
  return success();
}

LogicalResult AttentionOp::verify() {
  if (getInputs().size() < FirstOfScores || getNumResults() == 0 ||
      getBatchRank() < 0)
    return emitOpError("needs Q, K and V, and a result with rows and columns");
  if (getInputAxes().size() != getInputs().size() ||
      !llvm::all_of(getInputAxes(), llvm::IsaPred<DenseI64ArrayAttr>))
    return emitOpError("needs one list of axes for each of its inputs");
  if (std::cmp_greater(getQueryAxis().value_or(0), getBatchRank()))
    return emitOpError("needs a query_axis of 0 to ") << getBatchRank();
  if (failed(verifyTensors(*this)) || failed(verifyMatrices(*this)) ||
      failed(verifyResults(*this)))
    return failure();

  SmallVector<int64_t> result(getBatchRank() + 2);
  for (auto [axis, size] : llvm::zip_equal(
           getAxesOfResult(), getType().getShape().take_back(result.size())))
    result[axis] = size;
  int64_t queries = result[getBatchRank()], keys = sizeOf(*this, K, 0);
  int64_t depth = sizeOf(*this, Q, 1);
  const std::array<std::array<int64_t, 2>, 4> matrices = {
      {{queries, depth},
       {keys, depth},
       {keys, result.back()},
       {queries, keys}}};
  for (auto [index, input] : llvm::enumerate(getInputs())) {
    SmallVector<int64_t> shape(result.begin(), result.end() - 2);
    llvm::append_range(shape, matrices[std::min<size_t>(index, FirstOfScores)]);
    if (failed(verifyInput(*this, index, input.getType(), getAxesOfInput(index),
                           shape)))
      return failure();
  }
  return success();
}

LogicalResult AttentionOp::verifyRegions() {
  SmallVector<Type> arguments = {getAccumulatorType()};
  for (size_t index : llvm::seq<size_t>(FirstOfScores, getInputs().size()))
    arguments.push_back(
        getArgumentType(getInputs()[index].getType(), getAxesOfInput(index)));
  return verifyScalarCode(*this, getScores().front(), arguments);
}

} // namespace hetero::ir
