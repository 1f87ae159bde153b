// Writes each kernel anew as a shader, op by op.
//
// Upstream's conversion to SPIR-V does not serve: it binds memrefs through
// descriptors, takes no vector of more than four elements, cannot see shared
// memory in several types, and has no cooperative matrices of bf16.
//
// 1. A value becomes its lanes (ShaderBuilder.h), and a memref an address.
// 2. What a loop or a branch carries goes through variables, which every driver
//    turns back into registers. Narrow elements go as whole words, so a guarded
//    load reaches its store without being taken apart.
// 3. A `!tile.fragment` is a cooperative matrix where it comes from a product,
//    and lanes elsewhere. It changes its form only where it is used in the
//    other.

#include "codegen/vulkan/ShaderWriter.h"

#include "codegen/vulkan/LaneOps.h"
#include "codegen/vulkan/ShaderMemory.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace hetero::codegen {

namespace {

constexpr unsigned kWordBits = 32;

/// Rule 3.
bool comesFromProduct(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<scf::ForOp, scf::IfOp>(op))
    return comesFromProduct(
        op->getRegion(0).front().getTerminator()->getOperand(
            cast<OpResult>(value).getResultNumber()));
  return isa_and_present<tile::CoopMmaOp>(op);
}

/// Rule 2: the variables for one value.
struct Carrier {
  SmallVector<Value> variables;
  Type lane; ///< Null for a matrix.
  bool holdsWords = false;
};

class ShaderWriter {
public:
  ShaderWriter(gpu::GPUFuncOp kernel, spirv::FuncOp function,
               const ir::Target &target, int64_t threads, int64_t sharedBytes,
               bool multiplies)
      : kernel(kernel), target(target), threads(threads), builder(function),
        interface(builder, function, kernel.getArgumentTypes(), sharedBytes,
                  multiplies ? target.subgroupThreads : 0),
        memory(builder, interface, target, threads) {}

  LogicalResult run();

private:
  LogicalResult write(Block &block);
  LogicalResult write(Operation *op);
  LogicalResult writeElementwise(Operation *op);
  LogicalResult writeVectorOp(Operation *op);
  LogicalResult writeId(Operation *op, gpu::Dimension dimension, Value id);
  LogicalResult writeLoop(spirv::LoopControl control,
                          function_ref<Value()> test,
                          function_ref<LogicalResult()> step);
  LogicalResult write(scf::ForOp loop);
  LogicalResult write(scf::WhileOp loop);
  LogicalResult write(scf::IfOp branch);
  LogicalResult write(tile::CoopLoadOp load);
  LogicalResult write(tile::CoopMmaOp mma);
  template <typename Op>
  LogicalResult writeAccess(Op op, Value loaded, Value stored);

  ShaderLanes lanesOf(Value value);
  Value laneOf(Value value) { return lanesOf(value).front(); }
  Value matrixOf(Value fragment);
  ShaderAddress addressOf(Value memref, Value index, int64_t elementBytes);

  SmallVector<Carrier> makeCarriers(ValueRange results);
  void save(ArrayRef<Carrier> carriers, ValueRange values);
  void restore(ArrayRef<Carrier> carriers, ValueRange values);

  gpu::GPUFuncOp kernel;
  const ir::Target &target;
  int64_t threads;
  ShaderBuilder builder;
  ShaderInterface interface;
  ShaderMemory memory;
  DenseMap<Value, ShaderLanes> lanes;
  DenseMap<Value, Value> matrices;
  DenseMap<Value, ShaderAddress> addresses;
};

LogicalResult refuse(Operation *op) {
  return emitError(op->getLoc())
         << "vulkan does not support this '" << op->getName()
         << "'; did the hetero-expand passes run?";
}

ShaderLanes ShaderWriter::lanesOf(Value value) {
  Value matrix = matrices.lookup(value);
  return matrix ? memory.elementsOf(matrix) : lanes.at(value);
}

Value ShaderWriter::matrixOf(Value fragment) {
  Value matrix = matrices.lookup(fragment);
  return matrix ? matrix : memory.matrixOf(lanes.at(fragment));
}

