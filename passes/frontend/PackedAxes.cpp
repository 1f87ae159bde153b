// Formats such as MXFP4 keep their codes in blocks, so that two axes follow K.
// The map then gathers from a view in which those are one:
//
//   bytes[n, k / 32, k / 2 % 16]    ->    flat[n, k / 32 * 16 + k / 2 % 16]
//
// An inner index that is out of range must still give zero, and not an element
// of the next block.

#include "passes/frontend/PackedAxes.h"

#include "dialects/hetero/Views.h"
#include "passes/frontend/Reshapes.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The values of `map`'s code that come from constants and the position along
/// `axis` alone.
DenseSet<Value> findValuesAlong(ir::MapOp map, size_t axis) {
  DenseSet<Value> along;
  for (Operation &op : map.getBody().front()) {
    auto position = dyn_cast<ir::IndexOp>(op);
    if (position ? position.getAxis() == axis
                 : llvm::all_of(op.getOperands(),
                                [&](Value x) { return along.contains(x); }))
      along.insert_range(op.getResults());
  }
  return along;
}

/// Joins the indices of `gather` from `first` on, for axes of `sizes`.
void joinIndices(ir::ExtractOp gather, size_t first, ArrayRef<int64_t> sizes) {
  ImplicitLocOpBuilder builder(gather.getLoc(), gather);
  auto number = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, value);
  };
  SmallVector<Value> indices(gather.getIndices());
  Value &joined = indices[first];
  for (auto [inner, size] : llvm::drop_begin(
           llvm::zip(ArrayRef(indices).drop_front(first), sizes))) {
    Value count = number(size), outside = number(-1);
    Value start = arith::MulIOp::create(builder, joined, count);
    Value sum = arith::AddIOp::create(builder, start, inner);
    Value isInside =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, inner, count);
    joined = arith::SelectOp::create(builder, isInside, sum, outside);
  }
  indices.erase(&joined + 1, &joined + sizes.size());
  gather.getIndicesMutable().assign(indices);
}

void joinAxes(ir::MapOp map, unsigned input, const DenseSet<Value> &alongK,
              SizeClasses &classes) {
  BlockArgument argument = map.getBody().getArgument(input);
  Value tensor = map.getInputs()[input];
  ArrayRef<int64_t> shape = tensorTypeOf(tensor).getShape();
  auto gathers =
      llvm::map_to_vector(argument.getUsers(), llvm::CastTo<ir::ExtractOp>);
  auto followsK = [&](size_t axis) {
    return shape[axis] > 0 && llvm::all_of(gathers, [&](ir::ExtractOp gather) {
             return alongK.contains(gather.getIndices()[axis]);
           });
  };
  size_t first = 0;
  while (first < shape.size() && !followsK(first))
    ++first;
  size_t end = first;
  while (end < shape.size() && followsK(end))
    ++end;
  if (end - first < 2)
    return;

  Formulas sizes = ir::formulasOf(tensor);
  sizes[first] = ir::productOf(map.getContext(),
                               ArrayRef(sizes).slice(first, end - first));
  sizes.erase(sizes.begin() + first + 1, sizes.begin() + end);
  OpBuilder builder(map);
  Value flat = buildReshape(builder, map.getLoc(), tensor, sizes, &classes);
  Axes axes(sizes.size(), ir::kGatheredAxis);
  SmallVector<Attribute> allAxes(map.getInputAxes().getValue());
  allAxes[input] = builder.getDenseI64ArrayAttr(axes);
  map.setInputAxesAttr(builder.getArrayAttr(allAxes));
  map.getInputsMutable()[input].set(flat);
  argument.setType(ir::getArgumentType(flat.getType(), axes));
  for (ir::ExtractOp gather : gathers)
    joinIndices(gather, first, shape.slice(first, end - first));
}

} // namespace

bool unpacksBits(ir::MapOp map) {
  return llvm::any_of(map.getBody().front(), [](Operation &op) {
    return isa<arith::ShRUIOp, arith::ShRSIOp>(op) &&
           !op.getResult(0).getType().isIndex();
  });
}

void joinPackedAxes(ir::GemmOp gemm, SizeClasses &classes) {
  for (auto [operand, roles] : {std::pair(gemm.getA(), gemm.getRolesOfA()),
                                std::pair(gemm.getB(), gemm.getRolesOfB())}) {
    auto map = operand.getDefiningOp<ir::MapOp>();
    if (!map || map.getSchedule() || !unpacksBits(map))
      continue;
    DenseSet<Value> alongK =
        findValuesAlong(map, llvm::find(roles, ir::Role::K) - roles.begin());
    for (unsigned input : llvm::seq<unsigned>(map.getInputs().size()))
      if (ir::isGathered(map.getAxesOfInput(input)) &&
          tensorTypeOf(map.getInputs()[input]).getElementType().isInteger())
        joinAxes(map, input, alongK, classes);
  }
}

} // namespace hetero::passes
