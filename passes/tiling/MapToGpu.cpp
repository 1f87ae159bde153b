// Turns a vectorised `tile.kernel` into a `gpu.func`, and a `tile.launch` that
// tells the runtime how to call it. For a kernel with two consumer warpgroups,
//
//   tile.kernel (%a, %b) {
//     tile.ring
//     tile.warp_specialize producer { loops } consumers { loops }
//   }
//
// becomes
//
//   gpu.func (tensor maps of A and B, the result's pointer and stride, sizes) {
//     initialise the ring's mbarriers
//     if (warp < 8) { the consumers' loops }
//     else if (warp == 8 && elect.sync) { the producer's loops }
//   }
//
// The steps are:
//
//  1. Buffers get offsets, and the ring becomes barriers (SharedMemory.cpp).
//  2. `tile.warp_specialize` becomes a branch on the warp's number, and the
//     ping-pong ops become named barriers.
//  3. The grid becomes arithmetic on the block's number.
//  4. Each pointer, size, stride, tensor map and scalar that the body asks of
//     its inputs becomes a parameter.

#include "dialects/hetero/Views.h"
#include "dialects/tile/Outlined.h"
#include "passes/planning/Resources.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/OutlineKernels.h"
#include "passes/tiling/Parameters.h"
#include "passes/tiling/Passes.h"
#include "passes/tiling/SharedMemory.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_MAPTOGPUPASS
#include "passes/tiling/Passes.h.inc"

namespace {

using tile::ArgumentKind;

constexpr StringLiteral kModuleName = "kernels";

/// Kernel names must be identifiers in PTX and in OpenCL C.
std::string kernelName(StringRef function, size_t number) {
  std::string name = "hetero_" + function.take_front(64).str();
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !llvm::isAlnum(c); }, '_');
  return name + "_" + std::to_string(number);
}

class KernelMapper {
public:
  KernelMapper(tile::KernelOp kernel, const ir::Target &target)
      : kernel(kernel), schedule(kernel.getSchedule().getValue()),
        target(target), grid(tile::findFirst<tile::GridOp>(kernel)),
        builder(kernel.getLoc(), kernel.getContext()) {}

  LogicalResult run(gpu::GPUModuleOp module);

private:
  /// What a launch must give each block.
  struct BlockShape {
    int64_t threads = 0, sharedBytes = 0, cluster = 1, resident = 0;
  };

  FailureOr<ArrayAttr> describeGrid();
  FailureOr<BlockShape> lowerBody();
  void lowerGrid();
  FailureOr<int64_t> lowerWarpSpecialization();
  void lowerPingPong();
  void enableDependentLaunch();
  FailureOr<SmallVector<Attribute>> flattenArguments(Block &entry);
  gpu::GPUFuncOp createFunction(gpu::GPUModuleOp module, BlockShape block);
  void moveBodyTo(Block &entry, int64_t threads);

  tile::KernelOp kernel;
  ir::Schedule schedule;
  const ir::Target &target;
  tile::GridOp grid;
  Builder builder;
};

int64_t operandOf(Value argument) {
  return cast<BlockArgument>(argument).getArgNumber();
}

FailureOr<ArrayAttr> KernelMapper::describeGrid() {
  SmallVector<Attribute> axes;
  for (auto [size, tile] : llvm::zip(grid.getSizes(), grid.getShape())) {
    std::optional<int64_t> constant = getConstantIntValue(size);
    auto dim = size.getDefiningOp<tile::DimOp>();
    if (!constant && !dim)
      return grid.emitOpError("needs sizes that are constants or a view's");
    axes.push_back(tile::GridAxisAttr::get(
        builder.getContext(), tile, constant.value_or(0),
        dim ? operandOf(dim.getView()) : -1, dim ? dim.getAxis() : 0));
  }
  return builder.getArrayAttr(axes);
}

