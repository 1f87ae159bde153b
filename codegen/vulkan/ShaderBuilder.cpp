#include "codegen/vulkan/ShaderBuilder.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace hetero::codegen {

static unsigned bitsOf(Value value) {
  return value.getType().getIntOrFloatBitWidth();
}

int32_t sizeInBytes(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return static_cast<int32_t>(
      getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8 *
      (vector ? vector.getNumElements() : 1));
}

ShaderBuilder::ShaderBuilder(spirv::FuncOp function)
    : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
      entry(function.addEntryBlock()) {
  setInsertionPointToStart(entry);
  setInsertionPoint(spirv::ReturnOp::create(*this));
}

Type ShaderBuilder::laneType(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getRank() == 1 ? laneType(vector.getElementType()) : Type();
  if (type.isIndex())
    return IntegerType::get(type.getContext(), 64);
  if (type.isF32() || type.isF64() || type.isInteger(1))
    return type;
  unsigned bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 0;
  return llvm::is_contained({8U, 16U, 32U, 64U}, bits)
             ? IntegerType::get(type.getContext(), bits)
             : Type();
}

Value ShaderBuilder::constant(Type type, const APInt &bits) {
  auto real = dyn_cast<FloatType>(type);
  Attribute attribute =
      real ? Attribute(
                 getFloatAttr(type, APFloat(real.getFloatSemantics(), bits)))
           : getIntegerAttr(type, bits);
  Value &value = constants[attribute];
  if (!value) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry);
    value = spirv::ConstantOp::create(*this, type, attribute);
  }
  return value;
}

Value ShaderBuilder::constant(Type type, int64_t value) {
  return constant(
      type,
      APInt(64, value, /*isSigned=*/true).trunc(type.getIntOrFloatBitWidth()));
}

Value ShaderBuilder::variable(Type type) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(entry);
  return spirv::VariableOp::create(
      *this, spirv::PointerType::get(type, spirv::StorageClass::Function),
      spirv::StorageClass::Function, /*initializer=*/nullptr);
}

Value ShaderBuilder::bitcast(Value value, Type type) {
  if (auto earlier = value.getDefiningOp<spirv::BitcastOp>())
    value = earlier.getOperand();
  return value.getType() == type ? value
                                 : spirv::BitcastOp::create(*this, type, value);
}

Value ShaderBuilder::resize(Value value, Type type, bool isSigned) {
  Type from = value.getType();
  if (from == type)
    return value;
  if (from.isInteger(1))
    return spirv::SelectOp::create(
        *this, value, constant(type, isSigned ? -1 : 1), constant(type, 0));
  if (type.isInteger(1)) {
    Value one = constant(from, 1);
    return spirv::IEqualOp::create(
        *this, spirv::BitwiseAndOp::create(*this, value, one), one);
  }
  if (isSigned)
    return spirv::SConvertOp::create(*this, type, value);
  return spirv::UConvertOp::create(*this, type, value);
}

Value ShaderBuilder::add(Value x, Value y) {
  if (matchPattern(x, m_Zero()))
    return y;
  return matchPattern(y, m_Zero()) ? x : spirv::IAddOp::create(*this, x, y);
}

Value ShaderBuilder::scale(Value x, int64_t factor) {
  if (factor == 1 || matchPattern(x, m_Zero()))
    return x;
  return spirv::ShiftLeftLogicalOp::create(*this, x,
                                           constant(llvm::Log2_64(factor)));
}

static Value globalPointer(ShaderBuilder &builder, Value address, Type type) {
  return spirv::ConvertUToPtrOp::create(
      builder,
      spirv::PointerType::get(type, spirv::StorageClass::PhysicalStorageBuffer),
      address);
}

Value ShaderBuilder::loadGlobal(Value address, Type type) {
  return spirv::LoadOp::create(
      *this, globalPointer(*this, address, type),
      getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
      getI32IntegerAttr(sizeInBytes(type)));
}

void ShaderBuilder::storeGlobal(Value address, Value value) {
  spirv::StoreOp::create(
      *this, globalPointer(*this, address, value.getType()), value,
      getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
      getI32IntegerAttr(sizeInBytes(value.getType())));
}

Value ShaderBuilder::joinWord(ArrayRef<Value> lanes, Type word) {
  if (lanes.size() == 1)
    return bitcast(lanes.front(), word);
  Value whole = origins.lookup(lanes.front()).first;
  if (whole && whole.getType() == word &&
      llvm::all_of(llvm::enumerate(lanes), [&](auto lane) {
        return origins.lookup(lane.value()) == std::pair(whole, lane.index());
      }))
    return whole;

  Value joined;
  for (auto [place, lane] : llvm::enumerate(lanes)) {
    if (matchPattern(lane, m_Zero()))
      continue;
    Value bits = resize(bitcast(lane, getIntegerType(bitsOf(lane))), word);
    bits = scale(bits, int64_t{1} << (place * bitsOf(lane)));
    joined = joined ? spirv::BitwiseOrOp::create(*this, joined, bits) : bits;
  }
  return joined ? joined : constant(word, 0);
}

ShaderLanes ShaderBuilder::join(ArrayRef<Value> lanes, unsigned wordBits) {
  ShaderLanes words;
  size_t count = wordBits / bitsOf(lanes.front());
  for (; !lanes.empty(); lanes = lanes.drop_front(count))
    words.push_back(
        joinWord(lanes.take_front(count), getIntegerType(wordBits)));
  return words;
}

ShaderLanes ShaderBuilder::split(ArrayRef<Value> words, Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  ShaderLanes lanes;
  for (Value word : words) {
    size_t count = bitsOf(word) / bits;
    word = count == 1 ? word : bitcast(word, getIntegerType(bitsOf(word)));
    for (size_t place = 0; place < count; ++place) {
      Value lane = word;
      if (place != 0)
        lane = spirv::ShiftRightLogicalOp::create(
            *this, word, constant(static_cast<int64_t>(place * bits)));
      lane =
          bitcast(count == 1 ? lane : resize(lane, getIntegerType(bits)), type);
      if (count != 1)
        origins[lane] = {word, place};
      lanes.push_back(lane);
    }
  }
  return lanes;
}

} // namespace hetero::codegen
