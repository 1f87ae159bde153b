// The high bits of a byte that stands for an i4 may hold anything. Sums,
// products and bit operations then work as they are, and a contraction keeps
// its form. Only an op whose result depends on those bits first fills them:
//
//   %y = arith.extsi %x : i4 to i32     becomes
//   %y = arith.extsi ((%x << 4) >> 4) : i8 to i32
//
// Constants and tensor arguments are sign-extended once, so that a GEMM can
// read them as plain bytes, and so are the tensors that a function returns.

#include "passes/frontend/NarrowIntegers.h"

#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/Retype.h"
#include "passes/frontend/ScalarCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

bool isI4(Type type) { return getElementTypeOrSelf(type).isSignlessInteger(4); }

Type withBytes(Type type) {
  Type byte = IntegerType::get(type.getContext(), 8);
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(byte) : byte;
}

TypedAttr signExtend(TypedAttr value) {
  Type type = withBytes(value.getType());
  if (auto number = dyn_cast<IntegerAttr>(value))
    return IntegerAttr::get(type, number.getValue().sext(8));
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(cast<ShapedType>(type),
                                          resource.getRawHandle());
  if (auto dense = dyn_cast<DenseElementsAttr>(value))
    return dense.mapValues(getElementTypeOrSelf(type),
                           [](const APInt &number) { return number.sext(8); });
  return value;
}

/// What an op needs in the high bits of an operand.
enum class HighBits : uint8_t { Anything, Sign, Zeros };

HighBits neededBy(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<arith::ShLIOp, arith::ShRSIOp>(op) && use.getOperandNumber() == 1)
    return HighBits::Zeros;
  if (auto function = dyn_cast<func::FuncOp>(op->getParentOp());
      isa<func::ReturnOp>(op) && isa<RankedTensorType>(use.get().getType()))
    return function.isPublic() ? HighBits::Sign : HighBits::Anything;
  if (isa<arith::ExtUIOp, arith::UIToFPOp, arith::IndexCastUIOp, arith::DivUIOp,
          arith::CeilDivUIOp, arith::RemUIOp, arith::ShRUIOp, math::CtPopOp>(
          op))
    return HighBits::Zeros;
  // Extending the sign keeps the unsigned order too.
  if (isa<arith::ExtSIOp, arith::SIToFPOp, arith::IndexCastOp, arith::DivSIOp,
          arith::CeilDivSIOp, arith::FloorDivSIOp, arith::RemSIOp,
          arith::ShRSIOp, arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp,
          arith::MaxUIOp, arith::CmpIOp, math::AbsIOp>(op))
    return HighBits::Sign;
  return HighBits::Anything;
}

/// For a byte, or a tensor of them.
Value fillHighBits(ImplicitLocOpBuilder &builder, Value bytes, HighBits bits) {
  if (auto type = dyn_cast<RankedTensorType>(bytes.getType())) {
    auto map =
        ir::MapOp::create(builder, type, bytes, {identityAxes(type.getRank())});
    Block *body = &map.getBody().front();
    auto code = ImplicitLocOpBuilder::atBlockEnd(builder.getLoc(), body);
    ir::YieldOp::create(code, fillHighBits(code, body->getArgument(0), bits));
    return map;
  }
  if (bits == HighBits::Zeros)
    return arith::AndIOp::create(builder, bytes,
                                 arith::ConstantIntOp::create(builder, 15, 8));
  Value four = arith::ConstantIntOp::create(builder, 4, 8);
  return arith::ShRSIOp::create(
      builder, arith::ShLIOp::create(builder, bytes, four), four);
}

