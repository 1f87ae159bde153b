// Finds the scales that can leave a sum. Block-scaled fp8 arrives as
//
//   %wide = hetero.map (%a, %s[gather, gather]) -> tensor<?x?xf32> {
//     extf(a[i, k]) * s[i, k / 128]
//   }
//   %y = hetero.gemm %wide, ...
//
// Taken as it stands, that is an f32 product. But the scale is the same for 128
// elements of K, so tensor cores can multiply the fp8 numbers, and each partial
// sum can be scaled once. That is done if
//
//  1. the map's result and the accumulator are f32. A narrower result is a
//     rounding that the program asks for, and is kept;
//  2. the map reads each element of a tensor of at most 16 bits once, widens
//     it, and then only multiplies it by values that do not depend on it; and
//  3. those values depend on K not at all, or only through the quotient of K by
//     a multiple of 32, the depth of one instruction on bytes.

#include "passes/planning/ProductOperand.h"

#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;

constexpr int64_t kLeastScaleDepth = 32;

/// Rule 2: the cast of `element`, if only multiplications lead from there to
/// the end of the body.
Operation *findScaledCast(BlockArgument element) {
  Type type = element.getType();
  if (!element.hasOneUse() || !type.isIntOrFloat() ||
      ir::elementBytes(type) > (type.isInteger() ? 1 : 2))
    return nullptr;
  Operation *cast = *element.user_begin(), *last = cast;
  if (!isa<arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp>(cast))
    return nullptr;
  while (last->hasOneUse() && isa<arith::MulFOp>(*last->user_begin()))
    last = *last->user_begin();
  return last->hasOneUse() && isa<ir::YieldOp>(*last->user_begin()) ? cast
                                                                    : nullptr;
}

/// The length of the aligned runs of `index` on which all its users give the
/// same result, or 0 if it has none.
int64_t findRunLength(Value index) {
  int64_t length = 0;
  for (Operation *user : index.getUsers()) {
    int64_t own = 1;
    int64_t constant =
        user->getNumOperands() == 2
            ? getConstantIntValue(user->getOperand(1)).value_or(0)
            : 0;
    if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(user))
      own = std::max<int64_t>(constant, 1);
    else if (isa<arith::ShRUIOp, arith::ShRSIOp>(user))
      own = int64_t{1} << std::clamp<int64_t>(constant, 0, 30);
    // No index needs more than 31 bits.
    else if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(user) &&
             user->getResult(0).getType().getIntOrFloatBitWidth() >= 32)
      own = findRunLength(user->getResult(0));
    length = std::gcd(length, own);
  }
  return length;
}

/// The same for all that `map` computes along `axis`, but for input `skipped`.
int64_t findRunLength(ir::MapOp map, int64_t axis, unsigned skipped) {
  for (unsigned input : llvm::seq<unsigned>(map.getInputs().size()))
    if (input != skipped && llvm::is_contained(map.getAxesOfInput(input), axis))
      return 1;
  int64_t length = 0;
  for (auto index : map.getBody().getOps<ir::IndexOp>())
    if (std::cmp_equal(index.getAxis(), axis))
      length = std::gcd(length, findRunLength(index));
  return length;
}

/// `roles` are those of the map's result.
std::optional<ProductOperand::Scaled>
matchScaled(ir::MapOp map, ArrayRef<Role> roles, unsigned input) {
  ArrayRef<int64_t> axes = map.getAxesOfInput(input);
  Operation *cast = findScaledCast(map.getBody().getArgument(input));
  if (!cast || axes.size() != roles.size())
    return std::nullopt;
  ProductOperand::Scaled scaled{{.use = &map.getInputsMutable()[input],
                                 .isUnsigned = isa<arith::UIToFPOp>(cast)}};
  for (auto [own, followed] : llvm::enumerate(axes)) {
    // An axis of size 1 is written as a broadcast even where it is followed.
    bool isSingle =
        followed == ir::kBroadcastAxis && map.getType().getDimSize(own) == 1;
    int64_t axis = isSingle ? static_cast<int64_t>(own) : followed;
    if (axis < 0 || llvm::is_contained(scaled.roles, roles[axis]))
      return std::nullopt;
    scaled.roles.push_back(roles[axis]);
    if (roles[axis] >= Role::M)
      (roles[axis] == Role::K ? scaled.block.depth : scaled.block.lines) =
          findRunLength(map, axis, input);
  }
  if (scaled.block.depth % kLeastScaleDepth != 0)
    return std::nullopt;
  return scaled;
}

} // namespace

ProductOperand ProductOperand::of(ir::GemmOp gemm, int64_t side) {
  ProductOperand operand{
      {&gemm->getOpOperand(side),
       side == 0 ? gemm.getRolesOfA() : gemm.getRolesOfB(),
       side == 0 ? gemm.getUnsignedA() : gemm.getUnsignedB()}};
  if (!ir::isFusedValue(operand.get()))
    return operand;
  ir::MapOp map = operand.map = operand.get().getDefiningOp<ir::MapOp>();
  if (!map.getType().getElementType().isF32() ||
      !gemm.getAccumulatorType().isF32() ||
      gemm.getPrecision() == ir::Precision::F32x)
    return operand;
  for (unsigned input = 0; input < map.getInputs().size() && !operand.scaled;
       ++input)
    operand.scaled = matchScaled(map, operand.roles, input);
  // A group's tiles start at any row, and so straddle blocks of rows.
  if (operand.scaled && side == 0 && gemm.getEnds())
    operand.scaled->block.lines =
        std::min<int64_t>(operand.scaled->block.lines, 1);
  return operand;
}

} // namespace hetero::passes
