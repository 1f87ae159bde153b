// One class for each instruction. Shapes and types are from the PTX ISA. Rates
// are from NVIDIA's architecture papers, except for those of mma.sync on chips
// that have a better instruction.

#include "dialects/hetero/MatrixInstruction.h"

#include "dialects/hetero/Views.h"

using namespace mlir;

namespace hetero::ir {
namespace {

using Shape = std::optional<std::array<int64_t, 3>>;

bool isDataCentreChip(const Target &target) {
  return llvm::is_contained({80, 90, 100, 103}, target.chip);
}

double bytesOf(Type type) { return static_cast<double>(elementBytes(type)); }

bool isFloat8(Type type) {
  return isa<FloatType>(type) && elementBytes(type) == 1;
}

/// Ordinary arithmetic takes any shape, in the accumulator's type.
class Arithmetic : public MatrixInstruction {
public:
  using MatrixInstruction::MatrixInstruction;

  Type operandType(Type, const ProductTypes &types) const override {
    return types.accumulator;
  }
  Shape shape(Type, int64_t, const Target &) const override {
    return {{1, 1, 1}};
  }
};

class Fma final : public Arithmetic {
public:
  // A thread also holds its operands, up to a vector's depth of K.
  Fma() : Arithmetic({.keyword = "fma", .spareRegisters = 96}) {}

  bool isAvailable(const Target &) const override { return true; }
  double peakRate(Type type, const Target &target) const override {
    if (type.isF64())
      return !isDataCentreChip(target) ? 2 : target.chip == 80 ? 32 : 64;
    // An estimate: a product of 64 bits takes about four instructions of 32.
    if (type.isInteger(64))
      return 16;
    return type.isInteger() || target.chip == 75 || target.chip == 80 ? 64
                                                                      : 128;
  }
};

class Simd final : public Arithmetic {
public:
  Simd()
      : Arithmetic({.keyword = "simd",
                    .targets = "spirv-cpu or host",
                    .isSingleThreaded = true,
                    .takesRegisters = {false, false}}) {}

  bool isAvailable(const Target &target) const override {
    return target.isCpu();
  }
  /// A core does two vector FMAs in a cycle.
  double peakRate(Type type, const Target &target) const override {
    return 2 * static_cast<double>(target.simdBytes) / bytesOf(type);
  }
};

/// x86's `vpdpbusd`.
class Vnni final : public MatrixInstruction {
public:
  Vnni()
      : MatrixInstruction({.keyword = "vnni",
                           .targets = "a host with VNNI",
                           .isSingleThreaded = true,
                           .laneDepth = 4,
                           .takesRegisters = {false, false}}) {}

  bool isAvailable(const Target &target) const override {
    return target.kind == Target::Kind::Host && target.vnni;
  }
  Type operandType(Type operand, const ProductTypes &types) const override {
    return types.a.isInteger(8) && types.b.isInteger(8) ? operand : Type();
  }
  Shape shape(Type, int64_t, const Target &) const override {
    return {{1, 1, laneDepth}};
  }
  /// A core does two in a cycle.
  double peakRate(Type, const Target &target) const override {
    return 2 * static_cast<double>(target.simdBytes);
  }
};

/// The types that all of NVIDIA's tensor cores take: bytes, tf32, and the two
/// 16-bit floats.
Type tensorCoreType(Type operand, const ProductTypes &types) {
  auto either = [&](auto test) { return test(types.a) || test(types.b); };
  if (types.accumulator.isInteger())
    return elementBytes(types.a) == 1 && elementBytes(types.b) == 1 ? operand
                                                                    : Type();
  if (types.accumulator.isF64())
    return {};
  // Scaled bytes. Each K step is summed in i32, and promoted to f32.
  if (types.a.isInteger(8) && types.b.isInteger(8))
    return operand;
  if (either(llvm::IsaPred<Float32Type>))
    return types.allowsTf32 ? types.accumulator : Type();
  // Every 8-bit type fits in either 16-bit float, but f16 and bf16 cannot hold
  // each other's values.
  if (!either(llvm::IsaPred<BFloat16Type>))
    return Float16Type::get(operand.getContext());
  return either(llvm::IsaPred<Float16Type>)
             ? Type()
             : BFloat16Type::get(operand.getContext());
}

class MmaSync final : public MatrixInstruction {
public:
  MmaSync()
      : MatrixInstruction({.keyword = "mma_sync",
                           .targets = "sm_80 or later",
                           .threadsPerWorker = kWarpThreads,
                           .usesTensorCores = true}) {}

  bool isAvailable(const Target &target) const override {
    return target.hasMmaSync();
  }
  Type operandType(Type operand, const ProductTypes &types) const override {
    return types.accumulator.isF64() ? types.accumulator
                                     : tensorCoreType(operand, types);
  }
  /// `ldmatrix` fetches two fragments of B at once.
  Shape shape(Type type, int64_t, const Target &target) const override {
    if (type.isF64() && target.chip < 90)
      return std::nullopt;
    return {{kWarpRows, 2 * kMmaColumns, instructionDepth(elementBytes(type))}};
  }

