// The ops that are one SPIR-V instruction. hetero-expand-shader-math has
// written out those for which Vulkan has none, or none that is accurate enough.

#include "codegen/vulkan/ShaderBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

/// An op of the source, and the instruction with the same operands.
template <typename From, typename To>
struct Same {
  static StringRef find(Operation *op) {
    return isa<From>(op) ? To::getOperationName() : StringRef();
  }
};

template <typename... Pairs>
StringRef findInstruction(Operation *op) {
  StringRef name;
  (void)(!(name = Pairs::find(op)).empty() || ...);
  return name;
}

StringRef instructionOnBooleans(Operation *op) {
  return findInstruction<Same<arith::AndIOp, spirv::LogicalAndOp>,
                         Same<arith::OrIOp, spirv::LogicalOrOp>,
                         Same<arith::XOrIOp, spirv::LogicalNotEqualOp>,
                         Same<arith::SelectOp, spirv::SelectOp>>(op);
}

/// A driver may regroup or fuse these, unless it is told not to. Mesa would
/// also take an extension to undo the truncation before it.
StringRef instructionThatRounds(Operation *op) {
  return findInstruction<
      Same<arith::AddFOp, spirv::FAddOp>, Same<arith::SubFOp, spirv::FSubOp>,
      Same<arith::MulFOp, spirv::FMulOp>, Same<arith::DivFOp, spirv::FDivOp>,
      Same<arith::NegFOp, spirv::FNegateOp>, Same<math::FmaOp, spirv::GLFmaOp>,
      Same<vector::FMAOp, spirv::GLFmaOp>,
      Same<arith::ExtFOp, spirv::FConvertOp>,
      Same<arith::TruncFOp, spirv::FConvertOp>>(op);
}

StringRef instructionOnNumbers(Operation *op) {
  return findInstruction<
      Same<arith::AddIOp, spirv::IAddOp>, Same<arith::SubIOp, spirv::ISubOp>,
      Same<arith::MulIOp, spirv::IMulOp>, Same<arith::DivSIOp, spirv::SDivOp>,
      Same<arith::DivUIOp, spirv::UDivOp>, Same<arith::RemUIOp, spirv::UModOp>,
      Same<arith::AndIOp, spirv::BitwiseAndOp>,
      Same<arith::OrIOp, spirv::BitwiseOrOp>,
      Same<arith::XOrIOp, spirv::BitwiseXorOp>,
      Same<arith::ShLIOp, spirv::ShiftLeftLogicalOp>,
      Same<arith::ShRUIOp, spirv::ShiftRightLogicalOp>,
      Same<arith::ShRSIOp, spirv::ShiftRightArithmeticOp>,
      Same<arith::MaxSIOp, spirv::GLSMaxOp>,
      Same<arith::MinSIOp, spirv::GLSMinOp>,
      Same<arith::MaxUIOp, spirv::GLUMaxOp>,
      Same<arith::MinUIOp, spirv::GLUMinOp>,
      Same<arith::SelectOp, spirv::SelectOp>,
      Same<arith::SIToFPOp, spirv::ConvertSToFOp>,
      Same<arith::UIToFPOp, spirv::ConvertUToFOp>,
      Same<arith::FPToSIOp, spirv::ConvertFToSOp>,
      Same<arith::FPToUIOp, spirv::ConvertFToUOp>,
      Same<math::AbsFOp, spirv::GLFAbsOp>, Same<math::AbsIOp, spirv::GLSAbsOp>,
      Same<math::CeilOp, spirv::GLCeilOp>,
      Same<math::FloorOp, spirv::GLFloorOp>,
      Same<math::RoundEvenOp, spirv::GLRoundEvenOp>,
      Same<math::SqrtOp, spirv::GLSqrtOp>,
      Same<math::CtPopOp, spirv::BitCountOp>>(op);
}

template <typename... Ops>
constexpr std::array<StringLiteral, sizeof...(Ops)> kNamesOf = {
    Ops::getOperationName()...};

/// In the order of `arith::CmpIPredicate`.
constexpr auto kIntegerComparisons =
    kNamesOf<spirv::IEqualOp, spirv::INotEqualOp, spirv::SLessThanOp,
             spirv::SLessThanEqualOp, spirv::SGreaterThanOp,
             spirv::SGreaterThanEqualOp, spirv::ULessThanOp,
             spirv::ULessThanEqualOp, spirv::UGreaterThanOp,
             spirv::UGreaterThanEqualOp>;

