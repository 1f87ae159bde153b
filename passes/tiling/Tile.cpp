// Writes the loops of each kernel. With `tile = [128, 256, 64]`,
//
//   %y = hetero.gemm %a, %b epilogue (%bias) { ... }
//
// becomes
//
//   for each tile (i, j) of this block {
//     %acc = for k step 64 { mma(load A[i, k], load B[k, j], %acc) }
//     store map(%acc, load bias[j]) { ... } to Y[i, j]
//   }
//
//  1. The tile's rows and columns are M and N, or N and M with `swap`. The
//     batch and the slices of K are further axes of the grid, with tiles of
//     size 1.
//  2. An operand is converted to the instruction's type as it is loaded.
//  3. Operands that were split into planes get two more loops around K.
//  4. alpha, beta, C and the epilogue make one `tile.map`.
//  5. A `hetero.map` is the same without the K loop.
//  6. An op whose kernel would have more parameters than the target allows is
//     first split into several (Parameters.h).

#include "dialects/tile/Stage.h"
#include "passes/planning/Rewrites.h"
#include "passes/planning/ScheduleRules.h"
#include "passes/tiling/CopyViews.h"
#include "passes/tiling/KernelBuilder.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/Parameters.h"
#include "passes/tiling/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace hetero::passes {
#define GEN_PASS_DEF_TILEPASS
#include "passes/tiling/Passes.h.inc"

namespace {

using ir::Role;

/// The arguments of a map's or an epilogue's body, one for each input. A scalar
/// is passed as it is. Tensor `i` takes the next `counts[i]` of `elements`, and
/// adds them up; there are several only along a `sum` axis.
SmallVector<Value> gatherElements(KernelBuilder &kernel, ValueRange inputs,
                                  ArrayRef<size_t> counts,
                                  ValueRange elements) {
  SmallVector<Value> gathered;
  for (auto [input, count] : llvm::zip_equal(inputs, counts)) {
    Value element = count ? elements.front() : kernel.scalar(input);
    for (size_t i = 1; i < count; ++i)
      element = addScaled(kernel.builder, element, {}, elements[i]);
    elements = elements.drop_front(count);
    gathered.push_back(element);
  }
  return gathered;
}

/// Appends the tiles of all of `op`'s inputs, and says how many each has.
template <typename Op>
SmallVector<size_t> loadInputs(KernelBuilder &kernel, Op op,
                               ArrayRef<Coordinate> at, ArrayRef<int64_t> shape,
                               SmallVector<Value> &tiles) {
  SmallVector<size_t> counts;
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    SmallVector<Value> loaded =
        kernel.loadInput(input, op.getAxesOfInput(index), at, shape);
    counts.push_back(loaded.size());
    tiles.append(loaded);
  }
  return counts;
}

class GemmTiler {
public:
  GemmTiler(ir::GemmOp gemm, const ir::Schedule &schedule)
      : gemm(gemm), schedule(schedule), problem(Problem::of(gemm)),
        kernel(gemm, schedule), builder(kernel.builder),
        rowRole(schedule.swap ? Role::N : Role::M),
        columnRole(schedule.swap ? Role::M : Role::N),
        accumulatorType(VectorType::get({schedule.tile[0], schedule.tile[1]},
                                        problem.accumulatorType)) {}

  LogicalResult run();

private:
  /// The axes of the grid, by rule 1.
  struct Space {
    SmallVector<Role> roles;
    SmallVector<Value> sizes;
    SmallVector<int64_t> tileShape;
  };

  Space makeSpace();
  void computeTile(Int depth, Value slices, Value alpha);
  Value &originOf(Role role) { return origins[llvm::to_underlying(role)]; }
  SmallVector<Coordinate> place(ArrayRef<Role> roles, Role rows, Role columns,
                                ArrayRef<int64_t> shape);
  std::pair<Int, Int> rangeOfK(Int depth, Value slices);
  Value loadOperand(int64_t side, Value plane);
  Value accumulateOverK(Value accumulator, Int begin, Int end,
                        std::array<Value, 2> planes);
  Value accumulateOverPlanes(Value accumulator, Int begin, Int end);
  void storeResult(Value accumulator, Value alpha);

