// A row of the matrix gives an image and a window's corner, and a column gives
// a tap and a channel. An element's address is the sum of a term for each, so a
// thread works out its rows once for a tile, and its columns once for a K step.
//
// TMA does the same by itself in im2col mode. It gets the corner of the first
// row's window and the offset of one tap, and walks on from window to window.

#include "passes/vectorize/Im2col.h"

#include "passes/planning/Convolution.h"

using namespace mlir;

namespace hetero::passes {
namespace {

/// The elements of a window of the matrix, by their place in the tile.
class MatrixWindow {
public:
  MatrixWindow(Builder &builder, const tile::Window &window)
      : builder(builder), window(window),
        op(window.view.getDefiningOp<tile::Im2colOp>()),
        im2col(tile::Im2col::of(op)), rowAxis(window.axes.size() - 2),
        depth(op.getType().getTensor().getShape().back()) {}

  Int coordinate(size_t axis, std::array<Int, 2> place) const {
    Int origin(builder, window.origin[axis]);
    return window.axes[axis] < 0 ? origin : origin + place[window.axes[axis]];
  }
  ImagePlace locate(std::array<Int, 2> place) const {
    Int row = coordinate(rowAxis, place);
    ImagePlace found(im2col, row, coordinate(rowAxis + 1, place));
    if (rowAxis > 0)
      found.image = found.image + coordinate(0, place);
    return found;
  }
  /// Whether the element lies before the end of K. It is null if all do.
  Value isInDepth(std::array<Int, 2> place) const {
    return window.inBounds.back()
               ? Value()
               : (coordinate(rowAxis + 1, place) < depth).get();
  }

  Builder &builder;
  tile::Window window;
  tile::Im2colOp op;
  tile::Im2col im2col;
  size_t rowAxis;
  int64_t depth;
};

class Im2colAccess : public Access {
public:
  Im2colAccess(const ThreadGroup &group, const tile::Window &window,
               const ThreadLayout &layout, Value condition)
      : Access(group.builder), matrix(builder, window),
        image(matrix.op.getImage()), base(layout.base), condition(condition),
        hasOffset(group.target.opencl) {
    Type element = image.getType().getTensor().getElementType();
    memory = tile::DataOp::create(builder, tile::globalMemRef(element), image);
    if (window.contiguousAxis() >= 0) {
      axis = window.contiguousAxis();
      width = std::min({GlobalAccess::widestRun(window), layout.run[axis],
                        group.schedule.vector});
    }
  }

  Value indexOf(Offset offset) override;
  Value guardOf(Offset offset) override;

private:
  std::array<Int, 2> placeOf(Offset offset) const {
    return {Int(builder, base[0]) + offset[0],
            Int(builder, base[1]) + offset[1]};
  }
  Int strideOf(int64_t imageAxis) const {
    if (imageAxis >= 0 && imageAxis == image.getType().getLayout().getUnit())
      return Int(builder, 1).toI64();
    return {builder,
            tile::StrideOp::create(builder, image, imageAxis).getResult()};
  }

  MatrixWindow matrix;
  TypedValue<tile::ViewType> image;
  std::array<Value, 2> base;
  Value condition;
  bool hasOffset;
};

Value Im2colAccess::indexOf(Offset offset) {
  ImagePlace place = matrix.locate(placeOf(offset));
  Int ofRow = place.image.toI64() * strideOf(0);
  Int ofColumn = place.channel.toI64() * strideOf(matrix.im2col.channelAxis);
  if (hasOffset)
    ofRow = ofRow + strideOf(-1);
  for (auto [spatial, corner, tap] :
       llvm::zip_equal(matrix.im2col.spatial, place.corners, place.taps)) {
    Int stride = strideOf(spatial.axis);
    ofRow = ofRow + (corner.toI64() + spatial.start) * stride;
    ofColumn = ofColumn + tap.toI64() * stride;
  }
  return (ofRow + ofColumn).toIndex();
}

Value Im2colAccess::guardOf(Offset offset) {
  ImagePlace place = matrix.locate(placeOf(offset));
  RankedTensorType tensor = image.getType().getTensor();
  Int images =
      tensor.isDynamicDim(0)
          ? Int(builder, tile::DimOp::create(builder, image, 0).getResult())
          : Int(builder, tensor.getDimSize(0));
  Int guard = place.image < images;
  for (Value more : {condition, matrix.isInDepth(placeOf(offset))})
    guard = more ? guard & more : guard;
  // The comparison is unsigned, so it also fails before the image's start.
  for (auto [spatial, corner, tap] :
       llvm::zip_equal(matrix.im2col.spatial, place.corners, place.taps))
    if (spatial.start < 0 ||
        spatial.upperCorner() + (spatial.taps - 1) * spatial.dilation > 0)
      guard = guard & (corner + spatial.start + tap < spatial.size);
  return guard;
}

Value makeIm2colMap(Builder &builder, const MatrixWindow &matrix,
                    tile::BufferType buffer, const BoxShape &box) {
  SmallVector<int64_t> axes = {matrix.im2col.channelAxis}, lower, upper, steps;
  for (const auto &spatial : llvm::reverse(matrix.im2col.spatial)) {
    axes.push_back(spatial.axis);
    lower.push_back(spatial.start);
    upper.push_back(spatial.upperCorner());
    steps.push_back(spatial.stride);
  }
  axes.push_back(0);
  SmallVector<int64_t> sizes = {buffer.getPitch(), box.lines};
  sizes.resize(axes.size(), 1);
  auto list = [&](ArrayRef<int64_t> numbers) {
    return builder.getDenseI64ArrayAttr(numbers);
  };
  return tile::MakeTensorMapOp::create(
      builder, tile::Im2colOp(matrix.op).getImage(),
      tile::BoxAttr::get(builder.getContext(), list(axes), list(sizes),
                         buffer.getSwizzle(), box.tf32, /*clipped=*/false,
                         list(lower), list(upper), list(steps)));
}

} // namespace

std::unique_ptr<Access> makeReader(const ThreadGroup &group,
                                   const tile::Window &window,
                                   const ThreadLayout &layout,
                                   Value condition) {
  if (isIm2col(window))
    return std::make_unique<Im2colAccess>(group, window, layout, condition);
  return std::make_unique<GlobalAccess>(group, window, layout, condition);
}

void emitIm2colLoad(Builder &builder, const tile::Window &window,
                    tile::BufferType buffer, const BoxShape &box,
                    std::array<Int, 2> corner, const BoxDestination &to) {
  MatrixWindow matrix(builder, window);
  ImagePlace place = matrix.locate(corner);
  // Past the last channel, TMA gives the zeros that are due past the end of K.
  if (Value isInside = matrix.isInDepth(corner))
    place.channel =
        Int(builder, isInside).select(place.channel, matrix.im2col.channels);
  SmallVector<Value> origin = {place.channel}, offsets;
  for (auto [spatial, first, tap] : llvm::reverse(
           llvm::zip_equal(matrix.im2col.spatial, place.corners, place.taps))) {
    origin.push_back(first + spatial.start);
    offsets.push_back(tap.to(builder.getI16Type()));
  }
  origin.push_back(place.image);
  tile::TmaLoadIm2colOp::create(
      builder, makeIm2colMap(builder, matrix, buffer, box), origin, offsets,
      to.memory, to.index, to.barrier, to.mask);
}

} // namespace hetero::passes
