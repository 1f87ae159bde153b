// Under Vulkan's memory model, a barrier orders only those accesses to shared
// memory that are marked as not private. Threads share nothing through global
// memory, so its accesses need no mark.

#include "codegen/vulkan/ShaderMemory.h"

#include "dialects/hetero/MatrixInstruction.h"

#include <numeric>

using namespace mlir;

namespace hetero::codegen {
namespace {

constexpr int64_t kAccumulatorElementBytes = 4;

int64_t laneBytes(Type lane) { return sizeInBytes(lane); }

/// The bytes of one access, of a run that has `total`.
int64_t accessBytes(int64_t total, int64_t alignment, Type lane) {
  return std::max(std::gcd(std::gcd(total, alignment), ir::kVectorBytes),
                  laneBytes(lane));
}

spirv::MemoryAccessAttr notPrivate(Builder &builder) {
  return builder.getAttr<spirv::MemoryAccessAttr>(
      spirv::MemoryAccess::NonPrivatePointer);
}

spirv::CooperativeMatrixLayoutKHR layoutOf(bool isTransposed) {
  return isTransposed ? spirv::CooperativeMatrixLayoutKHR::ColumnMajor
                      : spirv::CooperativeMatrixLayoutKHR::RowMajor;
}

/// Lavapipe loads from an address that all threads share even in a branch that
/// none takes. Adding this makes an address seem to be each thread's own.
Value hiddenZero(ShaderBuilder &builder, const ShaderInterface &interface) {
  Value never =
      spirv::IEqualOp::create(builder, interface.thread,
                              spirv::NotOp::create(builder, interface.blocks));
  return builder.scale(builder.resize(never, builder.getI64Type()),
                       ir::kVectorBytes);
}

} // namespace

Type ShaderMemory::accessType(int64_t bytes, Type lane) {
  int64_t wordBytes = std::max(std::min<int64_t>(bytes, 4), laneBytes(lane));
  Type word = builder.getIntegerType(8 * wordBytes);
  return bytes == wordBytes ? word : VectorType::get(bytes / wordBytes, word);
}

Value ShaderMemory::sharedPointer(ShaderAddress address, Type type,
                                  int64_t bytes) {
  int64_t rest = address.constant % bytes;
  Value index = builder.add(address.base, rest);
  if (bytes > 1)
    index = spirv::ShiftRightArithmeticOp::create(
        builder, index, builder.constant(llvm::Log2_64(bytes)));
  return interface.sharedElement(type,
                                 builder.add(index, address.constant / bytes));
}

ShaderLanes ShaderMemory::load(ShaderAddress from, Type lane, int64_t count,
                               int64_t alignment) {
  int64_t total = count * laneBytes(lane),
          bytes = accessBytes(total, alignment, lane);
  Type type = accessType(bytes, lane);
  bool isSoftware = target.simdBytes != 0;
  if (!from.isShared() && isSoftware)
    from.base = builder.add(from.base, hiddenZero(builder, interface));
  ShaderLanes words;
  for (int64_t done = 0; done < total; done += bytes) {
    Value value =
        from.isShared()
            ? spirv::LoadOp::create(builder,
                                    sharedPointer(from + done, type, bytes),
                                    notPrivate(builder))
            : builder.loadGlobal(builder.add(from.base, from.constant + done),
                                 type);
    auto vector = dyn_cast<VectorType>(type);
    if (!vector)
      words.push_back(value);
    for (int32_t index = 0; vector && index < vector.getNumElements(); ++index)
      words.push_back(
          spirv::CompositeExtractOp::create(builder, value, ArrayRef(index)));
  }
  return builder.split(words, lane);
}

void ShaderMemory::store(ShaderAddress to, ArrayRef<Value> lanes,
                         int64_t alignment) {
  Type lane = lanes.front().getType();
  int64_t total = std::ssize(lanes) * laneBytes(lane),
          bytes = accessBytes(total, alignment, lane);
  Type type = accessType(bytes, lane);
  for (int64_t done = 0; done < total; done += bytes) {
    ShaderLanes words = builder.join(
        lanes.slice(done / laneBytes(lane), bytes / laneBytes(lane)),
        getElementTypeOrSelf(type).getIntOrFloatBitWidth());
    Value value =
        words.size() == 1
            ? words.front()
            : spirv::CompositeConstructOp::create(builder, type, words);
    if (to.isShared())
      spirv::StoreOp::create(builder, sharedPointer(to + done, type, bytes),
                             value, notPrivate(builder), IntegerAttr());
    else
      builder.storeGlobal(builder.add(to.base, to.constant + done), value);
  }
}

void ShaderMemory::barrier(spirv::Scope scope) {
  using enum spirv::MemorySemantics;
  spirv::ControlBarrierOp::create(builder, scope, scope,
                                  AcquireRelease | WorkgroupMemory |
                                      MakeAvailable | MakeVisible);
}

spirv::CooperativeMatrixType
ShaderMemory::matrixType(Type element, tile::LayoutRole role) const {
  using enum spirv::CooperativeMatrixUseKHR;
  auto [rows, columns] = target.matrixShape;
  auto use = MatrixAcc;
  if (role == tile::LayoutRole::A) {
    columns = ir::cooperativeDepth(element, target);
    use = MatrixA;
  } else if (role == tile::LayoutRole::B) {
    rows = ir::cooperativeDepth(element, target);
    use = MatrixB;
  } else if (!element.isF32() && !element.isInteger(32)) {
    return {};
  }
  if (rows == 0 || columns == 0)
    return {};
  return spirv::CooperativeMatrixType::get(element, rows, columns,
                                           spirv::Scope::Subgroup, use);
}

/// The pointer and the stride count in units of a line of the matrix, but of no
/// more than 16 bytes. That is also how Vulkan wants them aligned.
Value ShaderMemory::loadMatrix(ShaderAddress from,
                               spirv::CooperativeMatrixType type,
                               int64_t stride, bool isTransposed) {
  int64_t line = (isTransposed ? type.getRows() : type.getColumns()) *
                 laneBytes(type.getElementType());
  int64_t unit = std::min(line, ir::kVectorBytes);
  return spirv::KHRCooperativeMatrixLoadOp::create(
      builder, type,
      sharedPointer(from, accessType(unit, builder.getI8Type()), unit),
      layoutOf(isTransposed), builder.constant(stride / unit),
      notPrivate(builder), IntegerAttr());
}

int64_t ShaderMemory::accumulatorBytes() const {
  return target.matrixShape[0] * target.matrixShape[1] *
         kAccumulatorElementBytes;
}

int64_t ShaderMemory::scratchBytes() const {
  return threads / target.subgroupThreads * accumulatorBytes();
}

std::pair<ShaderAddress, ShaderAddress> ShaderMemory::scratch() {
  int64_t start = interface.sharedBytes - scratchBytes();
  return {{builder.scale(interface.subgroup, accumulatorBytes()), start},
          {builder.scale(interface.thread,
                         accumulatorBytes() / target.subgroupThreads),
           start}};
}

ShaderLanes ShaderMemory::elementsOf(Value matrix) {
  auto type = cast<spirv::CooperativeMatrixType>(matrix.getType());
  auto [whole, own] = scratch();
  int64_t row = type.getColumns() * kAccumulatorElementBytes;
  int64_t unit = std::min(row, ir::kVectorBytes);
  int64_t bytes = accumulatorBytes() / target.subgroupThreads;
  barrier(spirv::Scope::Subgroup);
  spirv::KHRCooperativeMatrixStoreOp::create(
      builder,
      sharedPointer(whole, accessType(unit, type.getElementType()), unit),
      matrix, layoutOf(/*isTransposed=*/false), builder.constant(row / unit),
      notPrivate(builder), IntegerAttr());
  barrier(spirv::Scope::Subgroup);
  return load(own, type.getElementType(), bytes / kAccumulatorElementBytes,
              bytes);
}

Value ShaderMemory::matrixOf(ArrayRef<Value> elements) {
  Value first = elements.front();
  spirv::CooperativeMatrixType type =
      matrixType(first.getType(), tile::LayoutRole::Accumulator);
  // Only a constant is sure to be the same in all threads.
  if (llvm::all_equal(elements) && first.getDefiningOp<spirv::ConstantOp>())
    return spirv::CompositeConstructOp::create(builder, type, first);
  auto [whole, own] = scratch();
  barrier(spirv::Scope::Subgroup);
  store(own, elements, std::ssize(elements) * kAccumulatorElementBytes);
  barrier(spirv::Scope::Subgroup);
  return loadMatrix(whole, type, type.getColumns() * kAccumulatorElementBytes,
                    /*isTransposed=*/false);
}

} // namespace hetero::codegen
