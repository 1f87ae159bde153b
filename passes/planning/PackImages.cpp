// A convolution's windows are never written out, since they are many times as
// large as their image. But TMA and cp.async can gather them only in runs of
// channels, which an image with its channels first does not have. So
//
//   y[n, f, p] = sum over (c, t) of w[f, (c, t)] * x[n, c, p + t]
//
// becomes
//
//   x' = a copy of x, laid out with its channels contiguous
//   w'[f, (t, c)] = w[f, (c, t)]
//   y[n, f, p] = sum over (t, c) of w'[f, (t, c)] * x'[n, c, p + t]
//
// Either copy is left out where it is not needed.

#include "passes/planning/PackImages.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "passes/planning/Convolution.h"
#include "passes/planning/Heuristic.h"
#include "passes/planning/Rewrites.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;

Int positionAlong(Builder &builder, ArrayRef<Role> roles, Role role) {
  return {builder, ir::IndexOp::create(builder, builder.getIndexType(),
                                       llvm::find(roles, role) - roles.begin())
                       .getResult()};
}

/// The image itself, or a copy that has `type` and contiguous channels.
Value packImage(Operation *op, const Im2colOperand &windows, Type type,
                bool isUnsigned, const ir::Target &target) {
  Value image = windows.image->get();
  ir::ViewAttr view = ir::viewOf(image);
  int64_t channels = windows.im2col.channelAxis;
  if (view.getUnit() == channels && view.getAligned() &&
      getElementTypeOrSelf(image) == type)
    return image;
  Builder builder(op->getLoc(), op);
  auto tensor = cast<RankedTensorType>(image.getType());
  auto copy = ir::MapOp::create(builder, tensor.clone(type), image,
                                {llvm::to_vector(llvm::seq(tensor.getRank()))});
  builder.setInsertionPointToStart(&copy.getBody().front());
  ir::YieldOp::create(builder, ir::convertScalar(builder, builder.getLoc(),
                                                 copy.getBody().getArgument(0),
                                                 type, isUnsigned));
  copy->setAttr(ir::kViewAttrName,
                ir::ViewAttr::get(op->getContext(), channels, true, false, {}));
  scheduleMap(copy, target);
  return copy;
}

/// Lets the map of `operand` gather from `image`, with the channels last in K.
void gatherAnew(const ProductOperand &operand, const Im2colOperand &windows,
                Value image) {
  ir::MapOp map = operand.map;
  Block &body = map.getBody().front();
  body.clear();
  windows.image->set(image);
  BlockArgument source = body.getArgument(windows.image->getOperandNumber());
  source.setType(
      cast<ShapedType>(source.getType()).clone(getElementTypeOrSelf(image)));
  map.getResult().setType(map.getType().clone(getElementTypeOrSelf(image)));

  auto builder = Builder::atBlockBegin(map.getLoc(), &body);
  auto along = [&](Role role) {
    return positionAlong(builder, operand.roles, role);
  };
  Int row = along(windows.roles[windows.roles.size() - 2]);
  ImagePlace place(windows.im2col, row, along(Role::K));
  SmallVector<Value> indices(windows.im2col.spatial.size() + 2);
  indices.front() =
      windows.roles.front() == Role::Batch ? along(Role::Batch) : place.image;
  indices[windows.im2col.channelAxis] = place.channel;
  for (auto [axis, corner, tap] :
       llvm::zip_equal(windows.im2col.spatial, place.corners, place.taps))
    indices[axis.axis] = corner + tap + axis.start;
  ir::YieldOp::create(
      builder, ir::ExtractOp::create(builder, getElementTypeOrSelf(image),
                                     source, indices)
                   .getResult());
}

/// A map, just before `gemm`, that reads `operand` in the new order of K.
Value reorderDepth(Operation *op, ir::GemmOp gemm,
                   const ProductOperand &operand, const tile::Im2col &im2col) {
  Builder builder(op->getLoc(), op);
  auto type = cast<RankedTensorType>(operand.get().getType());
  SmallVector<Value> sizes = ir::createDynamicSizes(builder, operand.get())
                                 .value_or(SmallVector<Value>());
  builder.setInsertionPoint(gemm);
  auto map = ir::MapOp::create(
      builder, type, operand.get(),
      {SmallVector<int64_t>(type.getRank(), ir::kGatheredAxis)}, sizes);
  builder.setInsertionPointToStart(&map.getBody().front());
  SmallVector<Value> indices;
  for (Role role : operand.roles) {
    Int index = positionAlong(builder, operand.roles, role);
    if (role == Role::K) {
      Int k = index.to(builder.getI32Type());
      Int firstTap = k % im2col.channels * im2col.countTaps();
      index = (firstTap + k / im2col.channels).toIndex();
    }
    indices.push_back(index);
  }
  ir::YieldOp::create(
      builder, ir::ExtractOp::create(builder, type.getElementType(),
                                     map.getBody().getArgument(0), indices)
                   .getResult());
  return map;
}

} // namespace

void packImages(Operation *op, int64_t side, const Matrix &form,
                const Matrix &otherForm, const ir::Target &target) {
  SmallVector<ir::GemmOp> products = ir::productsOf(op);
  auto first = Im2colOperand::match(ProductOperand::of(products.front(), side));
  DenseSet<Value> done;
  for (ir::GemmOp gemm : products) {
    ProductOperand operand = ProductOperand::of(gemm, side);
    if (auto windows = Im2colOperand::match(operand);
        windows && done.insert(operand.get()).second)
      gatherAnew(
          operand, *windows,
          packImage(op, *windows, form.type, operand.isUnsigned, target));
    if (side == 0)
      gemm.setUnsignedA(form.isUnsigned);
    else
      gemm.setUnsignedB(form.isUnsigned);
  }
  if (!first || first->hasChannelsLast)
    return;

  DenseMap<Value, Value> reordered;
  for (ir::GemmOp gemm : products) {
    ProductOperand other = ProductOperand::of(gemm, 1 - side);
    Value &map = reordered[other.get()];
    if (!map)
      map = reorderDepth(op, gemm, other, first->im2col);
    other.use->set(map);
  }
  bool isUnsigned = ProductOperand::of(products.front(), 1 - side).isUnsigned;
  replaceOperands(op, 1 - side, otherForm, /*planes=*/1, target,
                  [&](Builder &builder, Value element) {
                    return ir::convertScalar(builder, builder.getLoc(), element,
                                             otherForm.type, isUnsigned);
                  });
}

} // namespace hetero::passes