void KernelMapper::lowerGrid() {
  kernel.walk([&](tile::OriginOp origin) {
    builder.setInsertionPoint(origin);
    origin->replaceAllUsesWith(
        rowMajorOrigin(builder, {builder, origin.getNumber()},
                       origin.getSizes(), origin.getShape(), schedule));
    origin.erase();
  });

  auto countTiles = [&](auto space) {
    builder.setInsertionPoint(space);
    Int count(builder, 1);
    for (auto [size, tile] : llvm::zip(space.getSizes(), space.getShape()))
      count = count * Int(builder, size).ceilDiv(tile);
    return count;
  };
  kernel.walk([&](tile::CountOp count) {
    count.replaceAllUsesWith(countTiles(count).get());
    count.erase();
  });

  // With a block for each tile, the loop over tiles runs exactly once.
  scf::ForOp loop = findTileLoop(grid);
  if (loop && !grid.getResident() && loop->use_empty() &&
      loop.getUpperBound() == grid.getCount() &&
      loop.getStep() == grid.getStep()) {
    IRRewriter rewriter(builder.getContext());
    SmallVector<Value> arguments = {grid.getFirst()};
    llvm::append_range(arguments, loop.getInitArgs());
    loop.getBody()->getTerminator()->erase();
    rewriter.inlineBlockBefore(loop.getBody(), loop, arguments);
    loop.erase();
  }

  Int count = countTiles(grid);
  Int first = blockId(builder) / grid.getClusterBlocks();
  Int blocks(builder,
             gpu::GridDimOp::create(builder, gpu::Dimension::x).getResult());
  Int step = blocks.to(builder.getI32Type()) / grid.getClusterBlocks();
  // A core's persistent block takes neighbouring tiles, so that it streams
  // through memory and shares no cache line of the result with another core.
  if (grid.getResident() && schedule.mma().isSingleThreaded &&
      !grid.getCount().use_empty()) {
    auto [each, extra] = divide(builder, count, step, schedule);
    auto startOf = [&](Int block) {
      Int even = block * each;
      return even + block.min(extra);
    };
    grid->replaceAllUsesWith(
        ValueRange{startOf(first), startOf(first + 1), Int(builder, 1)});
  } else {
    grid->replaceAllUsesWith(ValueRange{first, count, step});
  }
  grid.erase();
}

/// LLVM would sink the divisions that find a tile's place into the epilogue,
/// where the kernel waits for them. Before the K loop, a consumer has to wait
/// for its first stage anyway.
void pinPlaceOfTile(Block &consumers) {
  for (scf::ForOp tiles : consumers.getOps<scf::ForOp>()) {
    auto loops = tiles.getOps<scf::ForOp>();
    if (loops.empty())
      continue;
    scf::ForOp steps = *loops.begin();
    auto isLater = [&](OpOperand &use) {
      return steps->isBeforeInBlock(
          tiles.getBody()->findAncestorOpInBlock(*use.getOwner()));
    };
    DenseSet<Value> quotients; // And all that follows from them.
    Builder builder(steps.getLoc(), steps);
    for (Operation &op : *tiles.getBody()) {
      if (&op == steps || isa<tile::PinOp>(op))
        break;
      bool divides = isa<arith::DivUIOp, arith::RemUIOp>(op) &&
                     !getConstantIntValue(op.getOperand(1));
      if (op.getNumResults() != 1 ||
          (!divides && llvm::none_of(op.getOperands(), [&](Value operand) {
            return quotients.contains(operand);
          })))
        continue;
      Value value = op.getResult(0);
      quotients.insert(value);
      if (value.getType().isInteger(32) &&
          llvm::any_of(value.getUses(), isLater))
        value.replaceUsesWithIf(tile::PinOp::create(builder, value), isLater);
    }
  }
}

