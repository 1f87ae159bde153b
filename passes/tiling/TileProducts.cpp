// Every product of a kernel has an accumulator, and one loop over K serves them
// all. For a gated layer whose x is scaled in blocks:
//
//   for each tile (i, j) of this block {
//     %g, %u = for k {
//       %x = load X[i, k];  %s = the scales of X's rows at k
//       yield mma(%x, load G[k, j], %g, %s), mma(%x, load U[k, j], %u, %s)
//     }
//     store map(%u, map(%g) { silu }) { mulf } to Y[i, j]
//   }
//
//  1. The tile's rows and columns are M and N, or N and M with `swap`. The
//     batch and the slices of K are further axes of the grid, with tiles of
//     size 1.
//  2. An operand is loaded or computed once in a step, and converted to the
//     instruction's type. A computed one is then set to zero past K's end.
//     A convolution's windows are loaded from a `tile.im2col` if they can be.
//     Quantised weights are loaded as they are packed (PackedTiles.cpp).
//  3. An operand's scale multiplies the finished sum if it is the same for all
//     of K. Otherwise, on tensor cores, it multiplies the sum of each K step,
//     or of each part of a step that spans several blocks of scales.
//  4. Operands that were split into planes get two more loops around K.
//  5. A product's alpha, beta, C and epilogue make one `tile.map`, which is
//     stored or goes to a later epilogue.
//  6. With `ends`, each group has tiles of its own (TileGroups.cpp). B's batch
//     is the group, and every load and store stops at the group's last row.

#include "passes/tiling/TileProducts.h"

#include "dialects/hetero/Fused.h"
#include "passes/planning/Convolution.h"
#include "passes/planning/Resources.h"
#include "passes/planning/Rewrites.h"
#include "passes/tiling/KernelBuilder.h"
#include "passes/tiling/Kernels.h"
#include "passes/tiling/PackedTiles.h"
#include "passes/tiling/ScaleTables.h"
#include "passes/tiling/TileGroups.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Role;
using Tiles = SmallVector<Value>;

class ProductTiler {
public:
  ProductTiler(Operation *op, const ir::Schedule &schedule)
      : op(op), products(ir::productsOf(op)), schedule(schedule),
        problem(Problem::of(op)), kernel(op, schedule), builder(kernel.builder),
        rowRole(schedule.swap ? Role::N : Role::M),
        columnRole(schedule.swap ? Role::M : Role::N),
        accumulatorType(VectorType::get({schedule.tile[0], schedule.tile[1]},
                                        problem.accumulatorType)),
        depth(builder, Value()), partDepth(scaledPartDepth(schedule, problem)) {
  }

  LogicalResult run();

private:
  /// The axes of the grid, by rule 1.
  struct Space {
    SmallVector<Role> roles;
    SmallVector<Value> sizes;
    SmallVector<int64_t> tileShape;
  };

  // In these, `side` is 0 for the tile's left operand and 1 for its right.
  const Matrix &matrixOf(int64_t side) const {
    return (side == 0) != schedule.swap ? problem.a : problem.b;
  }
  ProductOperand operandOf(ir::GemmOp gemm, int64_t side) const {
    return ProductOperand::of(gemm, schedule.swap ? 1 - side : side);
  }
  Value loadOperand(const ProductOperand &operand, int64_t side);
  Value computeScale(const ProductOperand &operand, int64_t side,
                     bool isTable = false);
  SmallVector<Tiles> computeStepScales(bool areTables);
  Value scaleSum(ir::GemmOp gemm, Value sum, Value hasTerms);

  Space makeSpace();
  Value &originOf(Role role) { return origins[llvm::to_underlying(role)]; }
  SmallVector<Coordinate> place(ArrayRef<Role> roles, Role rows, Role columns,
                                ArrayRef<int64_t> shape);
  std::pair<Int, Int> rangeOfK(Int size, Value slices);
  SmallVector<Tiles> loadPart(std::array<Value, 2> planes,
                              ValueRange fromTables, bool isFirst);
  Tiles multiplyStep(ValueRange accumulators, std::array<Value, 2> planes,
                     ValueRange fromTables = {});
  Tiles accumulateOverK(ValueRange accumulators, Int begin, Int end,
                        std::array<Value, 2> planes);
  Tiles accumulateOverPlanes(ValueRange accumulators, Int begin, Int end);
  Value finishProduct(ir::GemmOp gemm, Value accumulator, Value alpha,
                      ArrayRef<Coordinate> at);
  void computeTile(Int size, Value slices, Value alpha);

