// 1. A value is named after the op that makes it, where that says enough:
//    `tile.mma` gives `%acc`, and `tile.advance` a `%stage`.
// 2. Otherwise it is named after its use: whatever arithmetic leads to it, the
//    coordinate along a stored tile's first axis is `%row`.
// 3. A loop's results are named as the values that it carries.
// 4. Whole tensors in a kernel have capitals: `%A` and `%B` for a product's
//    operands, `%In2` and so on for other inputs, and `%Out`.
//
// No rule follows a chain of instructions, so that printing stays linear in the
// size of an unrolled kernel.

#include "dialects/tile/ValueNames.h"

#include "dialects/hetero/HeteroOps.h"
#include "dialects/tile/TileOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::tile {
namespace {

/// The operand of a `tile.mma` that a tile or a buffer ends up as.
enum class Side : uint8_t { A, B, Neither };

StringRef bySide(Side side, StringRef a, StringRef b, StringRef neither) {
  return side == Side::A ? a : side == Side::B ? b : neither;
}

/// Looks through `maps` conversions at most.
Side sideOf(Value value, int maps = 1) {
  if (isa_and_present<AcquireOp, WaitOp>(value.getDefiningOp()))
    return cast<OpResult>(value).getResultNumber() == 0 ? Side::A : Side::B;
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    if (isa<MmaOp>(user) && use.getOperandNumber() < 2)
      return use.getOperandNumber() == 0 ? Side::A : Side::B;
    if (auto localStore = dyn_cast<LocalStoreOp>(user);
        localStore && localStore.getValue() == value)
      return sideOf(localStore.getBuffer());
    if (isa<MapOp>(user) && maps > 0)
      return sideOf(user->getResult(0), maps - 1);
  }
  return Side::Neither;
}

template <typename Op>
StringRef nameOfCoordinate(Op op, Side side, Value value) {
  for (auto [origin, axis] : llvm::zip(op.getOrigin(), op.getAxes())) {
    if (origin != value || axis < 0)
      continue;
    return axis == 0 ? bySide(side, "row", "k", "row")
                     : bySide(side, "k", "col", "col");
  }
  return "";
}

StringRef nameOfUse(Operation *user, Value value) {
  return llvm::TypeSwitch<Operation *, StringRef>(user)
      .Case([&](LoadOp op) { return nameOfCoordinate(op, sideOf(op), value); })
      .Case([&](CopyOp op) {
        return nameOfCoordinate(op, sideOf(op.getBuffer()), value);
      })
      .Case([&](StoreOp op) {
        return nameOfCoordinate(op, Side::Neither, value);
      })
      .Case<AcquireOp, CommitOp, WaitOp, ReleaseOp, AdvanceOp, FullBarrierOp>(
          [&](auto op) { return op.getPosition() == value ? "stage" : ""; })
      .Case([&](MmaSyncOp op) {
        if (op.getAcc() == value)
          return "acc";
        return llvm::is_contained(op.getA(), value) ? "a" : "b";
      })
      .Case([&](WgmmaOp op) {
        if (op.getAcc() == value)
          return "acc";
        if (isa<FragmentType>(value.getType()))
          return "a";
        return op.getA() == value ? "a_descriptor" : "b_descriptor";
      })
      .Case<memref::LoadOp, memref::StoreOp, vector::LoadOp, vector::StoreOp,
            CpAsyncOp, TmaLoadOp, TmaLoadIm2colOp, TmaStoreOp, LdMatrixOp,
            StMatrixOp>(
          [&](auto) { return value.getType().isIndex() ? "index" : ""; })
      .Case([](scf::IfOp) { return "guard"; })
      .Default([](Operation *) { return ""; });
}

StringRef nameByUse(Value value) {
  for (Operation *user : value.getUsers())
    if (StringRef name = nameOfUse(user, value); !name.empty())
      return name;
  return "";
}

bool isInKernel(Operation *op) {
  return isa_and_present<KernelOp, gpu::GPUFuncOp>(
      op->getParentWithTrait<OpTrait::IsIsolatedFromAbove>());
}

bool addsProduct(Operation *op) {
  return isa<arith::AddIOp>(op) &&
         op->getOperand(1).getDefiningOp<arith::MulIOp>();
}

/// A kernel's loops carry accumulators, a position in the ring, and operands
/// that were read a step early.
StringRef nameOfCarried(Value carried) {
  if (StringRef name = nameByUse(carried); !name.empty())
    return name;
  if (isa<MemRefType>(carried.getType()))
    return "shared";
  bool isPosition = carried.getType().isInteger(32) &&
                    llvm::none_of(carried.getUsers(), addsProduct);
  return isPosition ? "stage" : "acc";
}

bool accumulates(scf::ForOp loop) {
  return llvm::any_of(loop.getRegionIterArgs(), [](Value carried) {
    return nameOfCarried(carried) == "acc";
  });
}