/// Consumers take the first warps and the producer the last. Gives the block's
/// size.
FailureOr<int64_t> KernelMapper::lowerWarpSpecialization() {
  auto roles = tile::findFirst<tile::WarpSpecializeOp>(kernel);
  if (!roles)
    return schedule.workerThreads();
  if (!schedule.specialize ||
      std::cmp_not_equal(roles.getConsumerGroups(), schedule.teams))
    return roles.emitOpError("needs a schedule with specialize and teams = ")
           << roles.getConsumerGroups();
  ThreadPlan plan =
      planThreads(schedule, roles.getAccumulatorBytesAttr().getInt());
  auto setRegisters = [&](int64_t count, NVVM::SetMaxRegisterAction action) {
    if (plan.producerRegisters)
      NVVM::SetMaxRegisterOp::create(builder, count, action);
  };
  pinPlaceOfTile(roles.getConsumers().front());
  IRRewriter rewriter(builder.getContext());
  builder.setInsertionPoint(roles);
  Int warp(builder, tile::WarpIdOp::create(builder).getResult());
  int64_t producerWarp = plan.consumers / ir::kWarpThreads;
  auto branch = scf::IfOp::create(builder, warp < producerWarp,
                                  /*withElseRegion=*/true);

  builder.setInsertionPoint(branch.thenYield());
  setRegisters(plan.registers, NVVM::SetMaxRegisterAction::increase);
  Int group = warp / (schedule.workerThreads() / ir::kWarpThreads);
  rewriter.inlineBlockBefore(&roles.getConsumers().front(), branch.thenYield(),
                             group.get());

  builder.setInsertionPoint(branch.elseYield());
  setRegisters(plan.producerRegisters, NVVM::SetMaxRegisterAction::decrease);
  emitIf(builder, warp.equals(producerWarp), [&] {
    Value elected =
        NVVM::ElectSyncOp::create(builder, builder.getI1Type(), Value());
    emitIf(builder, elected, [&] {
      rewriter.inlineBlockBefore(&roles.getProducer().front(),
                                 builder.getBlock()->getTerminator());
    });
  });
  roles.erase();
  return plan.threads();
}

/// Consumer group g waits at named barrier 1 + g, where the other one arrives.
/// Barrier 0 is the whole block's.
void KernelMapper::lowerPingPong() {
  kernel.walk([&](Operation *op) {
    if (!isa<tile::PingPongWaitOp, tile::PingPongArriveOp>(op))
      return;
    builder.setInsertionPoint(op);
    Int group(builder, op->getOperand(0)),
        both(builder, 2 * schedule.workerThreads());
    if (isa<tile::PingPongWaitOp>(op))
      NVVM::BarrierOp::create(builder, TypeRange(), group + 1, both,
                              NVVM::BarrierReductionAttr(), Value());
    else
      NVVM::BarrierArriveOp::create(builder, (group ^ 1) + 1, both);
    op->erase();
  });
}

/// Programmatic dependent launch: what precedes the grid touches no global
/// memory, and so may overlap the kernel before.
void KernelMapper::enableDependentLaunch() {
  builder.setInsertionPoint(grid);
  NVVM::GriddepcontrolOp::create(builder, NVVM::GridDepActionKind::wait);
  NVVM::GriddepcontrolOp::create(builder,
                                 NVVM::GridDepActionKind::launch_dependents);
}

/// Gives `entry` a parameter for each thing that the kernel asks of its inputs.
/// Tensor maps come last, so that the others share few lines of the constant
/// cache, which is empty when a kernel starts.
FailureOr<SmallVector<Attribute>> KernelMapper::flattenArguments(Block &entry) {
  DenseMap<Attribute, Value> parameters;
  SmallVector<Attribute> order;
  size_t small = 0;
  auto replace = [&](Value use, ArgumentKind kind, Value input,
                     int64_t axis = 0, tile::BoxAttr box = {}) {
    auto source = tile::ArgumentAttr::get(builder.getContext(), kind,
                                          operandOf(input), axis, box);
    Value &parameter = parameters[source];
    if (!parameter) {
      size_t place = box ? order.size() : small++;
      order.insert(order.begin() + place, source);
      parameter = entry.insertArgument(place, use.getType(), input.getLoc());
    }
    use.replaceAllUsesWith(parameter);
  };
  kernel.walk([&](Operation *op) {
    if (!isa<tile::DataOp, tile::DimOp, tile::StrideOp, tile::MakeTensorMapOp>(
            op))
      return;
    Value use = op->getResult(0), view = op->getOperand(0);
    if (auto describe = dyn_cast<tile::MakeTensorMapOp>(op))
      replace(use, ArgumentKind::TensorMap, view, 0, describe.getBox());
    else if (auto dim = dyn_cast<tile::DimOp>(op))
      replace(use, ArgumentKind::Size, view, dim.getAxisAttr().getInt());
    else if (isa<tile::DataOp>(op))
      replace(use, ArgumentKind::Pointer, view);
    else if (int64_t axis = cast<tile::StrideOp>(op).getAxisAttr().getInt();
             axis >= 0)
      replace(use, ArgumentKind::Stride, view, axis);
    else
      replace(use, ArgumentKind::Offset, view);
    op->erase();
  });
  for (Value input : kernel.getBody()->getArguments()) {
    if (input.use_empty())
      continue;
    if (isa<tile::ViewType>(input.getType()))
      return input.user_begin()->emitOpError(
          "takes a whole view, which cannot be a kernel's parameter");
    replace(input, ArgumentKind::Scalar, input);
  }
  if (failed(
          checkParameters(kernel.getLoc(), entry.getArgumentTypes(), target)))
    return failure();
  return order;
}