  ir::GemmOp gemm;
  const ir::Schedule &schedule;
  Problem problem;
  KernelBuilder kernel;
  Builder &builder;
  Role rowRole, columnRole;
  VectorType accumulatorType;
  std::array<Value, 6> origins;
};

SmallVector<Coordinate> GemmTiler::place(ArrayRef<Role> roles, Role rows,
                                         Role columns,
                                         ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(roles, [&](Role role) {
    int64_t axis = role == rows ? 0 : role == columns ? 1 : -1;
    return Coordinate{originOf(role), axis, axis < 0 ? 1 : shape[axis]};
  });
}

/// The range of K for this split-K slice. Each slice has a whole number of K
/// steps, and those numbers differ by at most one.
std::pair<Int, Int> GemmTiler::rangeOfK(Int depth, Value slices) {
  if (!slices || getConstantIntValue(slices) == 1)
    return {Int(builder, 0), depth};
  Int steps = depth.ceilDiv(schedule.tile[2]);
  auto [each, extra] = divide(builder, steps, {builder, slices}, schedule);
  auto start = [&](Int slice) {
    Int even = slice * each;
    return (even + slice.min(extra)) * schedule.tile[2];
  };
  Int slice(builder, originOf(Role::Slice));
  return {start(slice), start(slice + 1)};
}

/// The tile's left (`side` 0) or right operand, in the instruction's type.
Value GemmTiler::loadOperand(int64_t side, Value plane) {
  bool isA = (side == 0) != schedule.swap;
  const Matrix &operand = isA ? problem.a : problem.b;
  SmallVector<int64_t> shape = {schedule.tile[side], schedule.tile[side]};
  shape[1 - side] = schedule.tile[2];
  originOf(Role::Plane) = plane;
  Value loaded = kernel.load(
      kernel.view(isA ? gemm.getA() : gemm.getB(), /*padded=*/false),
      place(isA ? gemm.getRolesOfA() : gemm.getRolesOfB(),
            side == 0 ? rowRole : Role::K, side == 0 ? Role::K : columnRole,
            shape),
      shape);
  Type type = problem.operandType(operand, schedule.instruction);
  if (type == operand.type)
    return loaded;
  return kernel.map(loaded, VectorType::get(shape, type), [&](ValueRange x) {
    return ir::convertScalar(builder, builder.getLoc(), x[0], type,
                             operand.isUnsigned);
  });
}

Value GemmTiler::accumulateOverK(Value accumulator, Int begin, Int end,
                                 std::array<Value, 2> planes) {
  auto step = [&](Int k, ValueRange carried) -> SmallVector<Value> {
    originOf(Role::K) = k;
    Value left = loadOperand(0, planes[0]), right = loadOperand(1, planes[1]);
    auto isUnsigned = [&](Value tile, bool isA) {
      return tile::tileTypeOf(tile).getElementType().isInteger(8) &&
             (isA ? problem.a : problem.b).isUnsigned;
    };
    return {tile::MmaOp::create(
        builder, left, right, carried[0], isUnsigned(left, !schedule.swap),
        isUnsigned(right, schedule.swap), schedule.flush,
        /*async=*/false,
        tile::InstructionAttr::get(builder.getContext(),
                                   schedule.instruction))};
  };
  return emitFor(builder, begin, end, Int(builder, schedule.tile[2]),
                 accumulator, step)[0];
}

/// Adds up plane i times plane j, for i + j from the greatest down to 0. Bytes
/// thus go by Horner's rule, and floats from the smallest terms up.
Value GemmTiler::accumulateOverPlanes(Value accumulator, Int begin, Int end) {
  Int zero(builder, 0), one(builder, 1), planes(builder, problem.planes);
  auto addWeight = [&](Int round, ValueRange outer) -> SmallVector<Value> {
    Value scaled = outer[0];
    if (problem.accumulatorType.isInteger())
      scaled = kernel.map(scaled, accumulatorType, [&](ValueRange x) {
        return Int(builder, x[0]) << 8;
      });
    Int pairs = planes - round;
    return emitFor(
        builder, zero, pairs, one, scaled,
        [&](Int i, ValueRange inner) -> SmallVector<Value> {
          return {accumulateOverK(inner[0], begin, end, {i, pairs - 1 - i})};
        });
  };
  return emitFor(builder, zero, planes, one, accumulator, addWeight)[0];
}

