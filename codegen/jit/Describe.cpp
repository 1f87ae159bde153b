#include "codegen/jit/Describe.h"

#include "codegen/jit/ElementTypes.h"
#include "codegen/jit/ExprNode.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/ScalarCode.h"
#include "runtime/Artifact.h"
#include "runtime/Elements.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace hetero::codegen {
namespace {

using ir::Role;

void require(bool holds, const Twine &message) {
  if (!holds)
    throw Error(Error::Code::InvalidArgument, message.str());
}

void checkFields(const Gemm &gemm) {
  for (auto [name, rank] : {std::pair("A", gemm.rankA), {"B", gemm.rankB}})
    require(rank >= 1 && rank <= 3, Twine(name) + " has rank " + Twine(rank) +
                                        "; it must be 1, 2 or 3");
  for (auto [name, size] : {std::pair("batch", gemm.batch),
                            {"m", gemm.m},
                            {"n", gemm.n},
                            {"k", gemm.k}})
    require(size >= Gemm::kDynamic && size <= runtime::kMaxSize,
            Twine(name) + " is " + Twine(size) +
                "; it must be Gemm::kDynamic, or from 0 to " +
                Twine(runtime::kMaxSize));
  require(gemm.batch == Gemm::kDynamic || gemm.rankA == 3 || gemm.rankB == 3,
          "batch is " + Twine(gemm.batch) +
              ", but neither rankA nor rankB is 3");
}

ir::Precision precisionOf(const Gemm &gemm) {
  return gemm.precision == Gemm::Precision::Tf32   ? ir::Precision::Tf32
         : gemm.precision == Gemm::Precision::F32x ? ir::Precision::F32x
                                                   : ir::Precision::Exact;
}

/// Builds the function, and adds each argument as the need for it comes up.
class GemmBuilder {
public:
  GemmBuilder(const Gemm &gemm, ModuleOp module)
      : gemm(gemm), builder(module.getLoc(), module.getBodyRegion()) {}

  std::vector<ElementType> build();

private:
  RankedTensorType tensorOf(ElementType type, ArrayRef<Role> roles);
  Value addArgument(ElementType type, std::optional<ArrayRef<Role>> roles);
  Value addMatrix(ElementType type, int rank, Role outer, Role inner);
  void addScaling(ir::GemmOp op);
  Value readInput(passes::ScalarCode &code, const ExprNode &input);
  void addEpilogue(ir::GemmOp op);

  const Gemm &gemm;
  ImplicitLocOpBuilder builder;
  SmallVector<Role> resultRoles;
  std::vector<ElementType> inputTypes;
};

RankedTensorType GemmBuilder::tensorOf(ElementType type, ArrayRef<Role> roles) {
  SmallVector<int64_t> shape = llvm::map_to_vector(roles, [&](Role role) {
    int64_t size = role == Role::M   ? gemm.m
                   : role == Role::N ? gemm.n
                   : role == Role::K ? gemm.k
                                     : gemm.batch;
    return size == Gemm::kDynamic ? ShapedType::kDynamic : size;
  });
  return RankedTensorType::get(shape, toMlirType(builder.getContext(), type));
}

/// A scalar has no `roles`.
Value GemmBuilder::addArgument(ElementType type,
                               std::optional<ArrayRef<Role>> roles) {
  inputTypes.push_back(type);
  return builder.getBlock()->addArgument(
      roles ? tensorOf(type, *roles) : toMlirType(builder.getContext(), type),
      builder.getLoc());
}

Value GemmBuilder::addMatrix(ElementType type, int rank, Role outer,
                             Role inner) {
  std::array roles = {Role::Batch, outer, rank == 1 ? Role::K : inner};
  return addArgument(type, ArrayRef(roles).take_back(rank));
}

void GemmBuilder::addScaling(ir::GemmOp op) {
  ElementType sum = toElementType(op.getSumType());
  if (gemm.alpha)
    op.getAlphaMutable().assign(addArgument(sum, std::nullopt));
  if (!gemm.c)
    return;
  require(*gemm.c != ElementType::U8,
          "C cannot be u8; add it in the epilogue, with Expr::perElement");
  op.getBetaMutable().assign(addArgument(sum, std::nullopt));
  op.getCMutable().assign(addArgument(*gemm.c, resultRoles));
}

Value GemmBuilder::readInput(passes::ScalarCode &code, const ExprNode &input) {
  using enum ExprNode::Kind;
  if (input.kind == Scalar)
    return code.read(addArgument(input.type, std::nullopt));
  if (input.kind == PerElement)
    return code.read(addArgument(input.type, resultRoles),
                     passes::identityAxes(std::ssize(resultRoles)));
  Role role = input.kind == PerRow ? Role::M : Role::N;
  const Role *axis = llvm::find(resultRoles, role);
  require(axis != resultRoles.end(),
          role == Role::M ? "Expr::perRow needs rows, but A is a vector"
                          : "Expr::perColumn needs columns, but B is a vector");
  return code.read(addArgument(input.type, ArrayRef(role)),
                   axis - resultRoles.begin());
}

void GemmBuilder::addEpilogue(ir::GemmOp op) {
  bool saturates =
      !op.getSumType().isInteger() && !runtime::isFloat(gemm.result);
  if (ExprNode::of(gemm.epilogue).kind == ExprNode::Kind::Acc && !saturates)
    return;
  passes::ScalarCode code(builder.getLoc());
  Value value = emitExpr(
      code.builder(), gemm.epilogue, gemm.result, code.addSum(op.getSumType()),
      [&](const ExprNode &input) { return readInput(code, input); });
  code.finishEpilogue(op, value);
}

std::vector<ElementType> GemmBuilder::build() {
  auto function =
      func::FuncOp::create(builder, "gemm", builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());
  if (gemm.rankA == 3 || gemm.rankB == 3)
    resultRoles.push_back(Role::Batch);
  if (gemm.rankA > 1)
    resultRoles.push_back(Role::M);
  if (gemm.rankB > 1)
    resultRoles.push_back(Role::N);

  Value a = addMatrix(gemm.a, gemm.rankA, Role::M, Role::K);
  Value b = addMatrix(gemm.b, gemm.rankB, Role::K, Role::N);
  auto op =
      ir::GemmOp::create(builder, tensorOf(gemm.result, resultRoles), a, b);
  op.setUnsignedA(gemm.a == ElementType::U8);
  op.setUnsignedB(gemm.b == ElementType::U8);
  op.setPrecision(precisionOf(gemm));
  addScaling(op);
  addEpilogue(op);
  func::ReturnOp::create(builder, op.getResult());
  passes::updateFunctionType(function);
  return inputTypes;
}

} // namespace

DescribedModule buildModule(Session &session, const Gemm &gemm) {
  checkFields(gemm);
  session.context()
      ->loadDialect<func::FuncDialect, ir::HeteroDialect, math::MathDialect>();
  OwningModule module = ModuleOp::create(UnknownLoc::get(session.context()));
  std::vector<ElementType> inputTypes = GemmBuilder(gemm, *module).build();
  session.check(verify(*module), Error::Code::InvalidArgument);
  return {std::move(module), std::move(inputTypes)};
}

} // namespace hetero::codegen