  Operation *op;
  SmallVector<ir::GemmOp> products;
  const ir::Schedule &schedule;
  Problem problem;
  KernelBuilder kernel;
  Builder &builder;
  Role rowRole, columnRole;
  VectorType accumulatorType;
  Int depth; ///< The size of K.
  int64_t partDepth;
  std::array<Value, 6> origins;
  Value endOfRows; ///< Of the tile's group, if there are groups.
};

/// The tensor that is read for an operand which the kernel does not compute.
const OperandTensor &tensorOf(const ProductOperand &operand) {
  if (operand.scaled)
    return *operand.scaled;
  return operand;
}

TypedValue<tile::ViewType> viewWindows(KernelBuilder &kernel,
                                       const Im2colOperand &windows) {
  auto image = kernel.view(windows.image->get(), /*padded=*/false);
  auto builder =
      Builder::atBlockBegin(kernel.builder.getLoc(), image.getParentBlock());
  return windows.im2col.build(builder, image,
                              windows.roles.front() == Role::Batch);
}

SmallVector<Coordinate> ProductTiler::place(ArrayRef<Role> roles, Role rows,
                                            Role columns,
                                            ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(roles, [&](Role role) {
    int64_t axis = role == rows ? 0 : role == columns ? 1 : -1;
    return Coordinate{originOf(role), axis, axis < 0 ? 1 : shape[axis],
                      role == Role::M ? endOfRows : Value()};
  });
}

/// The range of K for this split-K slice. Each slice has a whole number of K
/// steps, and those numbers differ by at most one.
std::pair<Int, Int> ProductTiler::rangeOfK(Int size, Value slices) {
  if (!slices || getConstantIntValue(slices) == 1)
    return {Int(builder, 0), size};
  Int steps = size.ceilDiv(schedule.tile[2]);
  auto [each, extra] = divide(builder, steps, {builder, slices}, schedule);
  auto start = [&](Int slice) {
    Int even = slice * each;
    return (even + slice.min(extra)) * schedule.tile[2];
  };
  Int slice(builder, originOf(Role::Slice));
  return {start(slice), start(slice + 1)};
}

/// Rule 2.
Value ProductTiler::loadOperand(const ProductOperand &operand, int64_t side) {
  const Matrix &matrix = matrixOf(side);
  SmallVector<int64_t> shape = {schedule.tile[side], schedule.tile[side]};
  shape[1 - side] = partDepth;
  bool isComputed = matrix.isComputed(schedule);
  const OperandTensor &source = isComputed ? operand : tensorOf(operand);
  std::optional<Im2colOperand> windows;
  if (matrix.isViewedAsIm2col(schedule))
    windows = Im2colOperand::match(operand);
  SmallVector<Coordinate> at = place(windows ? windows->roles : source.roles,
                                     side == 0 ? rowRole : Role::K,
                                     side == 0 ? Role::K : columnRole, shape);
  // A step's later parts may lie wholly past the end of K.
  for (Coordinate &coordinate : at)
    if (coordinate.tileAxis == 1 - side)
      coordinate.extent = schedule.tile[2];
  Value tile =
      matrix.isUnpacked(schedule) ? decodeOperand(kernel, operand, at, shape)
      : isComputed
          ? kernel.computeMap(operand.map, at, shape)
          : kernel.load(windows ? viewWindows(kernel, *windows)
                                : kernel.view(source.get(), /*padded=*/false),
                        at, shape);
  Type type = problem.operandType(matrix, schedule.instruction);
  std::optional<int64_t> size = getConstantIntValue(depth.get());
  bool overhangs = isComputed && (!size || *size % schedule.tile[2] != 0);
  if (type == tile::tileTypeOf(tile).getElementType() && !overhangs)
    return tile;
  return kernel.map(tile, VectorType::get(shape, type), [&](ValueRange x) {
    Value element = ir::convertScalar(builder, builder.getLoc(), x[0], type,
                                      source.isUnsigned);
    if (!overhangs)
      return element;
    Int k = Int(builder, originOf(Role::K)) +
            builder.getBlock()->getArgument(1 - side);
    return Value(arith::SelectOp::create(builder, k < depth, element,
                                         zeroOf(builder, type)));
  });
}