/// Takes the constants that `index` adds last out of it. In shared memory all
/// arithmetic is in 32 bits, so that also looks through casts from those.
ShaderAddress ShaderWriter::addressOf(Value memref, Value index,
                                      int64_t elementBytes) {
  ShaderAddress address = addresses.at(memref);
  Type type = address.base.getType();
  while (Operation *op = index.getDefiningOp()) {
    APInt constant;
    if (matchPattern(op, m_ConstantInt(&constant)))
      return address + constant.getSExtValue() * elementBytes;
    if (isa<arith::AddIOp>(op) &&
        matchPattern(op->getOperand(1), m_ConstantInt(&constant)))
      address.constant += constant.getSExtValue() * elementBytes;
    else if (!isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) ||
             laneTypeOf(op->getOperand(0).getType()) != type)
      break;
    index = op->getOperand(0);
  }
  Value elements = builder.resize(laneOf(index), type);
  address.base =
      builder.add(address.base, builder.scale(elements, elementBytes));
  return address;
}

SmallVector<Carrier> ShaderWriter::makeCarriers(ValueRange results) {
  return llvm::map_to_vector(results, [&](Value result) {
    Type lane = laneTypeOf(result.getType());
    if (comesFromProduct(result))
      if (Type matrix = memory.matrixType(lane, tile::LayoutRole::Accumulator))
        return Carrier{{builder.variable(matrix)}};
    int64_t count = countLanes(result.getType()),
            bits = lane.getIntOrFloatBitWidth();
    Carrier carrier{.lane = lane,
                    .holdsWords = bits > 1 && bits < kWordBits &&
                                  count * bits % kWordBits == 0};
    for (int64_t left = carrier.holdsWords ? count * bits / kWordBits : count;
         left > 0; --left)
      carrier.variables.push_back(builder.variable(
          carrier.holdsWords ? builder.getIntegerType(kWordBits) : lane));
    return carrier;
  });
}

void ShaderWriter::save(ArrayRef<Carrier> carriers, ValueRange values) {
  for (auto [carrier, value] : llvm::zip_equal(carriers, values)) {
    ShaderLanes parts =
        carrier.lane ? lanesOf(value) : ShaderLanes{matrixOf(value)};
    if (carrier.holdsWords)
      parts = builder.join(parts, kWordBits);
    for (auto [variable, part] : llvm::zip_equal(carrier.variables, parts))
      spirv::StoreOp::create(builder, variable, part);
  }
}

void ShaderWriter::restore(ArrayRef<Carrier> carriers, ValueRange values) {
  for (auto [carrier, value] : llvm::zip_equal(carriers, values)) {
    ShaderLanes parts;
    for (Value variable : carrier.variables)
      parts.push_back(spirv::LoadOp::create(builder, variable));
    if (!carrier.lane)
      matrices[value] = parts.front();
    else
      lanes[value] =
          carrier.holdsWords ? builder.split(parts, carrier.lane) : parts;
  }
}

/// `test` returns the condition, or null if it fails. It and `step` each start
/// in a block of their own.
LogicalResult ShaderWriter::writeLoop(spirv::LoopControl control,
                                      function_ref<Value()> test,
                                      function_ref<LogicalResult()> step) {
  auto loop = spirv::LoopOp::create(builder, control);
  loop.addEntryAndMergeBlock(builder);
  Block *merge = loop.getMergeBlock(), *header = builder.createBlock(merge);
  Block *body = builder.createBlock(merge), *latch = builder.createBlock(merge);
  for (Block *block : {loop.getEntryBlock(), latch}) {
    builder.setInsertionPointToEnd(block);
    spirv::BranchOp::create(builder, header);
  }
  builder.setInsertionPointToEnd(header);
  Value goesOn = test();
  if (!goesOn)
    return failure();
  spirv::BranchConditionalOp::create(builder, goesOn, body, ValueRange(), merge,
                                     ValueRange());
  builder.setInsertionPointToEnd(body);
  if (failed(step()))
    return failure();
  spirv::BranchOp::create(builder, latch);
  builder.setInsertionPointAfter(loop);
  return success();
}

