#include "dialects/tile/TileOps.h"

using namespace mlir;

namespace hetero::tile {

int64_t UnpackOp::getFactor() {
  return getType().getDimSize(getAxis()) /
         tileTypeOf(getSource()).getDimSize(getAxis());
}

int64_t UnpackOp::getFieldBits() {
  int64_t bits = getType().getElementTypeBitWidth();
  return getOrder() ? bits / getFactor() : bits;
}

std::pair<int64_t, int64_t> UnpackOp::locate(int64_t index) {
  std::optional<ArrayRef<int64_t>> order = getOrder();
  if (!order)
    return {index / getFactor(), 0};
  int64_t field = index >> order->size() << order->size();
  for (auto [bit, place] : llvm::enumerate(*order))
    field |= (index >> bit & 1) << place;
  return {field / getFactor(), field % getFactor() * getFieldBits()};
}

LogicalResult UnpackOp::verify() {
  VectorType from = tileTypeOf(getSource()), to = getType();
  uint64_t axis = getAxis();
  if (from.getElementType() != to.getElementType() ||
      from.getDimSize(1 - axis) != to.getDimSize(1 - axis) ||
      to.getDimSize(axis) % from.getDimSize(axis) != 0)
    return emitOpError("cannot stretch ")
           << from << " to " << to << " along axis " << axis;
  std::optional<ArrayRef<int64_t>> order = getOrder();
  if (!order)
    return success();
  if (!to.getElementType().isInteger() ||
      !llvm::isPowerOf2_64(to.getElementTypeBitWidth()) ||
      to.getElementTypeBitWidth() % getFactor() != 0)
    return emitOpError("cannot cut ")
           << to.getElementType() << " into " << getFactor() << " fields";
  if (std::ssize(*order) > llvm::countr_zero<uint64_t>(to.getDimSize(axis)) ||
      !std::ranges::is_permutation(
          *order, llvm::to_vector(llvm::seq(std::ssize(*order)))))
    return emitOpError("needs an order that permutes the low bits of an index, "
                       "and keeps it below ")
           << to.getDimSize(axis);
  return success();
}

SmallVector<UnpackOp> findUnpacks(Value tile) {
  SmallVector<UnpackOp> unpacks;
  if (auto unpack = tile.getDefiningOp<UnpackOp>())
    unpacks.push_back(unpack);
  if (auto map = tile.getDefiningOp<MapOp>())
    for (Value input : map.getInputs())
      unpacks.append(findUnpacks(input));
  return unpacks;
}

} // namespace hetero::tile