/// The scale of `operand` at the current K, for each element of an accumulator.
/// It is what the operand's map makes of a 1. A table has K steps for columns.
Value ProductTiler::computeScale(const ProductOperand &operand, int64_t side,
                                 bool isTable) {
  SmallVector<int64_t> shape = {schedule.tile[0],
                                isTable ? kTableColumns : schedule.tile[1]};
  SmallVector<Coordinate> at = place(operand.roles, rowRole, columnRole, shape);
  for (auto [role, coordinate] : llvm::zip(operand.roles, at))
    if (isTable && role == Role::K)
      coordinate = {coordinate.origin,
                    1,
                    kTableColumns,
                    {},
                    tableSpacing(schedule, partDepth)};
    else if (matrixOf(side).hasOneScale(schedule.tile[side]))
      coordinate = {coordinate.origin};
  // The rows that are in no group have no scale of B.
  if (Value ends = products.front().getEnds())
    for (auto [role, coordinate] : llvm::zip(operand.roles, at))
      if (role == Role::Batch)
        coordinate.end = kernel.sizeOfTensor(ends, 0);
  Value scale =
      kernel.computeMap(operand.map, at, shape, tensorOf(operand).use);
  // A thread of a GPU needs few different scales, and loads each once.
  return schedule.mma().isSingleThreaded
             ? scale
             : tile::KeepOp::create(builder, scale.getType(), scale)
                   .getResult();
}

/// For each product, the scales that apply to the sum of this K step: those
/// that come as tables, or else the others.
SmallVector<Tiles> ProductTiler::computeStepScales(bool areTables) {
  SmallVector<Tiles> scales(products.size());
  for (int64_t side : {0, 1}) {
    if (!matrixOf(side).isScaledEachStep(schedule) ||
        hasScaleTable(schedule, matrixOf(side), side) != areTables)
      continue;
    DenseMap<Value, Value> known;
    for (auto [gemm, own] : llvm::zip(products, scales)) {
      ProductOperand operand = operandOf(gemm, side);
      Value &scale = known[operand.get()];
      if (!scale)
        scale = computeScale(operand, side, areTables);
      own.push_back(scale);
    }
  }
  return scales;
}

/// For each product, the A, B and scale of the part of a step at the current K.
SmallVector<Tiles> ProductTiler::loadPart(std::array<Value, 2> planes,
                                          ValueRange fromTables, bool isFirst) {
  std::array<DenseMap<Value, Value>, 2> loaded;
  SmallVector<Tiles> operands(products.size());
  for (auto [gemm, tiles] : llvm::zip(products, operands))
    for (int64_t side : {0, 1}) {
      originOf(Role::Plane) = planes[side];
      ProductOperand operand = operandOf(gemm, side);
      Value &tile = loaded[side][operand.get()];
      if (!tile)
        tile = loadOperand(operand, side);
      tiles.push_back(tile);
    }
  // The scales come before the products, which then hide their loads.
  SmallVector<Tiles> factors = computeStepScales(/*areTables=*/false);
  for (auto [own, column] : llvm::zip(factors, fromTables))
    own.push_back(column);
  // Past the end of K the sum is zero, but its scale could be anything.
  Value isInside =
      isFirst ? Value() : (Int(builder, originOf(Role::K)) < depth).get();
  for (auto [tiles, own] : llvm::zip(operands, factors))
    tiles.push_back(
        own.empty() ? Value()
                    : multiplyTiles(kernel, own, accumulatorType, isInside));
  return operands;
}

Tiles ProductTiler::multiplyStep(ValueRange accumulators,
                                 std::array<Value, 2> planes,
                                 ValueRange fromTables) {
  Int start(builder, originOf(Role::K));
  SmallVector<SmallVector<Tiles>> parts;
  for (int64_t k = 0; k < schedule.tile[2]; k += partDepth) {
    originOf(Role::K) = k == 0 ? start : start + k;
    parts.push_back(loadPart(planes, fromTables, k == 0));
    if (!fromTables.empty())
      fromTables = fromTables.drop_front(products.size());
  }
  auto isUnsigned = [&](Value tile, int64_t side) {
    return tile::tileTypeOf(tile).getElementType().isInteger(8) &&
           matrixOf(side).isUnsigned;
  };
  bool sumsInI32 =
      problem.accumulatorType.isF32() &&
      problem.operandType(problem.a, schedule.instruction).isInteger();
  Tiles sums = accumulators;
  for (auto [product, sum] : llvm::enumerate(sums))
    for (const SmallVector<Tiles> &part : parts) {
      const Tiles &tiles = part[product];
      sum = tile::MmaOp::create(
          builder, tiles[0], tiles[1], sum, tiles[2], isUnsigned(tiles[0], 0),
          isUnsigned(tiles[1], 1), schedule.flush || tiles[2] || sumsInI32,
          /*async=*/false,
          tile::InstructionAttr::get(builder.getContext(),
                                     schedule.instruction));
    }
  return sums;
}