/// Steps 1 to 3.
FailureOr<KernelMapper::BlockShape> KernelMapper::lowerBody() {
  Builder prologue(kernel.getLoc(), &kernel.getBody()->front());
  FailureOr<int64_t> sharedBytes = lowerSharedMemory(kernel, prologue);
  if (failed(sharedBytes))
    return failure();
  if (*sharedBytes > target.sharedBytes)
    return emitError(kernel.getLoc())
           << "the kernel needs " << *sharedBytes << " bytes of shared memory; "
           << target.name() << " has " << target.sharedBytes;
  FailureOr<int64_t> threads = lowerWarpSpecialization();
  if (failed(threads))
    return failure();
  lowerPingPong();
  if (schedule.overlap)
    enableDependentLaunch();
  BlockShape block{.threads = *threads,
                   .sharedBytes = *sharedBytes,
                   .cluster = grid.getClusterBlocks(),
                   .resident = static_cast<int64_t>(grid.getResident())};
  lowerGrid();
  return block;
}

/// A kernel function with no parameters and no ops yet.
gpu::GPUFuncOp KernelMapper::createFunction(gpu::GPUModuleOp module,
                                            BlockShape block) {
  builder.setInsertionPointToEnd(module.getBody());
  std::string name =
      kernelName(kernel->getParentOfType<func::FuncOp>().getName(),
                 module.getBody()->getOperations().size());
  auto function =
      gpu::GPUFuncOp::create(builder, name, builder.getFunctionType({}, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  function.setKnownBlockSize(
      ArrayRef<int32_t>{static_cast<int32_t>(block.threads), 1, 1});
  function->setAttr(tile::kSharedBytesAttrName,
                    builder.getI64IntegerAttr(block.sharedBytes));
  if (block.cluster > 1)
    function->setAttr(tile::kClusterAttrName,
                      builder.getI64IntegerAttr(block.cluster));
  if (block.resident || schedule.specialize)
    function->setAttr(
        tile::kResidentAttrName,
        builder.getI64IntegerAttr(std::max<int64_t>(schedule.resident, 1)));
  return function;
}

/// The function starts by prefetching its tensor maps, in its last warp, since
/// the first one has the mbarriers to initialise.
void KernelMapper::moveBodyTo(Block &entry, int64_t threads) {
  builder.setInsertionPointToStart(&entry);
  for (Value parameter : entry.getArguments())
    if (isa<tile::TensorMapType>(parameter.getType()))
      emitIf(builder, threadId(builder).equals(threads - 1),
             [&] { tile::PrefetchTensorMapOp::create(builder, parameter); });
  entry.getOperations().splice(entry.end(), kernel.getBody()->getOperations());
  builder.setInsertionPointToEnd(&entry);
  gpu::ReturnOp::create(builder);
}

LogicalResult KernelMapper::run(gpu::GPUModuleOp module) {
  FailureOr<ArrayAttr> gridRule = describeGrid();
  if (failed(gridRule))
    return failure();
  FailureOr<BlockShape> block = lowerBody();
  if (failed(block))
    return failure();

  gpu::GPUFuncOp function = createFunction(module, *block);
  Block &entry = function.front();
  FailureOr<SmallVector<Attribute>> arguments = flattenArguments(entry);
  if (failed(arguments))
    return failure();
  function.setFunctionType(
      builder.getFunctionType(entry.getArgumentTypes(), {}));
  moveBodyTo(entry, block->threads);

  builder.setInsertionPoint(kernel);
  auto symbol = SymbolRefAttr::get(module.getNameAttr(),
                                   FlatSymbolRefAttr::get(function));
  auto launch = tile::LaunchOp::create(
      builder, kernel.getResultTypes(), kernel.getInputs(), kernel.getSizes(),
      symbol, builder.getArrayAttr(*arguments), *gridRule, block->threads,
      block->sharedBytes, kernel.getUnits(), block->cluster, block->resident,
      schedule.overlap);
  kernel.replaceAllUsesWith(launch.getResults());
  kernel.erase();
  return success();
}

/// A call of an outlined kernel, and the first call of the same one.
struct Repeat {
  func::CallOp call, first;
};

/// Puts a copy of each outlined kernel just before its first call, which gives
/// the `gpu.func`s the order of their first launches. Lists every call.
FailureOr<SmallVector<Repeat>> copyCalledKernels(func::FuncOp function) {
  SmallVector<Repeat> repeats;
  DenseMap<Operation *, func::CallOp> firstCalls;
  for (auto call : function.getOps<func::CallOp>()) {
    tile::KernelOp kernel = tile::calledKernel(call);
    if (!kernel)
      return call.emitOpError("needs a function that is tile.outlined, and "
                              "returns one tile.kernel of its arguments");
    auto [first, isNew] = firstCalls.try_emplace(kernel, call);
    if (isNew)
      OpBuilder(call).clone(*kernel)->setOperands(call.getOperands());
    repeats.push_back({call, first->second});
  }
  return repeats;
}

/// By now the op before each first call is its kernel's launch.
void replaceCalls(ArrayRef<Repeat> repeats) {
  // Last first, so that a first call is there for as long as it is needed.
  for (auto [call, first] : llvm::reverse(repeats)) {
    Operation *launch = first->getPrevNode();
    if (call != first) {
      launch = OpBuilder(call).clone(*launch);
      launch->setOperands(call.getOperands());
      launch->setLoc(call.getLoc());
    }
    call->replaceAllUsesWith(launch);
    call.erase();
  }
}

struct MapToGpuPass : impl::MapToGpuPassBase<MapToGpuPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto kernels = module.lookupSymbol<gpu::GPUModuleOp>(kModuleName);
    if (!kernels) {
      auto builder = OpBuilder::atBlockBegin(module.getBody());
      kernels = gpu::GPUModuleOp::create(builder, module.getLoc(), kModuleName);
      // The user's function may be called that too.
      if (llvm::any_of(module.getOps<func::FuncOp>(), [](func::FuncOp f) {
            return f.getName() == kModuleName;
          }))
        kernels.setName((kModuleName + "_").str());
    }
    auto map = [&](tile::KernelOp kernel,
                   const ir::Schedule &) -> LogicalResult {
      if (!isVectorized(kernel))
        return wrongOrder(kernel, "hetero-vectorize", "hetero-map-to-gpu");
      FailureOr<ir::Target> target = ir::findTarget(kernel);
      return failed(target) ? failure()
                            : KernelMapper(kernel, *target).run(kernels);
    };
    outlineEqualKernels(module);
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    for (func::FuncOp function : functions) {
      if (tile::isOutlined(function))
        continue;
      FailureOr<SmallVector<Repeat>> repeats = copyCalledKernels(function);
      if (failed(repeats) || failed(forEachKernel(function, map))) {
        signalPassFailure();
        return;
      }
      replaceCalls(*repeats);
      tile::advanceStage(function, tile::LoweringStage::Mapped);
    }
    for (func::FuncOp function : functions)
      if (tile::isOutlined(function))
        function.erase();
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, kernels);
  }
};

} // namespace
} // namespace hetero::passes