void GemmTiler::storeResult(Value accumulator, Value alpha) {
  ArrayRef<int64_t> shape = accumulatorType.getShape();
  SmallVector<Coordinate> at =
      place(gemm.getRolesOfResult(), rowRole, columnRole, shape);
  VectorType type = accumulatorType.clone(problem.result.type);
  bool hasEpilogue = !gemm.getEpilogue().empty();
  if (!alpha && !gemm.getC() && !hasEpilogue && type == accumulatorType) {
    kernel.store(accumulator, at);
    return;
  }

  Value beta = gemm.getBeta() ? kernel.scalar(gemm.getBeta()) : Value();
  SmallVector<Value> tiles = {accumulator};
  if (gemm.getC())
    tiles.push_back(kernel.load(kernel.view(gemm.getC(), true), at, shape,
                                beta ? isNonZero(builder, beta) : Value()));
  size_t leading = tiles.size();
  SmallVector<size_t> counts = loadInputs(kernel, gemm, at, shape, tiles);
  Value result = kernel.map(tiles, type, [&](ValueRange x) {
    Value value = alpha ? multiply(builder, alpha, x[0]) : x[0];
    if (gemm.getC())
      value = addScaled(builder, value, beta, x[1]);
    if (!hasEpilogue)
      return ir::convertScalar(builder, builder.getLoc(), value,
                               problem.result.type);
    SmallVector<Value> arguments = {value};
    arguments.append(gatherElements(kernel, gemm.getInputs(), counts,
                                    x.drop_front(leading)));
    return kernel.inlineCode(gemm.getEpilogue().front(), arguments, at);
  });
  kernel.store(result, at);
}

/// A product with a vector lacks M or N, which then has size 1.
GemmTiler::Space GemmTiler::makeSpace() {
  SmallVector<Role> ofResult = gemm.getRolesOfResult();
  Space space;
  auto addAxis = [&](Role role, int64_t tileSize) {
    const Role *found = llvm::find(ofResult, role);
    space.roles.push_back(role);
    space.sizes.push_back(
        found == ofResult.end()
            ? Int(builder, 1)
            : kernel.size(kernel.resultView(), found - ofResult.begin()));
    space.tileShape.push_back(tileSize);
  };
  for (Role role : {Role::Batch, Role::Slice})
    if (llvm::is_contained(ofResult, role))
      addAxis(role, 1);
  addAxis(rowRole, schedule.tile[0]);
  addAxis(columnRole, schedule.tile[1]);
  return space;
}

/// The body of the loop over tiles. `depth` is the size of K.
void GemmTiler::computeTile(Int depth, Value slices, Value alpha) {
  auto [begin, end] = rangeOfK(depth, slices);
  Value zero = zeroOf(builder, accumulatorType);
  Value accumulator = problem.planes > 1
                          ? accumulateOverPlanes(zero, begin, end)
                          : accumulateOverK(zero, begin, end, {});
  // As in BLAS, K = 0 ignores alpha, even an infinite one.
  if (alpha) {
    Value none = zeroOf(builder, alpha.getType());
    alpha = builder.createOrFold<arith::SelectOp>(begin < end, alpha, none);
  }
  storeResult(accumulator, alpha);
}

LogicalResult GemmTiler::run() {
  SmallVector<Role> rolesOfA = gemm.getRolesOfA();
  Int depth = kernel.size(kernel.view(gemm.getA(), /*padded=*/false),
                          llvm::find(rolesOfA, Role::K) - rolesOfA.begin());
  // As in BLAS, alpha = 0 reads neither A nor B.
  Value alpha = gemm.getAlpha() ? kernel.scalar(gemm.getAlpha()) : Value();
  if (alpha)
    depth = Int(builder, isNonZero(builder, alpha)).select(depth, 0);

  Space space = makeSpace();
  const Role *sliceAxis = llvm::find(space.roles, Role::Slice);
  Value slices = sliceAxis == space.roles.end()
                     ? Value()
                     : space.sizes[sliceAxis - space.roles.begin()];
  kernel.forEachTile(space.sizes, space.tileShape, [&](ValueRange origin) {
    for (auto [role, value] : llvm::zip_equal(space.roles, origin))
      originOf(role) = value;
    computeTile(depth, slices, alpha);
  });
  return kernel.finish();
}

