// A single element is one guarded load. A vector of elements often lies in one
// piece, as a row of an embedding or a convolution's window does, but only the
// indices can tell. So the code tests for that, and otherwise loads each lane:
//
//   %offsets = %inside ? sum(%index * stride) : 0
//   %run = %offsets == %offsets[0] + [0, 1, 2, ...] ? one load : a load a lane
//   %result = %inside ? %run : 0

#include "passes/vectorize/Gathers.h"

#include "passes/vectorize/CpuTiles.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

class GatherLowering {
public:
  GatherLowering(tile::ExtractOp op, const ir::Target &target)
      : op(op), hasOffset(target.opencl), builder(op.getLoc(), op),
        view(op.getView()), type(op.getType()),
        lanes(dyn_cast<VectorType>(type)) {}

  Value run();

private:
  Int sizeOf(int64_t axis);
  Int strideOf(int64_t axis);
  /// `scalar` in every lane.
  Int spread(Value scalar);
  Value choose(Value condition, function_ref<Value()> yes,
               function_ref<Value()> no);
  Value loadLanes(Value memory, Int offsets);

  tile::ExtractOp op;
  /// OpenCL has no pointers into a buffer, so a view there has an offset.
  bool hasOffset;
  Builder builder;
  TypedValue<tile::ViewType> view;
  Type type;
  VectorType lanes; ///< Null for a single element.
};

Int GatherLowering::sizeOf(int64_t axis) {
  RankedTensorType tensor = view.getType().getTensor();
  if (!tensor.isDynamicDim(axis))
    return Int(builder, tensor.getDimSize(axis)).toIndex();
  return Int(builder, tile::DimOp::create(builder, view, axis).getResult())
      .toIndex();
}

Int GatherLowering::strideOf(int64_t axis) {
  if (axis >= 0 && axis == view.getType().getLayout().getUnit())
    return Int(builder, 1).toIndex();
  return Int(builder, tile::StrideOp::create(builder, view, axis).getResult())
      .toIndex();
}

Int GatherLowering::spread(Value scalar) {
  if (!lanes)
    return {builder, scalar};
  return {builder, builder.createOrFold<vector::BroadcastOp>(
                       lanes.clone(scalar.getType()), scalar)};
}

Value GatherLowering::choose(Value condition, function_ref<Value()> yes,
                             function_ref<Value()> no) {
  return scf::IfOp::create(
             builder, condition,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(builder, yes());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(builder, no());
             })
      .getResult(0);
}

/// Every lane of `offsets` is in bounds.
Value GatherLowering::loadLanes(Value memory, Int offsets) {
  int64_t count = lanes.getNumElements();
  Value first = vector::ExtractOp::create(builder, offsets.get(), 0);
  Value steps = arith::ConstantOp::create(
      builder, builder.getIndexVectorAttr(llvm::to_vector(llvm::seq(count))));
  Value differences =
      combineLanes<arith::OrIOp>(builder, offsets ^ (spread(first) + steps));
  Value any = vector::ExtractOp::create(builder, differences, 0);
  return choose(
      Int(builder, any).equals(0),
      [&] { return vector::LoadOp::create(builder, lanes, memory, first); },
      [&] {
        SmallVector<Value> elements;
        for (int64_t lane : llvm::seq(count)) {
          Value offset =
              vector::ExtractOp::create(builder, offsets.get(), lane);
          elements.push_back(memref::LoadOp::create(builder, memory, offset));
        }
        return vector::FromElementsOp::create(builder, lanes, elements);
      });
}

Value GatherLowering::run() {
  Value memory = tile::DataOp::create(
      builder, tile::globalMemRef(getElementTypeOrSelf(type)), view);
  Int start = hasOffset ? strideOf(-1) : Int(builder, 0).toIndex();
  Int always = Int(builder, 0).equals(0);
  Int offset = spread(start), inside = spread(always), hasElements = always;
  for (auto [axis, index] : llvm::enumerate(op.getIndices())) {
    // The comparison is unsigned, so it also fails for a negative index.
    Int size = sizeOf(axis), position(builder, index);
    inside = inside & (position < spread(size));
    offset = offset + position * spread(strideOf(axis));
    hasElements = hasElements & size.differs(0);
  }
  auto zero = [&] { return zeroOf(builder, type); };
  if (!lanes)
    return choose(
        inside,
        [&] { return memref::LoadOp::create(builder, memory, offset.get()); },
        zero);
  return choose(
      hasElements,
      [&] {
        Value loaded = loadLanes(memory, inside.select(offset, spread(start)));
        return arith::SelectOp::create(builder, inside, loaded, zero());
      },
      zero);
}

} // namespace

void lowerGathers(tile::KernelOp kernel) {
  kernel.walk([&](tile::ExtractOp op) {
    op.replaceAllUsesWith(GatherLowering(op, *ir::findTarget(op)).run());
    op.erase();
  });
}

} // namespace hetero::passes