Value emit(ShaderBuilder &builder, StringRef name, Type type,
           ValueRange operands) {
  if (name.empty())
    return {};
  return builder
      .insert(Operation::create(
          OperationState(builder.getLoc(), name, operands, type, {})))
      ->getResult(0);
}

Value compareIntegers(ShaderBuilder &builder, arith::CmpIPredicate predicate,
                      ValueRange operands) {
  auto index = llvm::to_underlying(predicate);
  StringRef name = kIntegerComparisons[index];
  if (operands[0].getType().isInteger(1)) {
    constexpr auto kLogical =
        kNamesOf<spirv::LogicalEqualOp, spirv::LogicalNotEqualOp>;
    name = index < kLogical.size() ? StringRef(kLogical[index]) : StringRef();
  }
  return emit(builder, name, builder.getI1Type(), operands);
}

Value compareFloats(ShaderBuilder &builder, arith::CmpFPredicate predicate,
                    ValueRange operands) {
  using enum arith::CmpFPredicate;
  // In the order of the predicates, from OEQ and from UEQ on.
  constexpr auto kOrdered =
      kNamesOf<spirv::FOrdEqualOp, spirv::FOrdGreaterThanOp,
               spirv::FOrdGreaterThanEqualOp, spirv::FOrdLessThanOp,
               spirv::FOrdLessThanEqualOp, spirv::FOrdNotEqualOp>;
  constexpr auto kUnordered =
      kNamesOf<spirv::FUnordEqualOp, spirv::FUnordGreaterThanOp,
               spirv::FUnordGreaterThanEqualOp, spirv::FUnordLessThanOp,
               spirv::FUnordLessThanEqualOp, spirv::FUnordNotEqualOp>;
  Type boolean = builder.getI1Type();
  if (predicate == AlwaysFalse || predicate == AlwaysTrue)
    return builder.constant(boolean, predicate == AlwaysTrue ? -1 : 0);
  if (predicate == ORD || predicate == UNO) {
    Value first = spirv::IsNanOp::create(builder, operands[0]);
    Value either = spirv::LogicalOrOp::create(
        builder, first, spirv::IsNanOp::create(builder, operands[1]));
    return predicate == UNO ? either
                            : spirv::LogicalNotOp::create(builder, either);
  }
  auto from = [&](arith::CmpFPredicate first) {
    return llvm::to_underlying(predicate) - llvm::to_underlying(first);
  };
  return emit(builder,
              predicate < ORD ? kOrdered[from(OEQ)] : kUnordered[from(UEQ)],
              boolean, operands);
}

/// Such an op would take the integer that carries the float for a number.
bool computesOnNarrowFloats(Operation *op) {
  auto isNarrow = [](Type type) {
    auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
    return real && real.getWidth() < 32;
  };
  return !isa<arith::BitcastOp, arith::SelectOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isNarrow) ||
          llvm::any_of(op->getResultTypes(), isNarrow));
}

} // namespace

Value convertScalarOp(ShaderBuilder &builder, Operation *op,
                      ArrayRef<Value> operands) {
  if (computesOnNarrowFloats(op))
    return {};
  Type type = ShaderBuilder::laneType(op->getResult(0).getType());
  if (isa<arith::BitcastOp>(op))
    return builder.bitcast(operands[0], type);
  if (isa<arith::ExtSIOp, arith::IndexCastOp>(op))
    return builder.resize(operands[0], type, /*isSigned=*/true);
  if (isa<arith::ExtUIOp, arith::IndexCastUIOp, arith::TruncIOp>(op))
    return builder.resize(operands[0], type);
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return compareIntegers(builder, compare.getPredicate(), operands);
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return compareFloats(builder, compare.getPredicate(), operands);
  if (type.isInteger(1))
    return emit(builder, instructionOnBooleans(op), type, operands);
  if (Value result = emit(builder, instructionThatRounds(op), type, operands)) {
    result.getDefiningOp()->setAttr("no_contraction", builder.getUnitAttr());
    return result;
  }
  return emit(builder, instructionOnNumbers(op), type, operands);
}

} // namespace hetero::codegen
