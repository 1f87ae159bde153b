#include "compiler/source/Describe.h"

#include "compiler/source/Accumulation.h"
#include "compiler/source/ElementTypes.h"
#include "compiler/source/ExprNode.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/ScalarCode.h"
#include "runtime/artifact/Artifact.h"
#include "runtime/support/Elements.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace hetero::compiler {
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
  require(gemm.c != ElementType::U8,
          "C cannot be u8; add it in the epilogue, with Expr::perElement");
}

ir::Precision precisionOf(const Gemm &gemm) {
  return gemm.precision == Gemm::Precision::Tf32   ? ir::Precision::Tf32
         : gemm.precision == Gemm::Precision::F32x ? ir::Precision::F32x
                                                   : ir::Precision::Exact;
}

/// Builds the function, and adds each argument as the need for it comes up.
class GemmBuilder {
public:
  GemmBuilder(const Gemm &gemm, Accumulation accumulation, ModuleOp module)
      : gemm(gemm), accumulation(accumulation),
        builder(module.getLoc(), module.getBodyRegion()) {}

  std::vector<ElementType> build();

private:
  RankedTensorType tensorOf(ElementType type, ArrayRef<Role> roles);
  Value addArgument(ElementType type, std::optional<ArrayRef<Role>> roles);
  Value addMatrix(ElementType type, int rank, Role outer, Role inner);
  ir::GemmOp addProducts(Value a, Value b);
  void addScaling(ir::GemmOp op);
  Value scaleWholeSum(passes::ScalarCode &code, Value sum);
  Value readInput(passes::ScalarCode &code, const ExprNode &input);
  void addEpilogue(ir::GemmOp op);

  const Gemm &gemm;
  Accumulation accumulation;
  ImplicitLocOpBuilder builder;
  std::optional<passes::LimbProducts> limbProducts;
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

/// Gives the last product, whose epilogue makes the result.
ir::GemmOp GemmBuilder::addProducts(Value a, Value b) {
  RankedTensorType result = tensorOf(gemm.result, resultRoles);
  if (!accumulation.isInF64) {
    auto op = ir::GemmOp::create(builder, result, a, b);
    op.setUnsignedA(gemm.a == ElementType::U8);
    op.setUnsignedB(gemm.b == ElementType::U8);
    op.setPrecision(precisionOf(gemm));
    return op;
  }
  ir::GemmOp op =
      limbProducts.emplace(builder, a, b, accumulation.limbs, result.getShape())
          .last();
  op.getResult().setType(result);
  return op;
}

void GemmBuilder::addScaling(ir::GemmOp op) {
  ElementType sum = toElementType(op.getAccumulatorType());
  if (gemm.alpha)
    op.getAlphaMutable().assign(addArgument(sum, std::nullopt));
  if (!gemm.c)
    return;
  op.getBetaMutable().assign(addArgument(sum, std::nullopt));
  op.getCMutable().assign(addArgument(*gemm.c, resultRoles));
}

/// `alpha * sum + beta * C` for integers, in 64 bits, where the op has only 32.
Value GemmBuilder::scaleWholeSum(passes::ScalarCode &code, Value sum) {
  ImplicitLocOpBuilder in(builder.getLoc(), code.builder());
  bool isReal = sum.getType().isF64();
  auto widen = [&](Value value) {
    return ir::convertScalar(in, in.getLoc(), value,
                             isReal ? sum.getType() : in.getI64Type());
  };
  auto timesArgument = [&](Value argument, Value value) -> Value {
    Value factor = widen(code.read(argument));
    if (isReal)
      return arith::MulFOp::create(in, factor, widen(value));
    return arith::MulIOp::create(in, factor, widen(value));
  };
  if (gemm.alpha)
    sum = timesArgument(addArgument(ElementType::I32, std::nullopt), sum);
  if (!gemm.c)
    return sum;
  require(!runtime::isFloat(*gemm.c),
          "C must hold signed integers if A and B hold integers; add it in the "
          "epilogue, with Expr::perElement");
  Value beta = addArgument(ElementType::I32, std::nullopt);
  Value addend = timesArgument(
      beta, code.read(addArgument(*gemm.c, resultRoles),
                      passes::identityAxes(std::ssize(resultRoles))));
  if (isReal)
    return arith::AddFOp::create(in, sum, addend);
  return arith::AddIOp::create(in, widen(sum), addend);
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
  if (!accumulation.scalesInEpilogue)
    addScaling(op);
  bool scalesHere = accumulation.scalesInEpilogue && (gemm.alpha || gemm.c);
  bool hasLimbs = accumulation.limbs[0].count * accumulation.limbs[1].count > 1;
  bool saturates =
      !op.getAccumulatorType().isInteger() && !runtime::isFloat(gemm.result);
  if (ExprNode::of(gemm.epilogue).kind == ExprNode::Kind::Acc && !saturates &&
      !scalesHere && !hasLimbs)
    return;
  passes::ScalarCode code(builder.getLoc());
  Value sum = code.addAccumulator(op.getAccumulatorType());
  if (limbProducts)
    sum = accumulation.givesI64 ? limbProducts->joinInI64(code, sum)
                                : limbProducts->joinInF64(code, sum);
  if (scalesHere)
    sum = scaleWholeSum(code, sum);
  Value value =
      emitExpr(code.builder(), gemm.epilogue, gemm.result, sum,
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
  ir::GemmOp op = addProducts(a, b);
  addEpilogue(op);
  func::ReturnOp::create(builder, op.getResult());
  passes::updateFunctionType(function);
  return inputTypes;
}

} // namespace

DescribedModule buildModule(Session &session, const Gemm &gemm,
                            int64_t leastK) {
  checkFields(gemm);
  Accumulation accumulation =
      chooseAccumulation(gemm, std::max(gemm.k, leastK));
  session.context()
      ->loadDialect<func::FuncDialect, ir::HeteroDialect, math::MathDialect>();
  OwningModule module = ModuleOp::create(UnknownLoc::get(session.context()));
  std::vector<ElementType> inputTypes =
      GemmBuilder(gemm, accumulation, *module).build();
  session.check(verify(*module), Error::Code::InvalidArgument);
  return {std::move(module), std::move(inputTypes), accumulation.maxK};
}

} // namespace hetero::compiler