Tiles ProductTiler::accumulateOverK(ValueRange accumulators, Int begin, Int end,
                                    std::array<Value, 2> planes) {
  if (hasScaleTable(schedule, matrixOf(0), 0) ||
      hasScaleTable(schedule, matrixOf(1), 1))
    return loopWithScaleTables(
        kernel, schedule, begin, end, partDepth, accumulators,
        [&](Int k) {
          // A table past the end is never read. Moving it to row 0 keeps LLVM
          // from holding each row's address in registers all through the loop.
          llvm::SaveAndRestore restore(origins);
          originOf(rowRole) = (k < end).select({builder, originOf(rowRole)}, 0);
          originOf(Role::K) = k;
          return computeStepScales(/*areTables=*/true);
        },
        [&](Int k, ValueRange carried, ValueRange scales) {
          originOf(Role::K) = k;
          return multiplyStep(carried, planes, scales);
        });
  return emitFor(builder, begin, end, Int(builder, schedule.tile[2]),
                 accumulators, [&](Int k, ValueRange carried) {
                   originOf(Role::K) = k;
                   return multiplyStep(carried, planes);
                 });
}

/// Adds up plane i times plane j, for i + j from the greatest down to 0. Bytes
/// thus go by Horner's rule, and floats from the smallest terms up.
Tiles ProductTiler::accumulateOverPlanes(ValueRange accumulators, Int begin,
                                         Int end) {
  Int zero(builder, 0), one(builder, 1), planes(builder, problem.planes);
  auto addWeight = [&](Int round, ValueRange outer) -> Tiles {
    Tiles scaled = outer;
    if (problem.accumulatorType.isInteger())
      for (Value &tile : scaled)
        tile = kernel.map(tile, accumulatorType, [&](ValueRange x) {
          return Int(builder, x[0]) << 8;
        });
    Int pairs = planes - round;
    return emitFor(
        builder, zero, pairs, one, scaled, [&](Int i, ValueRange inner) {
          return accumulateOverK(inner, begin, end, {i, pairs - 1 - i});
        });
  };
  return emitFor(builder, zero, planes, one, accumulators, addWeight);
}

/// Multiplies in the scales that are the same for all of K.
Value ProductTiler::scaleSum(ir::GemmOp gemm, Value sum, Value hasTerms) {
  Tiles tiles = {sum};
  for (int64_t side : {0, 1})
    if (matrixOf(side).isScaledAtEnd())
      tiles.push_back(computeScale(operandOf(gemm, side), side));
  if (tiles.size() == 1)
    return sum;
  Value scale = multiplyTiles(kernel, ValueRange(tiles).drop_front(),
                              accumulatorType, hasTerms);
  return multiplyTiles(kernel, {scale, sum}, accumulatorType);
}

/// Rule 5.
Value ProductTiler::finishProduct(ir::GemmOp gemm, Value accumulator,
                                  Value alpha, ArrayRef<Coordinate> at) {
  ArrayRef<int64_t> shape = accumulatorType.getShape();
  VectorType type = accumulatorType.clone(gemm.getType().getElementType());
  bool hasEpilogue = !gemm.getEpilogue().empty();
  if (!alpha && !gemm.getC() && !hasEpilogue && type == accumulatorType)
    return accumulator;

  Value beta = gemm.getBeta() ? kernel.scalar(gemm.getBeta()) : Value();
  Tiles tiles = {accumulator};
  if (gemm.getC())
    tiles.push_back(kernel.load(kernel.view(gemm.getC(), true), at, shape,
                                beta ? isNonZero(builder, beta) : Value()));
  size_t leading = tiles.size();
  SmallVector<size_t> counts = kernel.loadInputs(
      gemm.getInputs(), gemm.getInputAxesAttr(), at, shape, tiles);
  return kernel.map(tiles, type, [&](ValueRange x) {
    Value value = alpha ? multiply(builder, alpha, x[0]) : x[0];
    if (gemm.getC())
      value = addScaled(builder, value, beta, x[1]);
    if (!hasEpilogue)
      return ir::convertScalar(builder, builder.getLoc(), value,
                               type.getElementType());
    SmallVector<Value> arguments = {value};
    arguments.append(
        kernel.gatherElements(gemm.getInputs(), counts, x.drop_front(leading)));
    return kernel.inlineCode(gemm.getEpilogue().front(), arguments, at);
  });
}

