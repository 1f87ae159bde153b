#include "codegen/vulkan/ShaderInterface.h"

#include "runtime/artifact/ShaderAbi.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

using spirv::Capability;
using spirv::StorageClass;

Type blockOf(ArrayRef<Type> members, ArrayRef<uint32_t> offsets) {
  spirv::StructType::StructDecorationInfo block(
      spirv::Decoration::Block, UnitAttr::get(members.front().getContext()));
  return spirv::StructType::get(members, offsets, {}, block);
}

/// The capabilities that values of some types need.
class Requirements {
public:
  void add(Type type) {
    if (!seen.insert(type).second)
      return;
    if (auto pointer = dyn_cast<spirv::PointerType>(type))
      addAccess(pointer.getPointeeType(), pointer.getStorageClass());
    auto matrix = dyn_cast<spirv::CooperativeMatrixType>(type);
    Type element = getElementTypeOrSelf(type);
    need(matrix != nullptr, Capability::CooperativeMatrixKHR);
    need(matrix != nullptr, Capability::GroupNonUniform);
    need(element.isInteger(8), Capability::Int8);
    need(element.isInteger(16), Capability::Int16);
    need(element.isF16(), Capability::Float16);
    need(element.isF64(), Capability::Float64);
    need(element.isBF16(), Capability::BFloat16TypeKHR);
    need(element.isBF16(), Capability::BFloat16CooperativeMatrixKHR);
  }

  SmallVector<spirv::Extension> extensions() const {
    using spirv::Extension;
    SmallVector<Extension> list;
    for (auto [capability, extension] :
         {std::pair(Capability::WorkgroupMemoryExplicitLayoutKHR,
                    Extension::SPV_KHR_workgroup_memory_explicit_layout),
          {Capability::CooperativeMatrixKHR,
           Extension::SPV_KHR_cooperative_matrix},
          {Capability::BFloat16TypeKHR, Extension::SPV_KHR_bfloat16}})
      if (capabilities.contains(capability))
        list.push_back(extension);
    return list;
  }

  llvm::SmallSetVector<Capability, 16> capabilities{
      llvm::from_range, std::array{Capability::Shader, Capability::Int64,
                                   Capability::VulkanMemoryModel,
                                   Capability::PhysicalStorageBufferAddresses,
                                   Capability::SignedZeroInfNanPreserve}};

private:
  void need(bool isNeeded, Capability capability) {
    if (isNeeded)
      capabilities.insert(capability);
  }

  void addAccess(Type type, StorageClass storage) {
    bool isShared = storage == StorageClass::Workgroup;
    bool isGlobal = storage == StorageClass::PhysicalStorageBuffer;
    need(isShared, Capability::WorkgroupMemoryExplicitLayoutKHR);
    need(isShared && type.isInteger(8),
         Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR);
    need(isShared && type.isInteger(16),
         Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR);
    need(isGlobal && type.isInteger(8), Capability::StorageBuffer8BitAccess);
    need(isGlobal && type.isInteger(16), Capability::StorageBuffer16BitAccess);
  }

  DenseSet<Type> seen;
};

} // namespace

ShaderInterface::ShaderInterface(ShaderBuilder &builder, spirv::FuncOp function,
                                 TypeRange parameterTypes, int64_t sharedBytes,
                                 int64_t subgroupThreads)
    : sharedBytes(sharedBytes), builder(builder), function(function) {
  Type i32 = builder.getI32Type();
  auto readX = [&](spirv::BuiltIn builtIn) -> Value {
    return spirv::CompositeExtractOp::create(
        builder, readBuiltIn(builtIn, VectorType::get(3, i32)),
        ArrayRef<int32_t>{0});
  };
  if (subgroupThreads) {
    // Vulkan does not promise that a subgroup has neighbouring threads.
    subgroup = readBuiltIn(spirv::BuiltIn::SubgroupId, i32);
    lane = readBuiltIn(spirv::BuiltIn::SubgroupLocalInvocationId, i32);
    thread = builder.add(builder.scale(subgroup, subgroupThreads), lane);
  } else {
    thread = readX(spirv::BuiltIn::LocalInvocationId);
  }
  block = readX(spirv::BuiltIn::WorkgroupId);
  readParameters(parameterTypes);
}

spirv::GlobalVariableOp ShaderInterface::declare(const Twine &name, Type type,
                                                 StorageClass storage) {
  OpBuilder outside(function);
  // No kernel has a dot in its name.
  auto variable = spirv::GlobalVariableOp::create(
      outside, function.getLoc(), spirv::PointerType::get(type, storage),
      (function.getName() + "." + name).str());
  variables.push_back(FlatSymbolRefAttr::get(variable));
  return variable;
}

Value ShaderInterface::readBuiltIn(spirv::BuiltIn builtIn, Type type) {
  StringRef name = spirv::stringifyBuiltIn(builtIn);
  spirv::GlobalVariableOp variable = declare(name, type, StorageClass::Input);
  variable.setBuiltIn(name);
  return spirv::LoadOp::create(builder,
                               spirv::AddressOfOp::create(builder, variable));
}