/// Its step is the number of blocks, which only the launch knows.
bool isTileLoop(scf::ForOp loop) {
  return !matchPattern(loop.getStep(), m_Constant());
}

StringRef nameOfCounter(scf::ForOp loop) {
  if (isTileLoop(loop))
    return "tile";
  if (loop.getNumResults() > 0)
    return loop.getOps<scf::ForOp>().empty() ? "k" : "plane";
  // A CPU keeps the accumulator in memory from one step of K to the next, and
  // only its micro-kernel, further in, carries one.
  auto outer = loop->getParentOfType<scf::ForOp>();
  if (outer && !isTileLoop(outer))
    return "i";
  WalkResult found = loop.walk([](scf::ForOp inner) {
    return accumulates(inner) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return found.wasInterrupted() ? "k" : "i";
}

/// A product's batch comes before its rows, and a map's other axes come last.
StringRef nameOfOrigin(OriginOp op, OpResult result) {
  if (StringRef name = nameByUse(result); !name.empty())
    return name;
  ArrayRef<int64_t> shape = op.getShape();
  size_t row = shape.back() == 1 && shape.front() > 1 ? 0 : shape.size() - 2;
  size_t axis = result.getResultNumber();
  return axis == row ? "row" : axis == row + 1 ? "col" : "batch";
}

StringRef nameOfCast(arith::IndexCastUIOp op) {
  if (op.getIn().getDefiningOp<gpu::ThreadIdOp>())
    return "thread";
  if (op.getIn().getDefiningOp<gpu::BlockIdOp>())
    return "block";
  return op.getIn().getDefiningOp<gpu::GridDimOp>() ? "blocks" : "";
}

bool isLane(arith::RemUIOp op) {
  auto cast = op.getLhs().getDefiningOp<arith::IndexCastUIOp>();
  return cast && nameOfCast(cast) == "thread" &&
         getConstantIntValue(op.getRhs()) == ir::kWarpThreads;
}

StringRef nameByDefinition(OpResult result) {
  return llvm::TypeSwitch<Operation *, StringRef>(result.getOwner())
      .Case<ir::AttentionOp, ir::GemmOp, ir::MapOp, ir::FusedOp, KernelOp,
            LaunchOp>([&](auto) {
        return llvm::any_of(result.getUsers(), llvm::IsaPred<func::ReturnOp>)
                   ? "result"
                   : "temp";
      })
      .Case([](ir::IndexOp) { return "index"; })
      .Case<MmaOp, MmaWaitOp, MmaSyncOp, WgmmaOp, ToFragmentOp, FromFragmentOp>(
          [](auto) { return "acc"; })
      .Case<math::FmaOp, vector::FMAOp>([](Operation *op) {
        auto loop = dyn_cast_if_present<scf::ForOp>(op->getParentOp());
        return loop && loop.getNumResults() > 0 && !isTileLoop(loop) ? "acc"
                                                                     : "";
      })
      .Case([&](LoadOp) { return bySide(sideOf(result), "a", "b", "in"); })
      .Case([&](MapOp) { return bySide(sideOf(result), "a", "b", "out"); })
      .Case([&](ConvertLayoutOp) {
        return bySide(sideOf(result), "a", "b", "held");
      })
      .Case<AcquireOp, WaitOp>(
          [&](auto) { return bySide(sideOf(result), "a", "b", ""); })
      .Case([&](AllocOp) {
        return bySide(sideOf(result), "a_buffer", "b_buffer", "buffer");
      })
      .Case([](DataOp op) {
        return isa<ViewType>(op.getSource().getType())
                   ? "global"
                   : bySide(sideOf(op.getSource()), "a_shared", "b_shared",
                            "shared");
      })
      .Case([&](OriginOp op) { return nameOfOrigin(op, result); })
      .Case([](DimOp) { return "size"; })
      .Case([](StrideOp op) {
        return op.getAxisAttr().getInt() < 0 ? "offset" : "stride";
      })
      .Case([](RingOp) { return "ring"; })
      .Case([](AdvanceOp) { return "stage"; })
      .Case([](Im2colOp) { return "windows"; })
      .Case([](MakeTensorMapOp) { return "tensor_map"; })
      .Case([](FullBarrierOp) { return "full"; })
      .Case([](MatrixDescriptorOp) { return "descriptor"; })
      .Case([](WarpIdOp) { return "warp"; })
      .Case([](arith::IndexCastUIOp op) { return nameOfCast(op); })
      .Case([](arith::RemUIOp op) { return isLane(op) ? "lane" : ""; })
      .Case([&](scf::ForOp loop) {
        return isInKernel(loop)
                   ? nameOfCarried(loop.getTiedLoopRegionIterArg(result))
                   : "";
      })
      .Default([](Operation *) { return ""; });
}

StringRef nameOfArgument(BlockArgument argument) {
  unsigned number = argument.getArgNumber();
  return llvm::TypeSwitch<Operation *, StringRef>(
             argument.getOwner()->getParentOp())
      .Case([&](ir::GemmOp) { return number == 0 ? "acc" : "in"; })
      .Case([](ir::MapOp) { return "in"; })
      .Case([&](MapOp map) -> StringRef {
        if (number < 2)
          return number == 0 ? "i" : "j";
        return nameOf(map.getInputs()[number - 2]);
      })
      .Case([](WarpSpecializeOp) { return "consumer"; })
      .Case([&](scf::ForOp loop) -> StringRef {
        if (!isInKernel(loop))
          return "";
        return number == 0 ? nameOfCounter(loop) : nameOfCarried(argument);
      })
      .Default([](Operation *) { return ""; });
}

/// The names of a kernel's inputs, and then of its results. `operandOf` says
/// which of those each argument of `body` belongs to. A product's operands are
/// the tensors that are read before an accumulating loop ends.
SmallVector<std::string> nameOperands(Block &body, TypeRange inputs,
                                      size_t results,
                                      function_ref<size_t(size_t)> operandOf) {
  llvm::BitVector read(inputs.size() + results), multiplied(read);
  body.walk([&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && accumulates(loop))
      multiplied = read;
    if (isa<DimOp, StrideOp, PrefetchTensorMapOp>(op))
      return;
    for (Value value : op->getOperands())
      if (auto argument = dyn_cast<BlockArgument>(value);
          argument && argument.getOwner() == &body &&
          isa<ViewType, MemRefType, TensorMapType>(value.getType()))
        read.set(operandOf(argument.getArgNumber()));
  });

  SmallVector<std::string> names;
  int factors = 0;
  for (auto [index, type] : llvm::enumerate(inputs))
    if (multiplied[index] && factors < 2)
      names.emplace_back(factors++ == 0 ? "A" : "B");
    else
      names.push_back((isa<TensorType>(type) ? "In" : "scalar") +
                      std::to_string(index));
  for (size_t index : llvm::seq(results))
    names.push_back(results == 1 ? "Out" : "Out" + std::to_string(index));
  return names;
}

LaunchOp findLaunch(gpu::GPUFuncOp kernel) {
  auto module = kernel->getParentOfType<ModuleOp>();
  if (!module)
    return {};
  for (auto function : module.getOps<func::FuncOp>())
    for (LaunchOp launch : function.getOps<LaunchOp>())
      if (launch.getKernel().getLeafReference() == kernel.getNameAttr() &&
          launch.getArguments().size() == kernel.getNumArguments())
        return launch;
  return {};
}

/// As in `%A`, `%A_stride0` and `%Out_tensor_map`.
void nameParameters(gpu::GPUFuncOp kernel, OpAsmSetValueNameFn setName) {
  LaunchOp launch = findLaunch(kernel);
  if (!launch || kernel.front().getNumArguments() != kernel.getNumArguments())
    return;
  auto sources =
      llvm::to_vector(launch.getArguments().getAsRange<ArgumentAttr>());
  SmallVector<std::string> operands = nameOperands(
      kernel.front(), launch.getInputs().getTypes(), launch.getNumResults(),
      [&](size_t index) { return sources[index].getOperand(); });
  for (auto [parameter, source] : llvm::zip(kernel.getArguments(), sources)) {
    ArgumentKind kind = source.getKind();
    std::string name = operands[source.getOperand()];
    if (kind != ArgumentKind::Pointer && kind != ArgumentKind::Scalar)
      name += "_" + stringifyArgumentKind(kind).str();
    if (kind == ArgumentKind::Size || kind == ArgumentKind::Stride)
      name += std::to_string(source.getAxis());
    setName(parameter, name);
  }
}

} // namespace

StringRef nameOf(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return nameOfArgument(argument);
  StringRef name = nameByDefinition(cast<OpResult>(value));
  return name.empty() && isInKernel(value.getDefiningOp()) ? nameByUse(value)
                                                           : name;
}

void nameArguments(Region &region, OpAsmSetValueNameFn setName) {
  if (region.empty())
    return;
  if (auto function = dyn_cast<gpu::GPUFuncOp>(region.getParentOp())) {
    nameParameters(function, setName);
  } else if (auto kernel = dyn_cast<KernelOp>(region.getParentOp())) {
    SmallVector<std::string> names = nameOperands(
        region.front(), kernel.getInputs().getTypes(), kernel.getNumResults(),
        [](size_t index) { return index; });
    for (auto [argument, name] : llvm::zip(region.getArguments(), names))
      setName(argument, name);
  } else {
    for (BlockArgument argument : region.getArguments())
      if (StringRef name = nameOf(argument); !name.empty())
        setName(argument, name);
  }
}

} // namespace hetero::tile
