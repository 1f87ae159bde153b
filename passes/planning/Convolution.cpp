// Recognises a convolution's windows by their index arithmetic, so that it does
// not matter which op or builder wrote them. A padded 3x3 convolution of 56x56
// images with 64 channels arrives as
//
//   %a = hetero.map (%x[gather]) -> tensor<?x576xf16> {
//     x[m / 3136, m / 56 % 56 + k / 192 - 1, m % 56 + k / 64 % 3 - 1, k % 64]
//   }
//
// Each index is a weighted sum of *digits* of the map's axes. The map is a
// `tile.im2col` if
//
//  1. it only extracts, and all sizes of the image but the first are static;
//  2. the first index is the batch, or the top digit of the windows' axis;
//  3. another index is one digit of K, its lowest or its highest; and
//  4. each remaining index has at most one digit of either axis, with a
//  positive
//     weight, and they use up those axes in row-major order.

#include "passes/planning/Convolution.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;

/// Deeper arithmetic is no convolution's.
constexpr int kMaxDepth = 12;

/// `position / divisor % extent` along an axis of the map, times `weight`. Only
/// the top digit of a dynamic axis has a dynamic extent.
struct Digit {
  int64_t axis = 0, divisor = 1, extent = 1, weight = 1;
};

struct DigitSum {
  bool isOneDigit() const {
    return constant == 0 && digits.size() == 1 && digits.front().weight == 1;
  }
  bool isZero() const { return constant == 0 && digits.empty(); }
  /// Adds `factor` times `other`. Fails if a number outgrows a coordinate.
  bool add(const DigitSum &other, int64_t factor) {
    constant += other.constant * factor;
    for (Digit digit : other.digits) {
      digit.weight *= factor;
      if (!llvm::isInt<32>(digit.weight))
        return false;
      if (digit.extent != 1)
        digits.push_back(digit);
    }
    return llvm::isInt<32>(constant);
  }

  int64_t constant = 0;
  SmallVector<Digit, 2> digits;
};

DigitSum sumOf(Digit digit) {
  return digit.extent == 1 ? DigitSum() : DigitSum{.digits = {digit}};
}

std::optional<DigitSum> divideDigit(Digit digit, int64_t by, bool isRemainder) {
  bool isDynamic = ShapedType::isDynamic(digit.extent);
  if (by < 1 || (!isDynamic && digit.extent % by != 0) ||
      !llvm::isInt<32>(digit.divisor * by))
    return std::nullopt;
  if (!isRemainder)
    digit.divisor *= by;
  digit.extent = isRemainder ? by
                 : isDynamic ? digit.extent
                             : digit.extent / by;
  return sumOf(digit);
}

std::optional<DigitSum> readDigits(ir::MapOp map, Value value, int depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || depth > kMaxDepth ||
      !(value.getType().isIndex() || value.getType().isInteger(32) ||
        value.getType().isInteger(64)))
    return std::nullopt;
  if (std::optional<int64_t> number = getConstantIntValue(value))
    return llvm::isInt<32>(*number) ? std::optional(DigitSum{*number})
                                    : std::nullopt;
  if (auto index = dyn_cast<ir::IndexOp>(op))
    return sumOf({.axis = static_cast<int64_t>(index.getAxis()),
                  .extent = map.getType().getDimSize(index.getAxis())});
  SmallVector<DigitSum, 2> in;
  for (Value operand : op->getOperands()) {
    std::optional<DigitSum> own = readDigits(map, operand, depth + 1);
    if (!own)
      return std::nullopt;
    in.push_back(*own);
  }
  // A digit has at most 31 bits, so neither its width nor its sign matters.
  bool isDigit = !in.empty() && (in[0].isOneDigit() || in[0].isZero());
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) && isDigit)
    return in[0];
  if (isa<arith::DivUIOp, arith::DivSIOp, arith::RemUIOp, arith::RemSIOp>(op) &&
      isDigit && in[1].digits.empty() && in[1].constant > 0)
    return in[0].isZero()
               ? in[0]
               : divideDigit(in[0].digits.front(), in[1].constant,
                             isa<arith::RemUIOp, arith::RemSIOp>(op));
  if (isa<arith::AddIOp, arith::SubIOp>(op) &&
      in[0].add(in[1], isa<arith::AddIOp>(op) ? 1 : -1))
    return in[0];
  if (isa<arith::MulIOp>(op))
    for (int side : {0, 1})
      if (DigitSum product; in[side].digits.empty() &&
                            product.add(in[1 - side], in[side].constant))
        return product;
  return std::nullopt;
}

/// The axes of the map that `value` depends on, as bits.
unsigned findAxes(Value value, int depth = 0) {
  Operation *op = value.getDefiningOp();
  if (!op || depth > kMaxDepth || isa<ir::ExtractOp>(op))
    return 0;
  if (auto index = dyn_cast<ir::IndexOp>(op))
    return 1U << index.getAxis();
  unsigned axes = 0;
  for (Value operand : op->getOperands())
    axes |= findAxes(operand, depth + 1);
  return axes;
}

/// Takes the digits of one axis from the lowest up, for rule 4.
struct DigitOrder {
  bool take(const Digit &digit) {
    if (digit.divisor != covered || digit.weight < 1 || digit.extent < 1)
      return false;
    covered *= digit.extent;
    return llvm::isInt<32>(covered);
  }

  int64_t covered = 1;
};

