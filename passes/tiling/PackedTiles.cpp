// For 64 x 256 weights of four bits, with a scale for every 128:
//
//   %words = tile.load %Codes[%n, %k / 8] -> vector<64x32xi32>
//   %codes = tile.unpack %words axis 1 order [...] -> vector<64x256xi32>
//   %few = tile.load %Scales[%k / 128, %n] -> vector<64x2xbf16>
//   %scales = tile.unpack %few axis 1 -> vector<64x256xbf16>
//   %a = tile.map (%codes, %scales) { the rest of the operand's code }

#include "passes/tiling/PackedTiles.h"

#include "passes/planning/PackedInputs.h"

using namespace mlir;

namespace hetero::passes {
namespace {

Value loadAndUnpack(KernelBuilder &kernel, const PackedInput &input,
                    ArrayRef<ir::Role> roles, ArrayRef<Coordinate> at,
                    ArrayRef<int64_t> shape) {
  Builder &builder = kernel.builder;
  SmallVector<Coordinate> own;
  SmallVector<int64_t> narrow(shape);
  int64_t axis = 0;
  for (ir::Role role : input.roles) {
    Coordinate &place =
        own.emplace_back(at[llvm::find(roles, role) - roles.begin()]);
    if (role != ir::Role::K)
      continue;
    axis = place.tileAxis;
    place.origin = Int(builder, place.origin) / input.factor;
    narrow[axis] = place.extent =
        llvm::divideCeilSigned(place.extent, input.factor);
  }
  Value packed =
      kernel.load(kernel.view(input.get(), /*padded=*/false), own, narrow);
  return tile::UnpackOp::create(
      builder,
      VectorType::get(shape, tile::tileTypeOf(packed).getElementType()), packed,
      axis, input.order ? builder.getDenseI64ArrayAttr(*input.order) : nullptr);
}

/// What the operand's own code had made of the field that `tile.unpack` gives.
Value restoreField(Builder &builder, const PackedInput &input, Value field) {
  if (!input.order)
    return field;
  int64_t bits = field.getType().getIntOrFloatBitWidth();
  if (input.isSigned) {
    Int above = Int(builder, bits - bits / input.factor).to(field.getType());
    field =
        arith::ShRSIOp::create(builder, Int(builder, field) << above, above);
  }
  Type type = input.element.getType();
  if (type.isIndex())
    return input.isSigned
               ? arith::IndexCastOp::create(builder, type, field).getResult()
               : Int(builder, field).toIndex().get();
  return ir::convertScalar(builder, builder.getLoc(), field, type,
                           !input.isSigned);
}

} // namespace

Value decodeOperand(KernelBuilder &kernel, const ProductOperand &operand,
                    ArrayRef<Coordinate> at, ArrayRef<int64_t> shape) {
  ir::MapOp map = operand.map;
  SmallVector<PackedInput> packed = findPackedInputs(operand);
  // The code that remains takes the packed inputs, and then those of the map's
  // own that it still reads.
  Block code;
  IRMapping mapping;
  SmallVector<Value> tiles, inputs;
  SmallVector<Attribute> axes;
  auto take = [&](Value value) {
    mapping.map(value, code.addArgument(value.getType(), value.getLoc()));
  };
  for (const PackedInput &input : packed) {
    tiles.push_back(loadAndUnpack(kernel, input, operand.roles, at, shape));
    take(input.element);
  }
  for (Operation *op : findDecodingOps(map, packed)) {
    for (Value value : op->getOperands())
      if (auto argument = dyn_cast<BlockArgument>(value);
          argument && !mapping.contains(value)) {
        take(value);
        inputs.push_back(map.getInputs()[argument.getArgNumber()]);
        axes.push_back(map.getInputAxes()[argument.getArgNumber()]);
      }
    code.push_back(op->clone(mapping));
  }

  SmallVector<size_t> counts = kernel.loadInputs(
      inputs, kernel.builder.getArrayAttr(axes), at, shape, tiles);
  auto type = VectorType::get(shape, map.getType().getElementType());
  return kernel.map(tiles, type, [&](ValueRange x) {
    SmallVector<Value> arguments;
    for (auto [input, element] : llvm::zip(packed, x))
      arguments.push_back(restoreField(kernel.builder, input, element));
    arguments.append(
        kernel.gatherElements(inputs, counts, x.drop_front(packed.size())));
    return kernel.inlineCode(code, arguments, at);
  });
}

} // namespace hetero::passes
