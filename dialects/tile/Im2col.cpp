#include "dialects/tile/Im2col.h"

#include "dialects/hetero/Views.h"

using namespace mlir;

namespace hetero::tile {
namespace {

/// Coordinates have 32 bits.
constexpr int64_t kMaxCoordinate = INT32_MAX;

int64_t productOf(const Im2col &im2col, int64_t Im2col::Spatial::*field,
                  int64_t product = 1) {
  for (const Im2col::Spatial &axis : im2col.spatial)
    product = std::min(product * (axis.*field), kMaxCoordinate + 1);
  return product;
}

/// A vector may not run from one tap into the next.
ViewType resultTypeOf(const Im2col &im2col, ViewType image, bool keepsBatch) {
  RankedTensorType tensor = image.getTensor();
  int64_t batch = tensor.getDimSize(0), positions = im2col.countPositions();
  SmallVector<int64_t> shape = {batch, positions};
  if (!keepsBatch)
    shape = {ShapedType::isDynamic(batch)
                 ? batch
                 : std::min(batch, kMaxCoordinate + 1) * positions};
  shape.push_back(im2col.countTaps() * im2col.channels);
  bool hasLines = image.getLayout().getUnit() == im2col.channelAxis;
  bool isAligned =
      hasLines && image.getLayout().getAligned() &&
      im2col.channels * ir::elementBytes(tensor) % ir::kVectorBytes == 0;
  return ViewType::get(image.getContext(), tensor.clone(shape),
                       ir::ViewAttr::get(image.getContext(),
                                         hasLines ? std::ssize(shape) - 1 : -1,
                                         isAligned, isAligned, {}));
}

} // namespace

Im2col Im2col::of(Im2colOp op) {
  ArrayRef<int64_t> sizes = op.getImage().getType().getTensor().getShape();
  Im2col im2col{.channelAxis = op.getChannelAxisAttr().getInt(),
                .channels = sizes[op.getChannelAxis()]};
  for (int64_t axis = 1; axis < std::ssize(sizes); ++axis)
    if (size_t i = im2col.spatial.size(); axis != im2col.channelAxis)
      im2col.spatial.push_back({axis, sizes[axis], op.getPositions()[i],
                                op.getTaps()[i], op.getStarts()[i],
                                op.getStrides()[i], op.getDilations()[i]});
  return im2col;
}

TypedValue<ViewType> Im2col::build(ImplicitLocOpBuilder &builder,
                                   TypedValue<ViewType> image,
                                   bool keepsBatch) const {
  auto list = [&](int64_t Spatial::*field) {
    return llvm::map_to_vector(
        spatial, [&](const Spatial &axis) { return axis.*field; });
  };
  return Im2colOp::create(
      builder, resultTypeOf(*this, image.getType(), keepsBatch), image,
      channelAxis, list(&Spatial::positions), list(&Spatial::taps),
      list(&Spatial::start), list(&Spatial::stride), list(&Spatial::dilation));
}

int64_t Im2col::countPositions() const {
  return productOf(*this, &Spatial::positions);
}

int64_t Im2col::countTaps() const { return productOf(*this, &Spatial::taps); }

/// From `cuTensorMapEncodeIm2col` and the PTX ISA's `cp.async.bulk.tensor`: the
/// spatial axes share 16 bits for each corner and for the offset.
bool Im2col::suitsTma() const {
  constexpr int64_t kMaxStride = 8;
  if (spatial.empty() || spatial.size() > 3)
    return false;
  auto bits = static_cast<unsigned>(16 / spatial.size());
  return llvm::all_of(spatial, [&](const Spatial &axis) {
    return axis.stride <= kMaxStride && llvm::isIntN(bits, axis.start) &&
           llvm::isIntN(bits, axis.upperCorner()) &&
           llvm::isUIntN(bits, (axis.taps - 1) * axis.dilation);
  });
}

LogicalResult Im2colOp::verify() {
  RankedTensorType image = getImage().getType().getTensor();
  auto isSize = [](int64_t size) { return size > 0 && size <= kMaxCoordinate; };
  if (getChannelAxis() == 0 ||
      std::cmp_greater_equal(getChannelAxis(), image.getRank()) ||
      !llvm::all_of(image.getShape().drop_front(), isSize) ||
      getImage().getDefiningOp())
    return emitOpError("needs a kernel's view that has a batch, and static "
                       "positive sizes along its channels and other axes");
  for (ArrayRef<int64_t> list :
       {getPositions(), getTaps(), getStrides(), getDilations()})
    if (std::ssize(list) != image.getRank() - 2 ||
        list.size() != getStarts().size() || !llvm::all_of(list, isSize) ||
        !llvm::all_of(getStarts(), llvm::isInt<32>))
      return emitOpError("needs a start, and positive positions, taps, stride "
                         "and dilation, for each spatial axis");
  ViewType expected = resultTypeOf(Im2col::of(*this), getImage().getType(),
                                   getType().getTensor().getRank() == 3);
  if (getType() != expected)
    return emitOpError("must give ") << expected;
  for (Operation *user : (*this)->getUsers())
    if (!isa<LoadOp, CopyOp>(user))
      return user->emitOpError("cannot take the result of a tile.im2col");
  return success();
}

LogicalResult TmaLoadIm2colOp::verify() {
  if (getOffsets().empty() || getOffsets().size() > 3 ||
      getOrigin().size() != getOffsets().size() + 2)
    return emitOpError("needs 1 to 3 offsets, and two more coordinates");
  return success();
}

} // namespace hetero::tile
