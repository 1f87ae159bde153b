// A scan becomes a reduction over one more loop, whose terms are masked:
//
//   out[i] = sum over j of (j <= i ? x[j] : 0)
//
// That is n² operations for n elements, but all in parallel and in one kernel,
// with no memory beside the result. It suits the lengths of sequences.

#include "passes/frontend/Scans.h"

#include "passes/frontend/Importable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::passes {
namespace {

constexpr StringLiteral kDimension = "dimension", kInclusive = "inclusive";

/// Parses `%a, %b : type, type`.
ParseResult parseOperands(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  SMLoc loc = parser.getCurrentLocation();
  return failure(parser.parseOperandList(operands) ||
                 parser.parseColonTypeList(types) ||
                 parser.resolveOperands(operands, types, loc, state.operands));
}

struct ScanYieldOp : Op<ScanYieldOp, OpTrait::ZeroResults, OpTrait::ZeroRegions,
                        OpTrait::IsTerminator> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ScanYieldOp)
  using Op::Op;

  static constexpr StringLiteral getOperationName() {
    return "tm_tensor.yield";
  }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    return parseOperands(parser, state);
  }
  void print(OpAsmPrinter &p) {
    p << ' ' << (*this)->getOperands() << " : " << (*this)->getOperandTypes();
  }
};

/// Its operands are the input, and places for its results: the running values,
/// and the last of them.
struct ScanOp : Op<ScanOp, OpTrait::NOperands<3>::Impl,
                   OpTrait::NResults<2>::Impl, OpTrait::OneRegion> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ScanOp)
  using Op::Op;

  static constexpr StringLiteral getOperationName() { return "tm_tensor.scan"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  static ParseResult parse(OpAsmParser &parser, OperationState &state);
  void print(OpAsmPrinter &p);
  LogicalResult verify();

  IntegerAttr dimension() {
    return (*this)->getAttrOfType<IntegerAttr>(kDimension);
  }
  BoolAttr inclusive() { return (*this)->getAttrOfType<BoolAttr>(kInclusive); }
};

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &state) {
  for (StringRef name : {kDimension, kInclusive})
    if (Attribute value; parser.parseKeyword(name) || parser.parseLParen() ||
                         parser.parseAttribute(value, name, state.attributes) ||
                         parser.parseRParen())
      return failure();
  for (StringRef name : {"ins", "outs"})
    if (parser.parseKeyword(name) || parser.parseLParen() ||
        parseOperands(parser, state) || parser.parseRParen())
      return failure();
  return failure(parser.parseRegion(*state.addRegion()) ||
                 parser.parseArrow() || parser.parseTypeList(state.types));
}

void ScanOp::print(OpAsmPrinter &p) {
  OperandRange outs = getOperands().drop_front();
  p << " dimension(" << dimension().getValue() << ") inclusive(" << inclusive()
    << ") ins(" << getOperand(0) << " : " << getOperand(0).getType()
    << ") outs(" << outs << " : " << outs.getTypes() << ") ";
  p.printRegion(getRegion());
  p << " -> " << getResultTypes();
}

LogicalResult ScanOp::verify() {
  auto type = dyn_cast<RankedTensorType>(getOperand(0).getType());
  if (!type || type != getResult(0).getType() || !inclusive() || !dimension() ||
      dimension().getValue().uge(type.getRank()))
    return emitOpError("needs a tensor, a result of its type, one of its axes "
                       "as 'dimension', and 'inclusive'");
  SmallVector<Type> elements(2, type.getElementType());
  if (!getRegion().hasOneBlock() || getRegion().front().empty() ||
      !llvm::equal(getRegion().getArgumentTypes(), elements) ||
      !llvm::equal(getRegion().front().back().getOperandTypes(),
                   ArrayRef(elements).take_front()))
    return emitOpError("needs a body that combines two elements");
  return success();
}

struct ScanDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ScanDialect)

  static constexpr StringLiteral getDialectNamespace() { return "tm_tensor"; }
  explicit ScanDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<ScanDialect>()) {
    context->loadDialect<arith::ArithDialect, linalg::LinalgDialect,
                         tensor::TensorDialect>();
    addOperations<ScanOp, ScanYieldOp>();
  }
};

/// The identity of a body that is one op on its two arguments.
std::optional<TypedAttr> findIdentity(Block &body) {
  Operation &op = body.front();
  if (!llvm::hasNItems(body, 2) || op.getNumOperands() != 2 ||
      op.getOperand(0) == op.getOperand(1) ||
      !llvm::equal(op.getResults(), body.back().getOperands()) ||
      !llvm::all_of(op.getOperands(), [&](Value operand) {
        return operand.getParentBlock() == &body;
      }))
    return std::nullopt;
  ScopedDiagnosticHandler silence(op.getContext(), [](Diagnostic &) {});
  return arith::getNeutralElement(&op);
}

LogicalResult rewrite(ScanOp scan) {
  Block &body = scan.getRegion().front();
  std::optional<TypedAttr> identity = findIdentity(body);
  if (!identity || !scan.inclusive().getValue() ||
      !scan.getResult(1).use_empty())
    return refuse(scan) << ": a scan must be inclusive, combine by one op such "
                           "as a sum, and have only its first result used";

  ImplicitLocOpBuilder builder(scan.getLoc(), scan);
  Value input = scan.getOperand(0);
  auto type = cast<RankedTensorType>(input.getType());
  auto rank = static_cast<unsigned>(type.getRank());
  uint64_t axis = scan.dimension().getValue().getZExtValue();
  AffineMap written =
      builder.getMultiDimIdentityMap(rank + 1).getMajorSubMap(rank);
  AffineMap read = written.replace(builder.getAffineDimExpr(axis),
                                   builder.getAffineDimExpr(rank), rank + 1, 0);
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.push_back(utils::IteratorType::reduction);

  Value neutral = arith::ConstantOp::create(builder, *identity);
  Value start = tensor::SplatOp::create(
      builder, neutral, tensor::getMixedSizes(builder, scan.getLoc(), input));
  auto addTerm = [&](OpBuilder &inner, Location loc, ValueRange x) {
    ImplicitLocOpBuilder in(loc, inner);
    Value own = linalg::IndexOp::create(in, axis);
    Value other = linalg::IndexOp::create(in, rank);
    Value counts =
        arith::CmpIOp::create(in, arith::CmpIPredicate::ule, other, own);
    IRMapping mapping;
    mapping.map(body.getArgument(0), x[1]);
    mapping.map(body.getArgument(1),
                arith::SelectOp::create(in, counts, x[0], neutral).getResult());
    linalg::YieldOp::create(in, in.clone(body.front(), mapping)->getResults());
  };
  scan.getResult(0).replaceAllUsesWith(
      linalg::GenericOp::create(builder, type, input, start,
                                ArrayRef{read, written}, iterators, addTerm)
          .getResult(0));
  scan.erase();
  return success();
}

} // namespace

void registerScans(DialectRegistry &registry) {
  registry.insert<ScanDialect>();
}

LogicalResult rewriteScans(ModuleOp module) {
  bool hasFailed = false;
  module.walk([&](ScanOp scan) { hasFailed |= failed(rewrite(scan)); });
  return failure(hasFailed);
}

} // namespace hetero::passes