/// Rule 4, with the channels along the axis that `found.im2col` names.
bool matchSpatial(Im2colOperand &found, ArrayRef<DigitSum> indices,
                  ArrayRef<Role> roles, ArrayRef<int64_t> sizes) {
  tile::Im2col &im2col = found.im2col;
  DigitOrder positions, taps{found.hasChannelsLast ? im2col.channels : 1};
  for (int64_t axis = std::ssize(indices) - 1; axis > 0; --axis) {
    if (axis == im2col.channelAxis)
      continue;
    tile::Im2col::Spatial own{
        .axis = axis, .size = sizes[axis], .start = indices[axis].constant};
    for (const Digit &digit : indices[axis].digits) {
      bool isTap = roles[digit.axis] == Role::K;
      int64_t &count = isTap ? own.taps : own.positions;
      if (roles[digit.axis] < Role::M || count != 1 ||
          !(isTap ? taps : positions).take(digit))
        return false;
      count = digit.extent;
      (isTap ? own.dilation : own.stride) = digit.weight;
    }
    if (!llvm::isInt<31>(std::abs(own.start) + own.positions * own.stride +
                         own.taps * own.dilation))
      return false;
    im2col.spatial.insert(im2col.spatial.begin(), own);
  }
  return true;
}

/// Rule 2. The view has all the images, and the map may have fewer.
bool matchBatch(const DigitSum &index, ir::MapOp map, ArrayRef<Role> roles,
                int64_t positions, int64_t images) {
  auto axisOf = [&](Role role) {
    return llvm::find(roles, role) - roles.begin();
  };
  int64_t windows =
      axisOf(llvm::is_contained(roles, Role::M) ? Role::M : Role::N);
  int64_t rows = map.getType().getDimSize(windows);
  std::optional<DigitSum> wanted;
  if (roles.size() == 2)
    wanted = divideDigit({.axis = windows, .extent = rows}, positions, false);
  else if (rows == positions)
    wanted = sumOf({.axis = axisOf(Role::Batch),
                    .extent = map.getType().getDimSize(axisOf(Role::Batch))});
  if (!wanted || wanted->isZero())
    return wanted && index.isZero() && images != 0;
  const Digit &batch = wanted->digits.front();
  if (!index.isOneDigit())
    return false;
  const Digit &own = index.digits.front();
  return own.axis == batch.axis && own.divisor == batch.divisor &&
         own.extent == batch.extent &&
         (ShapedType::isDynamic(images) || batch.extent == images);
}

} // namespace

bool makesWindows(ir::MapOp map) {
  return llvm::any_of(
      map.getBody().getOps<ir::ExtractOp>(), [](ir::ExtractOp extract) {
        return extract.getIndices().size() > 2 &&
               llvm::any_of(extract.getIndices(), [](Value index) {
                 return isa_and_present<arith::AddIOp, arith::SubIOp>(
                            index.getDefiningOp()) &&
                        llvm::popcount(findAxes(index)) > 1;
               });
      });
}

std::optional<Im2colOperand>
Im2colOperand::match(const ProductOperand &operand) {
  ir::MapOp map = operand.map;
  ArrayRef<Role> roles = operand.roles;
  auto extract = map ? map.getBody()
                           .front()
                           .getTerminator()
                           ->getOperand(0)
                           .getDefiningOp<ir::ExtractOp>()
                     : nullptr;
  Role windows = llvm::is_contained(roles, Role::M) ? Role::M : Role::N;
  SmallVector<Role> own = {windows, Role::K};
  if (roles.size() == 3)
    own.insert(own.begin(), Role::Batch);
  if (!extract || cast<ir::GemmOp>(operand.use->getOwner()).getEnds() ||
      !std::ranges::is_permutation(own, roles))
    return std::nullopt;
  OpOperand &image =
      map.getInputsMutable()[cast<BlockArgument>(extract.getTensor())
                                 .getArgNumber()];
  ArrayRef<int64_t> sizes = cast<ShapedType>(image.get().getType()).getShape();
  if (sizes.size() < 3 || llvm::any_of(sizes.drop_front(), [](int64_t size) {
        return size < 1 || !llvm::isInt<31>(size);
      }))
    return std::nullopt;
  SmallVector<DigitSum> indices;
  for (Value index : extract.getIndices()) {
    std::optional<DigitSum> sum = readDigits(map, index);
    if (!sum)
      return std::nullopt;
    indices.push_back(*sum);
  }

  int64_t k = llvm::find(roles, Role::K) - roles.begin();
  for (int64_t axis = std::ssize(sizes) - 1; axis > 0; --axis) {
    if (!indices[axis].isOneDigit())
      continue;
    const Digit &channel = indices[axis].digits.front();
    Im2colOperand found{&image,
                        {.channelAxis = axis, .channels = sizes[axis]},
                        channel.divisor == 1,
                        own};
    if (channel.axis == k && channel.extent == sizes[axis] &&
        matchSpatial(found, indices, roles, sizes) &&
        (found.hasChannelsLast ||
         channel.divisor == found.im2col.countTaps()) &&
        found.im2col.countTaps() * sizes[axis] == map.getType().getDimSize(k) &&
        matchBatch(indices.front(), map, roles, found.im2col.countPositions(),
                   sizes.front()))
      return found;
  }
  return std::nullopt;
}

ImagePlace::ImagePlace(const tile::Im2col &im2col, Int row, Int column)
    : image(row), channel(column % im2col.channels) {
  Int tap = column / im2col.channels;
  for (const tile::Im2col::Spatial &axis : llvm::reverse(im2col.spatial)) {
    corners.insert(corners.begin(), image % axis.positions * axis.stride);
    taps.insert(taps.begin(), tap % axis.taps * axis.dilation);
    image = image / axis.positions;
    tap = tap / axis.taps;
  }
}

} // namespace hetero::passes