LogicalResult ShaderWriter::write(scf::ForOp loop) {
  SmallVector<Carrier> carriers = makeCarriers(loop.getResults());
  Value now, counter = builder.variable(laneTypeOf(loop.getStep().getType()));
  spirv::StoreOp::create(builder, counter, laneOf(loop.getLowerBound()));
  save(carriers, loop.getInitArgs());
  auto test = [&]() -> Value {
    now = spirv::LoadOp::create(builder, counter);
    Value end = laneOf(loop.getUpperBound());
    if (loop.getUnsignedCmp())
      return spirv::ULessThanOp::create(builder, now, end);
    return spirv::SLessThanOp::create(builder, now, end);
  };
  auto step = [&] {
    lanes[loop.getInductionVar()] = {now};
    restore(carriers, loop.getRegionIterArgs());
    if (failed(write(*loop.getBody())))
      return failure();
    save(carriers, loop.getYieldedValues());
    spirv::StoreOp::create(builder, counter,
                           builder.add(now, laneOf(loop.getStep())));
    return success();
  };
  // NVIDIA's compiler would unroll a K loop eight times, and spill.
  bool multiplies = !loop.getOps<tile::CoopMmaOp>().empty();
  if (failed(writeLoop(multiplies ? spirv::LoopControl::DontUnroll
                                  : spirv::LoopControl::None,
                       test, step)))
    return failure();
  restore(carriers, loop.getResults());
  return success();
}

/// A loop's header must be one block, so the test may have no control flow.
LogicalResult ShaderWriter::write(scf::WhileOp loop) {
  if (llvm::any_of(*loop.getBeforeBody(),
                   [](Operation &op) { return op.getNumRegions() != 0; }))
    return refuse(loop);
  SmallVector<Carrier> carriers = makeCarriers(loop.getInits());
  SmallVector<Carrier> results = makeCarriers(loop.getResults());
  save(carriers, loop.getInits());
  auto test = [&]() -> Value {
    restore(carriers, loop.getBeforeArguments());
    if (failed(write(*loop.getBeforeBody())))
      return {};
    save(results, loop.getConditionOp().getArgs());
    return laneOf(loop.getConditionOp().getCondition());
  };
  auto step = [&] {
    restore(results, loop.getAfterArguments());
    if (failed(write(*loop.getAfterBody())))
      return failure();
    save(carriers, loop.getYieldOp().getResults());
    return success();
  };
  if (failed(writeLoop(spirv::LoopControl::None, test, step)))
    return failure();
  restore(results, loop.getResults());
  return success();
}

LogicalResult ShaderWriter::write(scf::IfOp branch) {
  SmallVector<Carrier> carriers = makeCarriers(branch.getResults());
  auto shader =
      spirv::SelectionOp::create(builder, spirv::SelectionControl::None);
  shader.addMergeBlock(builder);
  Block *merge = shader.getMergeBlock(), *header = builder.createBlock(merge);
  std::array<Block *, 2> arms = {merge, merge};
  for (auto [arm, region] : llvm::zip_equal(arms, branch->getRegions())) {
    if (region.empty())
      continue;
    arm = builder.createBlock(merge);
    if (failed(write(region.front())))
      return failure();
    save(carriers, region.front().getTerminator()->getOperands());
    spirv::BranchOp::create(builder, merge);
  }
  builder.setInsertionPointToEnd(header);
  spirv::BranchConditionalOp::create(builder, laneOf(branch.getCondition()),
                                     arms[0], ValueRange(), arms[1],
                                     ValueRange());
  builder.setInsertionPointAfter(shader);
  restore(carriers, branch.getResults());
  return success();
}

LogicalResult ShaderWriter::write(tile::CoopLoadOp load) {
  Type element = load.getType().getElementType();
  spirv::CooperativeMatrixType type =
      memory.matrixType(element, load.getRole());
  if (!type || !addresses.at(load.getMemory()).isShared() ||
      load.getRole() == tile::LayoutRole::Accumulator)
    return load.emitOpError(
        "needs an A or a B in shared memory, of a type that the "
        "device multiplies");
  int64_t bytes = element.getIntOrFloatBitWidth() / 8;
  matrices[load] = memory.loadMatrix(
      addressOf(load.getMemory(), load.getIndex(), bytes), type,
      load.getStrideAttr().getInt() * bytes, load.getTransposed());
  return success();
}