/// As ShaderAbi.h lays them out.
void ShaderInterface::readParameters(TypeRange types) {
  Type i32 = builder.getI32Type(), i64 = builder.getI64Type();
  auto laneTypeOf = [&](Type type) {
    return isa<MemRefType>(type) ? i64 : ShaderBuilder::laneType(type);
  };
  runtime::ParameterPacker packer;
  SmallVector<Type> slots;
  SmallVector<uint32_t> offsets;
  for (Type type : types) {
    uint32_t bytes = sizeInBytes(laneTypeOf(type));
    slots.push_back(bytes > 4 ? i64 : i32);
    offsets.push_back(packer.add(bytes));
  }

  SmallVector<Type> members = {i32, i32};
  SmallVector<uint32_t> places = {0, 4};
  bool fits = packer.fitsPushConstants();
  llvm::append_range(members, fits ? ArrayRef(slots) : ArrayRef(i64));
  llvm::append_range(places, fits ? ArrayRef(offsets)
                                  : ArrayRef(runtime::kFirstParameterOffset));
  Value constants = spirv::AddressOfOp::create(
      builder, declare("parameters", blockOf(members, places),
                       StorageClass::PushConstant));
  auto read = [&](size_t member) -> Value {
    return spirv::LoadOp::create(
        builder, spirv::AccessChainOp::create(
                     builder, constants,
                     builder.constant(static_cast<int64_t>(member))));
  };
  block = builder.add(block, read(0));
  blocks = read(1);

  Value overflow = fits ? Value() : read(2);
  for (auto [index, type, slot, offset] :
       llvm::enumerate(types, slots, offsets)) {
    Value bits = fits ? read(2 + index)
                      : builder.loadGlobal(builder.add(overflow, offset), slot);
    Type lane = laneTypeOf(type);
    bits = builder.resize(bits,
                          builder.getIntegerType(lane.getIntOrFloatBitWidth()));
    parameters.push_back(builder.bitcast(bits, lane));
  }
}

/// All views start at one address, as VK_KHR_workgroup_memory_explicit_layout
/// has it.
Value ShaderInterface::sharedElement(Type type, Value index) {
  spirv::GlobalVariableOp &view = sharedViews[type];
  if (!view) {
    uint32_t bytes = sizeInBytes(type);
    auto array = spirv::ArrayType::get(
        type, std::max<int64_t>(llvm::divideCeilSigned(sharedBytes, bytes), 1),
        bytes);
    view = declare("shared" + Twine(sharedViews.size()), blockOf(array, 0U),
                   StorageClass::Workgroup);
  }
  return spirv::AccessChainOp::create(builder,
                                      spirv::AddressOfOp::create(builder, view),
                                      ValueRange{builder.constant(0), index});
}

void ShaderInterface::finish(int64_t threads) {
  if (sharedViews.size() > 1)
    for (spirv::GlobalVariableOp view : llvm::make_second_range(sharedViews))
      view->setAttr("aliased", builder.getUnitAttr());

  builder.setInsertionPointAfter(function);
  spirv::EntryPointOp::create(builder, spirv::ExecutionModel::GLCompute,
                              function, variables);
  spirv::ExecutionModeOp::create(
      builder, function, spirv::ExecutionMode::LocalSize,
      ArrayRef<int32_t>{static_cast<int32_t>(threads), 1, 1});
  // Without these, a driver may assume that all floats are finite.
  bool usesF64 = function
                     .walk([](Operation *op) {
                       return WalkResult(failure(llvm::any_of(
                           op->getResultTypes(), llvm::IsaPred<Float64Type>)));
                     })
                     .wasInterrupted();
  for (int32_t bits : {32, 64})
    if (bits == 32 || usesF64)
      spirv::ExecutionModeOp::create(
          builder, function, spirv::ExecutionMode::SignedZeroInfNanPreserve,
          ArrayRef<int32_t>{bits});
}

LogicalResult declareRequirements(spirv::ModuleOp module,
                                  const ir::Target &target) {
  Requirements needs;
  module.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      needs.add(type);
  });
  if (needs.capabilities.contains(Capability::Float64) && !target.f64)
    return emitError(module.getLoc()) << "this vulkan device has no f64";
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_6, needs.capabilities.getArrayRef(),
      needs.extensions(), module.getContext()));

  // No instruction of Vulkan's states the size of a subgroup, so the runtime
  // reads it from this constant.
  if (needs.capabilities.contains(Capability::CooperativeMatrixKHR)) {
    auto builder = OpBuilder::atBlockBegin(module.getBody());
    spirv::SpecConstantOp::create(
        builder, module.getLoc(), "hetero.subgroup_threads",
        builder.getI32IntegerAttr(
            static_cast<int32_t>(target.subgroupThreads)));
  }
  return success();
}

} // namespace hetero::codegen