/// The values of i4 that will be sign-extended with no work at their use.
DenseSet<Value> findExtended(ModuleOp module) {
  DenseSet<Value> extended;
  auto inherit = [&](Value to, Value from) {
    if (extended.contains(from))
      extended.insert(to);
  };
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto function = dyn_cast<func::FuncOp>(op);
        function && function.isPublic() && !function.isExternal()) {
      for (Value argument : function.getArguments())
        if (isI4(argument.getType()) &&
            isa<RankedTensorType>(argument.getType()))
          extended.insert(argument);
    } else if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      if (isI4(constant.getType()) &&
          !isa<DenseResourceElementsAttr>(constant.getValue()))
        extended.insert(constant);
    } else if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                   tensor::ExtractSliceOp, tensor::CastOp, linalg::TransposeOp,
                   linalg::BroadcastOp>(op) &&
               op->getNumResults() == 1) {
      inherit(op->getResult(0), op->getOperand(0));
    } else if (auto nest = dyn_cast<linalg::LinalgOp>(op)) {
      for (OpOperand *input : nest.getDpsInputOperands())
        inherit(nest.getMatchingBlockArgument(input), input->get());
    }
  });
  return extended;
}

LogicalResult widenI4(ModuleOp module) {
  SmallVector<Operation *> ops;
  SmallVector<std::pair<OpOperand *, HighBits>> fills;
  DenseSet<Value> extended = findExtended(module);
  module.walk([&](Operation *op) {
    if (llvm::any_of(op->getOperandTypes(), isI4) ||
        llvm::any_of(op->getResultTypes(), isI4))
      ops.push_back(op);
    for (OpOperand &use : op->getOpOperands())
      if (HighBits bits =
              isI4(use.get().getType()) ? neededBy(use) : HighBits::Anything;
          bits == HighBits::Zeros ||
          (bits == HighBits::Sign && !extended.contains(use.get())))
        fills.emplace_back(&use, bits);
  });
  for (Operation *op : ops)
    if (isa<arith::AddUIExtendedOp, arith::MulSIExtendedOp,
            arith::MulUIExtendedOp, arith::BitcastOp, math::CountLeadingZerosOp,
            math::CountTrailingZerosOp>(op))
      return refuse(op) << " on 'i4'";

  declareTypes(module, isI4);
  retype(
      module, [](Type type) { return isI4(type) ? withBytes(type) : type; },
      signExtend);
  for (auto [use, bits] : fills) {
    ImplicitLocOpBuilder builder(use->getOwner()->getLoc(), use->getOwner());
    use->set(fillHighBits(builder, use->get(), bits));
  }
  for (auto function : module.getOps<func::FuncOp>())
    for (BlockArgument argument : function.getBody().getArguments())
      if (extended.contains(argument)) {
        auto builder = ImplicitLocOpBuilder::atBlockBegin(argument.getLoc(),
                                                          &function.front());
        Value filled = fillHighBits(builder, argument, HighBits::Sign);
        argument.replaceAllUsesExcept(filled, filled.getDefiningOp());
      }
  for (Operation *op : ops)
    if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op) &&
        op->getOperand(0).getType() == op->getResult(0).getType()) {
      op->replaceAllUsesWith(op->getOperands());
      op->erase();
    }
  return success();
}

bool isBoolean(Type type) {
  return !isa<BaseMemRefType>(type) &&
         getElementTypeOrSelf(type).isSignlessInteger(1);
}

/// Inside a function, import itself keeps booleans in bytes.
void passBooleansAsBytes(func::FuncOp function) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  for (BlockArgument argument : function.getArguments()) {
    Type type = argument.getType();
    if (!isBoolean(type))
      continue;
    argument.setType(withBytes(type));
    auto bit = arith::TruncIOp::create(builder, type, argument);
    argument.replaceAllUsesExcept(bit, bit);
  }
  Operation *terminator = function.front().getTerminator();
  builder.setInsertionPoint(terminator);
  for (OpOperand &result : terminator->getOpOperands())
    if (Type type = result.get().getType(); isBoolean(type))
      result.set(
          arith::ExtUIOp::create(builder, withBytes(type), result.get()));
  updateFunctionType(function);
}

} // namespace

LogicalResult widenNarrowIntegers(ModuleOp module) {
  declareTypes(module, isBoolean);
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() && function.getBody().hasOneBlock())
      passBooleansAsBytes(function);
  return widenI4(module);
}

} // namespace hetero::passes