LogicalResult ShaderWriter::write(tile::CoopMmaOp mma) {
  using enum spirv::CooperativeMatrixOperandsKHR;
  Type element = mma.getType().getElementType();
  if (!memory.matrixType(element, tile::LayoutRole::Accumulator) ||
      !matrices.contains(mma.getA()) || !matrices.contains(mma.getB()) ||
      mma.getType().getSize() * target.subgroupThreads !=
          target.matrixShape[0] * target.matrixShape[1])
    return mma.emitOpError(
        "needs two loaded matrices, and the target's accumulator");
  spirv::CooperativeMatrixOperandsKHRAttr signs;
  if (element.isInteger() && !mma.getIsUnsigned())
    signs = builder.getAttr<spirv::CooperativeMatrixOperandsKHRAttr>(
        ASigned | BSigned | CSigned | ResultSigned);
  Value acc = matrixOf(mma.getAcc());
  matrices[mma] = spirv::KHRCooperativeMatrixMulAddOp::create(
      builder, acc.getType(), matrices.at(mma.getA()), matrices.at(mma.getB()),
      acc, signs);
  return success();
}

/// One of `loaded` and `stored` is null.
template <typename Op>
LogicalResult ShaderWriter::writeAccess(Op op, Value loaded, Value stored) {
  Type type = (loaded ? loaded : stored).getType(), lane = laneTypeOf(type);
  int64_t bytes = lane.getIntOrFloatBitWidth() / 8;
  if (op.getIndices().size() != 1 || bytes == 0)
    return refuse(op);
  ShaderAddress address =
      addressOf(op->getOperand(stored ? 1 : 0), op.getIndices()[0], bytes);
  auto alignment = static_cast<int64_t>(op.getAlignment().value_or(bytes));
  if (loaded)
    lanes[loaded] = memory.load(address, lane, countLanes(type), alignment);
  else
    memory.store(address, lanesOf(stored), alignment);
  return success();
}

LogicalResult ShaderWriter::writeElementwise(Operation *op) {
  if (op->getNumResults() != 1)
    return refuse(op);
  auto inputs = llvm::map_to_vector(op->getOperands(),
                                    [&](Value each) { return lanesOf(each); });
  lanes[op->getResult(0)] = convertElementwise(builder, op, inputs);
  return lanes.at(op->getResult(0)).empty() ? refuse(op) : success();
}

LogicalResult ShaderWriter::writeVectorOp(Operation *op) {
  ShaderLanes all;
  for (Value operand : op->getOperands())
    llvm::append_range(all, lanesOf(operand));
  if (isa<vector::ToElementsOp, tile::FromFragmentOp>(op)) {
    for (auto [element, lane] : llvm::zip_equal(op->getResults(), all))
      lanes[element] = {lane};
    return success();
  }
  lanes[op->getResult(0)] = rearrangeLanes(builder, op, all);
  return lanes.at(op->getResult(0)).empty() ? refuse(op) : success();
}

LogicalResult ShaderWriter::writeId(Operation *op, gpu::Dimension dimension,
                                    Value id) {
  if (dimension != gpu::Dimension::x)
    return op->emitError("grids and blocks have only the dimension x");
  lanes[op->getResult(0)] = {builder.resize(id, builder.getI64Type())};
  return success();
}

LogicalResult checkTypes(Operation *op) {
  bool makesMemory =
      isa<gpu::DynamicSharedMemoryOp, memref::ViewOp, memref::CastOp>(op);
  for (Type type : op->getResultTypes())
    if (!makesMemory && !laneTypeOf(type))
      return emitError(op->getLoc())
             << "vulkan does not support this use of " << type;
  return success();
}