LogicalResult tileMap(ir::MapOp map, const ir::Schedule &schedule) {
  MapProblem problem = MapProblem::of(map);
  KernelBuilder kernel(map, schedule);
  ArrayRef<int64_t> tileShape = ArrayRef(schedule.tile).take_front(2);

  // The other axes vary fastest: tiles that differ only in those often read
  // the same input, as an operand's planes do.
  SmallVector<int64_t> space(problem.axes.begin(), problem.axes.end());
  for (int64_t axis : llvm::seq(map.getType().getRank()))
    if (!llvm::is_contained(problem.axes, axis))
      space.push_back(axis);
  SmallVector<int64_t> shape(tileShape);
  shape.resize(space.size(), 1);
  SmallVector<Value> sizes;
  for (int64_t axis : space)
    sizes.push_back(axis < 0 ? Int(kernel.builder, 1)
                             : kernel.size(kernel.resultView(), axis));

  kernel.forEachTile(sizes, shape, [&](ValueRange origin) {
    SmallVector<Coordinate> at(map.getType().getRank());
    for (auto [index, axis] : llvm::enumerate(space))
      if (axis >= 0)
        at[axis] = {origin[index], index < 2 ? static_cast<int64_t>(index) : -1,
                    shape[index]};
    SmallVector<Value> tiles;
    SmallVector<size_t> counts = loadInputs(kernel, map, at, tileShape, tiles);
    auto type = VectorType::get(tileShape, map.getType().getElementType());
    Value result = kernel.map(tiles, type, [&](ValueRange x) {
      return kernel.inlineCode(
          map.getBody().front(),
          gatherElements(kernel, map.getInputs(), counts, x), at);
    });
    kernel.store(result, at);
  });
  return kernel.finish();
}

/// Coordinates are i32, and one step of the largest tile past the end must fit.
LogicalResult verifySizes(Operation *op) {
  constexpr int64_t kMaxSize = (int64_t{1} << 31) - 4096;
  SmallVector<Type> types(op->getOperandTypes());
  types.push_back(op->getResult(0).getType());
  for (Type type : types)
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      for (int64_t size : tensor.getShape())
        if (size > kMaxSize)
          return emitError(op->getLoc()) << tensor << " has a size of " << size
                                         << "; the limit is " << kMaxSize;
  return success();
}

LogicalResult tileOp(Operation *op) {
  FailureOr<ir::Schedule> schedule = findSchedule(op);
  if (failed(schedule) || failed(verifySizes(op)))
    return failure();
  auto gemm = dyn_cast<ir::GemmOp>(op);
  if (gemm && schedule->splitPrecision && schedule->mma().usesTensorCores)
    if (Problem problem = Problem::of(gemm);
        !problem.operandType(problem.a, schedule->instruction))
      return emitError(op->getLoc())
             << "tensor cores take these operands only once they are split; "
                "run hetero-split-precision before hetero-tile";
  // Packing, split precision and split-K run before tiling or not at all.
  schedule->pack = schedule->splitPrecision = false;
  schedule->splitK = 1;
  FailureOr<ir::Target> target = ir::findTarget(op);
  if (failed(target) || failed(verifySchedule(op, *schedule, *target)))
    return failure();
  if (gemm)
    return GemmTiler(gemm, *schedule).run();
  return tileMap(cast<ir::MapOp>(op), *schedule);
}

struct TilePass : impl::TilePassBase<TilePass> {
  void runOnOperation() override {
    if (failed(copyWhereViewsFail(getOperation())) ||
        failed(fitParameters(getOperation()))) {
      signalPassFailure();
      return;
    }
    SmallVector<Operation *> ops;
    for (Operation &op : getOperation().getOps())
      if (isa<ir::GemmOp, ir::MapOp>(op))
        ops.push_back(&op);
    // Last first, so that each op's inputs still say how they are laid out.
    for (Operation *op : llvm::reverse(ops))
      if (failed(tileOp(op))) {
        signalPassFailure();
        return;
      }
    tile::advanceStage(getOperation(), tile::LoweringStage::Tiled);
    IRRewriter rewriter(&getContext());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(),
                                  getOperation());
  }
};

} // namespace
} // namespace hetero::passes
