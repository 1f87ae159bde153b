#include "codegen/vulkan/LaneOps.h"

#include "dialects/tile/TileOps.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace hetero::codegen {

int64_t countLanes(Type type) {
  if (auto fragment = dyn_cast<tile::FragmentType>(type))
    return fragment.getSize();
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

Type laneTypeOf(Type type) {
  auto fragment = dyn_cast<tile::FragmentType>(type);
  return ShaderBuilder::laneType(fragment ? fragment.getElementType() : type);
}

ShaderLanes convertConstant(ShaderBuilder &builder, TypedAttr value) {
  Type lane = laneTypeOf(value.getType());
  auto convert = [&](Attribute scalar) {
    auto real = dyn_cast<FloatAttr>(scalar);
    return builder.constant(lane, real ? real.getValue().bitcastToAPInt()
                                       : cast<IntegerAttr>(scalar).getValue());
  };
  if (auto dense = dyn_cast<ElementsAttr>(value))
    return llvm::map_to_vector<4>(dense.getValues<Attribute>(), convert);
  return {convert(value)};
}

ShaderLanes convertElementwise(ShaderBuilder &builder, Operation *op,
                               ArrayRef<ShaderLanes> operands) {
  ShaderLanes results;
  int64_t count = countLanes(op->getResult(0).getType());
  for (int64_t index = 0; index < count; ++index) {
    // The condition of a select may be one for all lanes.
    auto scalars = llvm::map_to_vector(operands, [&](const ShaderLanes &each) {
      return each[index % each.size()];
    });
    if (!results.emplace_back(convertScalarOp(builder, op, scalars)))
      return {};
  }
  return results;
}

ShaderLanes rearrangeLanes(ShaderBuilder &builder, Operation *op,
                           const ShaderLanes &all) {
  Type type = op->getResult(0).getType(), lane = laneTypeOf(type);
  auto at = [&](int64_t index) { return all[std::max<int64_t>(index, 0)]; };
  if (isa<vector::FromElementsOp, tile::ToFragmentOp>(op))
    return all;
  if (isa<vector::BroadcastOp>(op) && all.size() == 1)
    return ShaderLanes(countLanes(type), all.front());
  if (auto shuffle = dyn_cast<vector::ShuffleOp>(op))
    return llvm::map_to_vector<4>(shuffle.getMask(), at);
  if (auto extract = dyn_cast<vector::ExtractOp>(op);
      extract && !extract.hasDynamicPosition() && extract.getNumIndices() == 1)
    return {at(extract.getStaticPosition().front())};
  if (!isa<vector::BitCastOp>(op) || lane.isInteger(1) ||
      all[0].getType().isInteger(1))
    return {};
  unsigned bits = std::max(lane.getIntOrFloatBitWidth(),
                           all[0].getType().getIntOrFloatBitWidth());
  return builder.split(builder.join(all, bits), lane);
}

} // namespace hetero::codegen