LogicalResult ShaderWriter::write(Operation *op) {
  builder.setLoc(op->getLoc());
  if (failed(checkTypes(op)))
    return failure();
  auto define = [&](auto &map, auto value) {
    map[op->getResult(0)] = std::move(value);
    return success();
  };
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case<scf::ForOp, scf::WhileOp, scf::IfOp, tile::CoopLoadOp,
            tile::CoopMmaOp>([&](auto typed) { return write(typed); })
      .Case([&](arith::ConstantOp constant) {
        return define(lanes, convertConstant(builder, constant.getValue()));
      })
      .Case([&](ub::PoisonOp poison) {
        Type type = poison.getType();
        return define(lanes,
                      ShaderLanes(countLanes(type),
                                  builder.constant(laneTypeOf(type), 0)));
      })
      .Case<memref::LoadOp, vector::LoadOp>(
          [&](auto load) { return writeAccess(load, load.getResult(), {}); })
      .Case<memref::StoreOp, vector::StoreOp>([&](auto store) {
        return writeAccess(store, {}, store->getOperand(0));
      })
      .Case([&](gpu::DynamicSharedMemoryOp) {
        return define(addresses, ShaderAddress{builder.constant(0)});
      })
      .Case([&](memref::ViewOp view) {
        return define(addresses,
                      addressOf(view.getSource(), view.getByteShift(), 1));
      })
      .Case([&](memref::CastOp cast) {
        return define(addresses, addresses.at(cast.getSource()));
      })
      .Case([&](gpu::ThreadIdOp id) {
        return writeId(id, id.getDimension(), interface.thread);
      })
      .Case([&](gpu::BlockIdOp id) {
        return writeId(id, id.getDimension(), interface.block);
      })
      .Case([&](gpu::GridDimOp id) {
        return writeId(id, id.getDimension(), interface.blocks);
      })
      .Case([&](tile::WarpIdOp) {
        return define(lanes, ShaderLanes{spirv::UDivOp::create(
                                 builder, interface.thread,
                                 builder.constant(ir::kWarpThreads))});
      })
      .Case([&](gpu::BarrierOp) {
        memory.barrier(spirv::Scope::Workgroup);
        return success();
      })
      .Case<vector::ToElementsOp, vector::FromElementsOp, vector::BroadcastOp,
            vector::ShuffleOp, vector::ExtractOp, vector::BitCastOp,
            tile::ToFragmentOp, tile::FromFragmentOp>(
          [&](auto) { return writeVectorOp(op); })
      .Default([&](Operation *) {
        return op->hasTrait<OpTrait::Elementwise>() ? writeElementwise(op)
                                                    : refuse(op);
      });
}

LogicalResult ShaderWriter::write(Block &block) {
  return success(llvm::all_of(block.without_terminator(), [&](Operation &op) {
    return succeeded(write(&op));
  }));
}

LogicalResult ShaderWriter::run() {
  if (interface.subgroup && interface.sharedBytes < memory.scratchBytes())
    return kernel.emitError(
        "has no shared memory for the elements of its matrices");
  for (auto [argument, lane] :
       llvm::zip_equal(kernel.getArguments(), interface.parameters))
    if (isa<MemRefType>(argument.getType()))
      addresses[argument] = {lane};
    else
      lanes[argument] = {lane};
  if (failed(write(kernel.front())))
    return failure();

  // Most lanes of what is only copied are never used.
  Operation *function = builder.getInsertionBlock()->getParentOp();
  function->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumResults() != 0 && isOpTriviallyDead(op))
      op->erase();
  });
  IRRewriter rewriter(builder.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  interface.finish(threads);
  return success();
}

} // namespace

LogicalResult writeShader(gpu::GPUFuncOp kernel, spirv::ModuleOp module,
                          const ir::Target &target) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function =
      spirv::FuncOp::create(builder, kernel.getLoc(), kernel.getName(),
                            builder.getFunctionType({}, {}));
  auto shared = kernel->getAttrOfType<IntegerAttr>(tile::kSharedBytesAttrName);
  bool multiplies = target.hasCooperativeMatrices() &&
                    tile::findFirst<tile::CoopMmaOp>(kernel);
  return ShaderWriter(kernel, function, target,
                      kernel.getKnownBlockSizeAttr()[0],
                      shared ? shared.getInt() : 0, multiplies)
      .run();
}

} // namespace hetero::codegen