  /// `ldmatrix` reads elements of one or two bytes, and transposes only the
  /// latter. Wider ones are read singly, in any order.
  bool readsAcrossK(int64_t bytes) const override { return bytes != 1; }
  bool needsSwizzle(int64_t bytes) const override { return bytes <= 2; }
  /// A warp reads 8 lines of 4 elements along K, or 4 lines of 8 across it.
  int64_t padding(int64_t bytes, bool isAlongK) const override {
    return isAlongK ? 4 : 32 / bytes;
  }

  double peakRate(Type type, const Target &target) const override {
    bool isLarge = isDataCentreChip(target);
    if (type.isF64())
      return isLarge ? 128 : 2;
    return (target.chip == 80 ? 2048 : isLarge ? 2600 : 1024) / bytesOf(type);
  }
};

class Wgmma final : public MatrixInstruction {
public:
  Wgmma()
      : MatrixInstruction({.keyword = "wgmma",
                           .targets = "sm_90a",
                           .threadsPerWorker = kWarpgroupThreads,
                           .usesTensorCores = true,
                           .isAsynchronous = true,
                           .takesRegisters = {true, false},
                           .maxColumns = 256,
                           .smallestTile = {kGroupRows, 16}}) {}

  bool isAvailable(const Target &target) const override {
    return target.hasWgmma();
  }
  Type operandType(Type operand, const ProductTypes &types) const override {
    bool takesAsItIs =
        types.accumulator.isF32() && isFloat8(types.a) && isFloat8(types.b);
    return takesAsItIs ? operand : tensorCoreType(operand, types);
  }
  /// Above 32 columns, the N of an integer product is a multiple of 16.
  Shape shape(Type type, int64_t columns, const Target &) const override {
    if (type.isF64())
      return std::nullopt;
    bool isByTwo = type.isInteger() && columns > 32;
    return {{kGroupRows, kMmaColumns * (isByTwo ? 2 : 1),
             instructionDepth(elementBytes(type))}};
  }

  bool readsAcrossK(int64_t bytes) const override { return bytes == 2; }
  bool needsSwizzle(int64_t) const override { return true; }

  double peakRate(Type type, const Target &) const override {
    return 4096 / bytesOf(type);
  }
  /// Each instruction reads all of B for its own rows.
  int64_t rowsPerRead(int64_t) const override { return kGroupRows; }
  /// A second accumulator, of one instruction's size.
  int64_t promotionRegisters(int64_t columns) const override {
    return columns * kGroupRows / kWarpgroupThreads;
  }
};

/// Vulkan's `VK_KHR_cooperative_matrix`. A worker is 32 threads on every
/// device: one subgroup of that size, or several smaller ones that lie one
/// below another.
class CoopMatrix final : public MatrixInstruction {
public:
  CoopMatrix()
      : MatrixInstruction(
            {.keyword = "coop_matrix",
             .targets = "vulkan, on a device with cooperative matrices",
             .threadsPerWorker = kWarpThreads,
             .usesTensorCores = true,
             .mixesSigns = false,
             .scratchBytes = 1024}) {}

  bool isAvailable(const Target &target) const override {
    return target.hasCooperativeMatrices();
  }
  Type operandType(Type operand, const ProductTypes &types) const override {
    Type type = tensorCoreType(operand, types);
    // Its fragments of i32 and of f32 need not have the same layout.
    if (type && type.isInteger() && !types.accumulator.isInteger())
      return Float16Type::get(type.getContext());
    return type && elementBytes(type) <= 2 ? type : Type();
  }
  Shape shape(Type type, int64_t, const Target &target) const override {
    int64_t depth = cooperativeDepth(type, target);
    if (depth == 0)
      return std::nullopt;
    auto [rows, columns] = target.matrixShape;
    return {{rows * threadsPerWorker / target.subgroupThreads, columns, depth}};
  }

  /// A device may do that for bytes, but only by reading them one at a time.
  bool readsAcrossK(int64_t bytes) const override { return bytes != 1; }

  /// Vulkan does not tell. This is between NVIDIA's consumer and data centre
  /// chips.
  double peakRate(Type type, const Target &) const override {
    return 2048 / bytesOf(type);
  }
};

} // namespace

int64_t cooperativeDepth(Type element, const Target &target) {
  auto [f16, bf16, bytes] = target.matrixDepths;
  if (element.isInteger(8))
    return bytes;
  return element.isF16() ? f16 : element.isBF16() ? bf16 : 0;
}

ArrayRef<const MatrixInstruction *> MatrixInstruction::all() {
  static const Fma fma;
  static const MmaSync mmaSync;
  static const Wgmma wgmma;
  static const Simd simd;
  static const Vnni vnni;
  static const CoopMatrix coopMatrix;
  static const std::array<const MatrixInstruction *, 6> instructions = {
      &fma, &mmaSync, &wgmma, &simd, &vnni, &coopMatrix};
  return instructions;
}

const MatrixInstruction &Schedule::mma() const {
  return MatrixInstruction::of(instruction);
}

int64_t Schedule::workerThreads() const {
  // On a CPU the workers are register tiles, and one thread computes them all.
  if (mma().isSingleThreaded)
    return 1;
  return workers[0] * workers[1] * mma().threadsPerWorker;
}

} // namespace hetero::ir
