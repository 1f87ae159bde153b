#include "passes/planning/Problem.h"

#include "dialects/hetero/CodeSize.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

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

int64_t sizeOf(Value tensor, ArrayRef<Role> roles, Role role) {
  const Role *found = llvm::find(roles, role);
  return found == roles.end() ? 1
                              : ir::expectedSize(tensor, found - roles.begin());
}

void transpose(Matrix &matrix) {
  if (matrix.major == Major::M || matrix.major == Major::N)
    matrix.major = matrix.major == Major::M ? Major::N : Major::M;
}

} // namespace

int64_t Matrix::bytes() const { return ir::elementBytes(type); }

Problem Problem::of(ir::GemmOp gemm) {
  SmallVector<Role> rolesOfA = gemm.getRolesOfA();
  SmallVector<Role> roles = gemm.getRolesOfResult();
  Value result = gemm.getResult();
  Problem problem{
      .batch = sizeOf(result, roles, Role::Batch),
      .m = sizeOf(result, roles, Role::M),
      .n = sizeOf(result, roles, Role::N),
      .k = sizeOf(gemm.getA(), rolesOfA, Role::K),
      .a = describe(gemm.getA(), rolesOfA, gemm.getUnsignedA()),
      .b = describe(gemm.getB(), gemm.getRolesOfB(), gemm.getUnsignedB()),
      .result = describe(result, roles, false),
      .accumulatorType = gemm.getAccumulatorType(),
      .precision = gemm.getPrecision(),
      .planes = sizeOf(gemm.getA(), rolesOfA, Role::Plane),
      .slices = sizeOf(result, roles, Role::Slice)};
  // TMA writes whole vectors, so rows must end on one.
  problem.result.aligned = !problem.result.isCut;
  gemm.getEpilogue().walk([&](Operation *op) {
    // Functions such as exp become about a dozen instructions.
    problem.epilogueOps +=
        op->getName().getDialectNamespace() == "math" ? 12 : 1;
  });
  problem.codeSize = ir::codeSize(gemm.getEpilogue());
  problem.epilogueTensors =
      llvm::count_if(gemm.getInputs().getTypes(), llvm::IsaPred<TensorType>) +
      (gemm.getC() ? 1 : 0);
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
          .isVector = operand.isVector};
}

std::optional<Matrix> Problem::packed(const Matrix &operand,
                                      const ir::Schedule &schedule) const {
  Instruction instruction = schedule.instruction;
  Matrix fit = operand;
  fit.aligned = true;
  fit.isCut = false;
  if (Type type = operandType(operand, instruction))
    fit.type = type;
  fit.isUnsigned &= fit.type == operand.type;
  if (!schedule.mma().readsAcrossK(fit.bytes()) || fit.major == Major::None)
    fit.major = Major::K;
  // cp.async fetches all of a vector, even if it keeps only a part.
  bool reachable =
      operand.aligned && (!operand.isCut || schedule.copy == ir::Copy::Tma);
  if (reachable && fit.type == operand.type && fit.major == operand.major)
    return std::nullopt;
  return fit;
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
  if (schedule.splitK > 1 && slices == 1) {
    next.slices = schedule.splitK;
    next.result = {.type = accumulatorType,
                   .major = b.isVector ? Major::M : Major::N,
                   .aligned = true,
                   .isVector = result.isVector};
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
  for (int64_t axis = 0; axis < rank; ++axis) {
    int64_t size = ir::expectedSize(result, axis);
    problem.elements =
        llvm::SaturatingMultiply<uint32_t>(problem.elements, size);
    if (axis != columns && (map.getType().getDimSize(axis) != 1 || rows < 0))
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
