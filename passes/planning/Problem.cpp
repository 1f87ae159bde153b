#include "passes/planning/Problem.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Fused.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/planning/Convolution.h"
#include "passes/planning/Groups.h"
#include "passes/planning/Resources.h"
#include "passes/planning/Slope.h"
#include "llvm/ADT/SmallPtrSet.h"

using namespace mlir;

namespace hetero::passes {
namespace {

using ir::Instruction;
using ir::Role;

Matrix describe(Value tensor, ArrayRef<Role> roles, bool isUnsigned) {
  ir::ViewAttr view = ir::viewOf(tensor);
  Role unit = view.getUnit() < 0 ? Role::Batch : roles[view.getUnit()];
  return {.type = getElementTypeOrSelf(tensor),
          .isUnsigned = isUnsigned,
          .major = unit == Role::M   ? Major::M
                   : unit == Role::N ? Major::N
                   : unit == Role::K ? Major::K
                                     : Major::None,
          .aligned = view.getAligned(),
          .isVector = llvm::count_if(
                          roles, [](Role role) { return role >= Role::M; }) < 2,
          .isCut = !view.getWhole() && !ir::isTemporary(tensor)};
}

/// As the first input that runs along both of its axes lies in memory. If there
/// is none, it is as good as strided.
Matrix describeComputed(const ProductOperand &operand) {
  ir::MapOp map = operand.map;
  Matrix matrix = describe(map, operand.roles, operand.isUnsigned);
  matrix.major = Major::None;
  matrix.aligned = false;
  for (auto [index, input] : llvm::enumerate(map.getInputs())) {
    SmallVector<Role> roles;
    for (int64_t axis : map.getAxesOfInput(index))
      roles.push_back(axis < 0 ? Role::Batch : operand.roles[axis]);
    if (roles.empty())
      continue;
    if (Matrix own = describe(input, roles, false); !own.isVector) {
      matrix.major = own.major;
      matrix.aligned = own.aligned;
      break;
    }
  }
  return matrix;
}

/// The most neighbours along `axis` for which `map` can gather by vectors.
int64_t longestRun(ir::MapOp map, int64_t axis) {
  auto ofLeaf = [&](Value value) -> std::optional<Slope> {
    if (auto index = value.getDefiningOp<ir::IndexOp>())
      return Slope{std::cmp_equal(index.getAxis(), axis) ? 1 : 0};
    return value.getDefiningOp() ? std::nullopt : std::optional(Slope{0});
  };
  int64_t run = ShapedType::isDynamic(map.getType().getDimSize(axis))
                    ? Slope::kEndless
                    : map.getType().getDimSize(axis);
  for (auto gather : map.getBody().getOps<ir::ExtractOp>()) {
    Value tensor =
        map.getInputs()[cast<BlockArgument>(gather.getTensor()).getArgNumber()];
    Slope slope = slopeInMemory(gather.getIndices(),
                                ir::viewOf(tensor).getUnit(), ofLeaf);
    run = std::min(run, suitsVectors(slope) ? slope.run : 0);
  }
  return run;
}

void describeRuns(OperandCode &code, const ProductOperand &operand) {
  // Shorter ones leave a vector with more than two pieces.
  int64_t longest = 6;
  for (auto [axis, role] : llvm::enumerate(operand.roles))
    if (int64_t run = longestRun(operand.map, static_cast<int64_t>(axis));
        role >= Role::M && run > longest) {
      longest = run;
      code.hasRunsAlongK = role == Role::K;
    }
}

/// Makes `matrix` lie as the `tile.im2col` of its image does.
void describeIm2col(Matrix &matrix, const Im2colOperand &windows) {
  const tile::Im2col &im2col = windows.im2col;
  ir::ViewAttr image = ir::viewOf(windows.image->get());
  if (windows.hasChannelsLast && image.getUnit() == im2col.channelAxis) {
    matrix.major = Major::K;
    matrix.aligned = image.getAligned() &&
                     im2col.channels * matrix.bytes() % ir::kVectorBytes == 0;
  }
  matrix.isCut = false;
  double repeats = 1;
  for (const tile::Im2col::Spatial &axis : im2col.spatial)
    repeats *= static_cast<double>(axis.positions * axis.taps) /
               static_cast<double>(axis.size);
  matrix.code->makesWindows = true;
  matrix.im2col = {im2col.channels, std::max(repeats, 1.0),
                   windows.hasChannelsLast, im2col.suitsTma()};
}

Matrix describe(const ProductOperand &operand) {
  if (!operand.map)
    return describe(operand.get(), operand.roles, operand.isUnsigned);
  const auto &scaled = operand.scaled;
  Matrix matrix =
      scaled ? describe(scaled->get(), scaled->roles, scaled->isUnsigned)
             : describeComputed(operand);
  matrix.code = OperandCode::of(operand.map);
  matrix.packedForm = PackedForm::of(operand);
  if (matrix.code->gathers && !matrix.packedForm)
    describeRuns(*matrix.code, operand);
  if (scaled)
    matrix.scale = scaled->block;
  if (std::optional<Im2colOperand> windows = Im2colOperand::match(operand))
    describeIm2col(matrix, *windows);
  return matrix;
}

/// All the As (`side` 0) or Bs of `products`.
Matrix describe(ArrayRef<ir::GemmOp> products, int64_t side) {
  Matrix matrix = describe(ProductOperand::of(products.front(), side));
  SmallPtrSet<Value, 4> different;
  for (ir::GemmOp gemm : products)
    different.insert(gemm->getOperand(side));
  matrix.count = different.size();
  return matrix;
}

int64_t countInstructions(Region &code) {
  int64_t count = 0;
  // Functions such as exp become about a dozen instructions.
  code.walk([&](Operation *op) {
    count += op->getName().getDialectNamespace() == "math" ? 12 : 1;
  });
  return count;
}

int64_t countTensorsInMemory(ValueRange values) {
  return llvm::count_if(values, [](Value value) {
    return isa<TensorType>(value.getType()) && !ir::isFusedValue(value);
  });
}

int64_t sizeOf(Value tensor, ArrayRef<Role> roles, Role role) {
  const Role *found = llvm::find(roles, role);
  return found == roles.end() ? 1
                              : ir::expectedSize(tensor, found - roles.begin());
}

/// `fit`, if copying the image of `windows` can make them that. To reorder K,
/// the `other` operand must be copied too.
std::optional<Matrix> withPackedImage(const Matrix &windows, Matrix fit,
                                      const Matrix &other) {
  if (!fit.im2col || fit.im2col->channels * fit.bytes() % ir::kVectorBytes)
    return std::nullopt;
  if (!std::exchange(fit.im2col->hasChannelsLast, true) && other.code &&
      (other.scale || other.code->makesWindows))
    return std::nullopt;
  fit.major = Major::K;
  return fit == windows ? std::nullopt : std::optional(fit);
}

void transpose(Matrix &matrix) {
  if (matrix.major == Major::M || matrix.major == Major::N)
    matrix.major = matrix.major == Major::M ? Major::N : Major::M;
}

} // namespace

int64_t Matrix::bytes() const { return ir::elementBytes(type); }

bool Matrix::isViewedAsIm2col(const ir::Schedule &schedule) const {
  return im2col && im2col->hasChannelsLast && !schedule.mma().isSingleThreaded;
}

bool Matrix::isScaledEachStep(const ir::Schedule &schedule) const {
  return scale && scale->depth != 0 && schedule.mma().usesTensorCores;
}

OperandCode OperandCode::of(ir::MapOp map) {
  // A gather also compares its indices, and multiplies them by strides.
  constexpr int64_t kGatherInstructions = 8;
  int64_t gathers = llvm::range_size(map.getBody().getOps<ir::ExtractOp>());
  return {.instructions =
              countInstructions(map.getBody()) + gathers * kGatherInstructions,
          .size = ir::codeSize(map.getBody()),
          .tensors = countTensorsInMemory(map.getInputs()),
          .gathers = gathers > 0,
          .makesWindows = passes::makesWindows(map)};
}

bool Problem::describesAllOf(Operation *op) {
  SmallVector<ir::GemmOp> products = ir::productsOf(op);
  auto operands = [&](int64_t side) {
    return llvm::map_to_vector<2>(products, [&](ir::GemmOp gemm) {
      return describe(ProductOperand::of(gemm, side));
    });
  };
  auto results = llvm::map_to_vector<2>(op->getResults(), [&](Value result) {
    return describe(result, products.front().getRolesOfResult(), false);
  });
  return llvm::all_equal(operands(0)) && llvm::all_equal(operands(1)) &&
         llvm::all_equal(results);
}

int64_t Problem::accumulatorBytes(const ir::Schedule &schedule) const {
  return ir::elementBytes(accumulatorType) * products +
         (isScaledEachStep(schedule)
              ? scaledSumBytes(schedule, scaledPartDepth(schedule, *this) <
                                             schedule.tile[2])
              : 0);
}

Problem Problem::of(Operation *op) {
  SmallVector<ir::GemmOp> products = ir::productsOf(op);
  ir::GemmOp gemm = products.front();
  SmallVector<Role> rolesOfA = gemm.getRolesOfA();
  SmallVector<Role> roles = gemm.getRolesOfResult();
  Value result = op->getResult(0);
  Problem problem{.batch = sizeOf(result, roles, Role::Batch),
                  .m = sizeOf(result, roles, Role::M),
                  .n = sizeOf(result, roles, Role::N),
                  .k = sizeOf(gemm.getA(), rolesOfA, Role::K),
                  .a = describe(products, 0),
                  .b = describe(products, 1),
                  .result = describe(result, roles, false),
                  .accumulatorType = gemm.getAccumulatorType(),
                  .precision = gemm.getPrecision(),
                  .planes = sizeOf(gemm.getA(), rolesOfA, Role::Plane),
                  .slices = sizeOf(result, roles, Role::Slice),
                  .products = std::ssize(products)};
  problem.result.count = op->getNumResults();
  // TMA writes whole vectors, so rows must end on one.
  problem.result.aligned = !problem.result.isCut;
  for (ir::GemmOp each : products) {
    problem.epilogueOps += countInstructions(each.getEpilogue());
    problem.codeSize += ir::codeSize(each.getEpilogue());
    problem.epilogueTensors +=
        countTensorsInMemory(each.getInputs()) + (each.getC() ? 1 : 0);
  }
  if (gemm.getEnds())
    describeGroups(problem, ir::expectedSize(gemm.getEnds(), 0));
  auto function = gemm->getParentOfType<func::FuncOp>();
  problem.mayUseWorkspace =
      !function || !function->hasAttr(ir::kNoWorkspaceAttrName);
  return problem;
}

Type Problem::operandType(const Matrix &operand,
                          Instruction instruction) const {
  return ir::MatrixInstruction::of(instruction)
      .operandType(operand.type, {a.type, b.type, accumulatorType,
                                  precision == ir::Precision::Tf32});
}

Matrix Problem::planesOf(const Matrix &operand) const {
  MLIRContext *context = accumulatorType.getContext();
  bool bytes = accumulatorType.isInteger();
  bool keepsOrder = !bytes && operand.major != Major::None;
  return {.type = bytes ? Type(IntegerType::get(context, 8))
                        : BFloat16Type::get(context),
          .isUnsigned = bytes,
          .major = keepsOrder ? operand.major : Major::K,
          .aligned = true,
          .isVector = operand.isVector,
          .count = operand.count};
}

std::optional<Matrix> Problem::packed(const Matrix &operand,
                                      const ir::Schedule &schedule) const {
  if (operand.isUnpacked(schedule))
    return std::nullopt;
  Instruction instruction = schedule.instruction;
  Matrix fit = operand;
  fit.aligned = true;
  fit.isCut = false;
  if (Type type = operandType(operand, instruction))
    fit.type = type;
  fit.isUnsigned &= fit.type == operand.type;
  if (operand.code && operand.code->makesWindows)
    return withPackedImage(operand, fit, &operand == &a ? b : a);
  if (!schedule.mma().readsAcrossK(fit.bytes()) || fit.major == Major::None)
    fit.major = Major::K;
  // A scale stays apart from narrow elements, and is otherwise packed with
  // them.
  bool isComputed = operand.isComputed(schedule);
  if (isComputed || fit.bytes() > 2) {
    fit.code.reset();
    fit.scale.reset();
    fit.packedForm.reset();
  }
  // cp.async fetches all of a vector, even if it keeps only a part.
  bool reachable =
      operand.aligned && (!operand.isCut || schedule.copy == ir::Copy::Tma);
  if (reachable && !isComputed && fit.type == operand.type &&
      fit.major == operand.major && !reordersK(schedule))
    return std::nullopt;
  return fit;
}

bool Problem::reordersK(const ir::Schedule &schedule) const {
  return llvm::any_of(std::array{&a, &b}, [&](const Matrix *operand) {
    return operand->im2col && !operand->im2col->hasChannelsLast &&
           packed(*operand, schedule);
  });
}

Problem Problem::scheduled(const ir::Schedule &schedule) const {
  Problem next = *this;
  if (schedule.splitPrecision && planes == 1) {
    next.a = planesOf(a);
    next.b = planesOf(b);
    next.planes = numPlanes();
  }
  if (schedule.pack) {
    Matrix packedA = next.packed(next.a, schedule).value_or(next.a);
    next.b = next.packed(next.b, schedule).value_or(next.b);
    next.a = packedA;
  }
  for (Matrix *operand : {&next.a, &next.b})
    if (const auto &form = operand->packedForm;
        form && operand->isUnpacked(schedule)) {
      operand->major = form->inputs.front().major;
      operand->aligned = form->inputs.front().aligned;
      operand->code = form->code;
    }
  if (schedule.splitK > 1 && slices == 1) {
    next.slices = schedule.splitK;
    next.result = {.type = accumulatorType,
                   .major = b.isVector ? Major::M : Major::N,
                   .aligned = true,
                   .isVector = result.isVector,
                   .count = products};
    next.epilogueOps = next.epilogueTensors = next.codeSize = 0;
  }
  if (schedule.swap) {
    std::swap(next.m, next.n);
    std::swap(next.a, next.b);
    for (Matrix *matrix : {&next.a, &next.b, &next.result})
      transpose(*matrix);
  }
  return next;
}

MapProblem MapProblem::of(ir::MapOp map) {
  Value result = map.getResult();
  int64_t rank = map.getType().getRank();
  ir::ViewAttr view = ir::viewOf(result);
  MapProblem problem{.resultBytes = ir::elementBytes(map.getType()),
                     .aligned = view.getWhole() || ir::isTemporary(result),
                     .codeSize = ir::codeSize(map.getBody())};
  auto &[rows, columns] = problem.axes;
  columns = view.getUnit() >= 0 ? view.getUnit() : rank - 1;
  // The rows are the last other axis that is long enough to fill a tile.
  auto lengthOf = [&](int64_t axis) {
    constexpr int64_t kEnoughRows = 16;
    int64_t size = map.getType().getDimSize(axis);
    return ShapedType::isDynamic(size) ? kEnoughRows
                                       : std::min(size, kEnoughRows);
  };
  for (int64_t axis = 0; axis < rank; ++axis) {
    int64_t size = ir::expectedSize(result, axis);
    problem.elements =
        llvm::SaturatingMultiply<uint32_t>(problem.elements, size);
    if (axis != columns && (rows < 0 || lengthOf(axis) >= lengthOf(rows)))
      rows = axis;
  }
  for (auto [index, input] : llvm::enumerate(map.getInputs())) {
    ArrayRef<int64_t> axes = map.getAxesOfInput(index);
    if (axes.empty())
      continue;
    const int64_t *summed = llvm::find(axes, ir::kSummedAxis);
    problem.reads += summed == axes.end()
                         ? 1
                         : ir::expectedSize(input, summed - axes.begin());
    if (ir::isGathered(axes))
      continue;
    ir::ViewAttr inputView = ir::viewOf(input);
    problem.aligned &= inputView.getWhole() || ir::isTemporary(input);
    int64_t along = inputView.getUnit() < 0 ? -1 : axes[inputView.getUnit()];
    if (along >= 0 && along != columns && llvm::is_contained(axes, columns) &&
        !std::exchange(problem.transposes, true))
      rows = along;
  }
  for (auto [size, axis] : llvm::zip(problem.sizes, problem.axes))
    size = axis < 0 ? 1 : ir::expectedSize(result, axis);
  return problem;
}

} // namespace hetero::passes