/// A product with a vector lacks M or N, which then has size 1.
ProductTiler::Space ProductTiler::makeSpace() {
  SmallVector<Role> ofResult = products.front().getRolesOfResult();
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

/// The body of the loop over tiles, which multiplies `size` elements of K.
void ProductTiler::computeTile(Int size, Value slices, Value alpha) {
  auto [begin, end] = rangeOfK(size, slices);
  Tiles sums(products.size(), zeroOf(builder, accumulatorType));
  sums = problem.planes > 1 ? accumulateOverPlanes(sums, begin, end)
                            : accumulateOverK(sums, begin, end, {});
  // As in BLAS, K = 0 ignores alpha, even an infinite one, and so the scales.
  Value hasTerms = alpha || problem.a.scale || problem.b.scale
                       ? (begin < end).get()
                       : Value();
  if (alpha)
    alpha = builder.createOrFold<arith::SelectOp>(
        hasTerms, alpha, zeroOf(builder, alpha.getType()));
  originOf(Role::K) = begin;
  SmallVector<Coordinate> at =
      place(products.front().getRolesOfResult(), rowRole, columnRole,
            accumulatorType.getShape());
  // Each result loads what it needs after the store before it, since a tile is
  // loaded only where it is consumed.
  std::function<Value(Value)> finish = [&](Value result) {
    auto gemm = result.getDefiningOp<ir::GemmOp>();
    for (Value input : gemm.getInputs())
      if (ir::isFusedValue(input))
        kernel.define(input, finish(input));
    Value sum = sums[llvm::find(products, gemm) - products.begin()];
    return finishProduct(gemm, scaleSum(gemm, sum, hasTerms), alpha, at);
  };
  for (auto [index, result] : llvm::enumerate(ir::storedValuesOf(op)))
    kernel.store(finish(result), at, index);
}

LogicalResult ProductTiler::run() {
  ir::GemmOp first = products.front();
  SmallVector<Role> rolesOfA = first.getRolesOfA();
  depth = kernel.sizeOfTensor(first.getA(),
                              llvm::find(rolesOfA, Role::K) - rolesOfA.begin());
  // As in BLAS, alpha = 0 reads neither A nor B.
  Value alpha = first.getAlpha() ? kernel.scalar(first.getAlpha()) : Value();
  Int size =
      alpha ? Int(builder, isNonZero(builder, alpha)).select(depth, 0) : depth;

  Space space = makeSpace();
  const Role *sliceAxis = llvm::find(space.roles, Role::Slice);
  Value slices = sliceAxis == space.roles.end()
                     ? Value()
                     : space.sizes[sliceAxis - space.roles.begin()];
  auto computeAt = [&](ValueRange origin, Int terms) {
    for (auto [role, value] : llvm::zip_equal(space.roles, origin))
      originOf(role) = value;
    computeTile(terms, slices, alpha);
  };
  if (first.getEnds())
    forEachTileOfGroups(kernel, schedule, first.getEnds(), space.sizes,
                        space.tileShape, [&](const GroupTile &tile) {
                          originOf(Role::Batch) = tile.group;
                          endOfRows = tile.endOfRows;
                          computeAt(tile.origin,
                                    tile.isInGroup.select(size, 0));
                        });
  else
    kernel.forEachTile(space.sizes, space.tileShape,
                       [&](ValueRange origin) { computeAt(origin, size); });
  return kernel.finish();
}

} // namespace

LogicalResult tileProducts(Operation *op, const ir::Schedule &schedule) {
  return ProductTiler(op, schedule).run();
}

} // namespace hetero::passes
