// Parses and prints `hetero.gemm` and `hetero.map`.

#include "dialects/hetero/HeteroOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace hetero::ir {
namespace {

using ParsedOperand = OpAsmParser::UnresolvedOperand;

/// `(%a, %b[1, 0])`, as far as it can be read before the types are known.
struct InputList {
  SMLoc loc;
  SmallVector<ParsedOperand> operands;
  SmallVector<std::optional<SmallVector<int64_t>>> axes;
};

ParseResult parseAxis(OpAsmParser &parser, int64_t &axis) {
  if (succeeded(parser.parseOptionalKeyword("broadcast"))) {
    axis = kBroadcastAxis;
    return success();
  }
  if (succeeded(parser.parseOptionalKeyword("sum"))) {
    axis = kSummedAxis;
    return success();
  }
  if (succeeded(parser.parseOptionalKeyword("gather"))) {
    axis = kGatheredAxis;
    return success();
  }
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseInteger(axis))
    return failure();
  if (axis < 0)
    return parser.emitError(loc, "an axis cannot be negative");
  return success();
}

ParseResult parseInputs(OpAsmParser &parser, InputList &list) {
  list.loc = parser.getCurrentLocation();
  auto parseInput = [&]() -> ParseResult {
    auto &axes = list.axes.emplace_back();
    if (parser.parseOperand(list.operands.emplace_back()))
      return failure();
    return parser.parseCommaSeparatedList(
        AsmParser::Delimiter::OptionalSquare, [&] {
          return parseAxis(parser,
                           (axes ? *axes : axes.emplace()).emplace_back());
        });
  };
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                        parseInput);
}

ParseResult parseInputTypes(OpAsmParser &parser, const InputList &list,
                            SmallVectorImpl<Type> &types) {
  return list.operands.empty() ? success() : parser.parseColonTypeList(types);
}

/// Adds the inputs to `state`, and gives those without a list NumPy's axes.
ParseResult resolveInputs(OpAsmParser &parser, const InputList &list,
                          ArrayRef<Type> types, int64_t rank,
                          OperationState &state, ArrayAttr &attribute) {
  if (parser.resolveOperands(list.operands, types, list.loc, state.operands))
    return failure();
  SmallVector<SmallVector<int64_t>> axes;
  for (auto [operand, given, type] :
       llvm::zip(list.operands, list.axes, types)) {
    axes.push_back(given.value_or(getDefaultAxes(type, rank)));
    if (!given && std::ssize(axes.back()) > rank)
      return parser.emitError(operand.location, "an input of rank ")
             << axes.back().size() << " cannot broadcast to rank " << rank;
  }
  attribute = getAxesAttr(parser.getContext(), axes);
  return success();
}

void printAxes(OpAsmPrinter &printer, ArrayRef<int64_t> axes) {
  printer << '[';
  llvm::interleaveComma(axes, printer, [&](int64_t axis) {
    if (axis >= 0)
      printer << axis;
    else if (axis == kGatheredAxis)
      printer << "gather";
    else
      printer << (axis == kBroadcastAxis ? "broadcast" : "sum");
  });
  printer << ']';
}

template <typename Op>
void printInputs(OpAsmPrinter &printer, Op op) {
  int64_t rank = op.getType().getRank();
  printer << " (";
  llvm::ListSeparator comma;
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    printer << StringRef(comma) << input;
    ArrayRef<int64_t> axes = op.getAxesOfInput(index);
    if (std::ssize(axes) > rank ||
        !llvm::equal(axes, getDefaultAxes(input.getType(), rank)))
      printAxes(printer, axes);
  }
  printer << ')';
}

void printInputTypes(OpAsmPrinter &printer, ValueRange inputs) {
  if (!inputs.empty())
    printer << " : " << inputs.getTypes();
}

/// Parses the attribute dictionary, and checks the type of `schedule` in it.
template <typename Op>
ParseResult parseAttributes(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseOptionalAttrDict(state.attributes))
    return failure();
  return Op::verifyInherentAttrs(state.name, state.attributes,
                                 [&] { return parser.emitError(loc); });
}

UnitAttr parseFlag(OpAsmParser &parser, StringRef keyword) {
  return succeeded(parser.parseOptionalKeyword(keyword))
             ? parser.getBuilder().getUnitAttr()
             : UnitAttr();
}

ParseResult parseMatrix(OpAsmParser &parser, ParsedOperand &operand,
                        UnitAttr &transposed, UnitAttr &isUnsigned) {
  if (parser.parseOperand(operand))
    return failure();
  transposed = parseFlag(parser, "transposed");
  isUnsigned = parseFlag(parser, "unsigned");
  return success();
}

/// Parses `keyword %operand`, if it is there.
ParseResult parseNamed(OpAsmParser &parser, StringRef keyword,
                       SmallVectorImpl<ParsedOperand> &operands) {
  return parseFlag(parser, keyword)
             ? parser.parseOperand(operands.emplace_back())
             : success();
}

ParseResult parsePrecision(OpAsmParser &parser, PrecisionAttr &attribute) {
  if (!parseFlag(parser, "precision"))
    return success();
  StringRef keyword;
  SMLoc loc;
  if (parser.parseEqual() || parser.getCurrentLocation(&loc) ||
      parser.parseKeyword(&keyword))
    return failure();
  std::optional<Precision> precision = symbolizePrecision(keyword);
  if (!precision)
    return parser.emitError(loc, "unknown precision '")
           << keyword << "'; it must be exact, tf32 or f32x";
  attribute = PrecisionAttr::get(parser.getContext(), *precision);
  return success();
}

int32_t countOf(ArrayRef<ParsedOperand> operands) {
  return static_cast<int32_t>(operands.size());
}

} // namespace

ParseResult GemmOp::parse(OpAsmParser &parser, OperationState &result) {
  auto &properties = result.getOrAddProperties<Properties>();
  ParsedOperand a, b;
  SmallVector<ParsedOperand, 1> ends, alpha, beta, c;
  if (parseMatrix(parser, a, properties.transposed_a, properties.unsigned_a) ||
      parser.parseComma() ||
      parseMatrix(parser, b, properties.transposed_b, properties.unsigned_b) ||
      parseNamed(parser, "ends", ends) || parseNamed(parser, "alpha", alpha) ||
      parseNamed(parser, "beta", beta) || parseNamed(parser, "c", c) ||
      parsePrecision(parser, properties.precision))
    return failure();
  properties.planes = parseFlag(parser, "planes");
  properties.slices = parseFlag(parser, "slices");

  RankedTensorType aType, bType, endsType, cType, type;
  if (parseAttributes<GemmOp>(parser, result) || parser.parseColonType(aType) ||
      parser.parseComma() || parser.parseType(bType) ||
      (!ends.empty() && (parser.parseComma() || parser.parseType(endsType))) ||
      (!c.empty() && (parser.parseComma() || parser.parseType(cType))) ||
      parser.parseArrow() || parser.parseType(type))
    return failure();
  result.addTypes(type);
  Type sum = getAccumulatorType(aType.getElementType(), bType.getElementType());
  if (parser.resolveOperand(a, aType, result.operands) ||
      parser.resolveOperand(b, bType, result.operands) ||
      parser.resolveOperands(alpha, sum, result.operands) ||
      parser.resolveOperands(beta, sum, result.operands) ||
      parser.resolveOperands(c, cType, result.operands))
    return failure();

  InputList inputs;
  SmallVector<Type> types;
  Region *epilogue = result.addRegion();
  if (parseFlag(parser, "epilogue") &&
      (parseInputs(parser, inputs) || parseInputTypes(parser, inputs, types) ||
       resolveInputs(parser, inputs, types, type.getRank(), result,
                     properties.input_axes) ||
       parser.parseRegion(*epilogue)))
    return failure();
  if (parser.resolveOperands(ends, endsType, result.operands))
    return failure();
  properties.operandSegmentSizes = {1,
                                    1,
                                    countOf(alpha),
                                    countOf(beta),
                                    countOf(c),
                                    countOf(inputs.operands),
                                    countOf(ends)};
  return success();
}

void GemmOp::print(OpAsmPrinter &p) {
  auto printFlag = [&](bool isSet, StringRef keyword) {
    if (isSet)
      p << ' ' << keyword;
  };
  auto printNamed = [&](Value operand, StringRef keyword) {
    if (operand)
      p << ' ' << keyword << ' ' << operand;
  };
  p << ' ' << getA();
  printFlag(getTransposedA(), "transposed");
  printFlag(getUnsignedA(), "unsigned");
  p << ", " << getB();
  printFlag(getTransposedB(), "transposed");
  printFlag(getUnsignedB(), "unsigned");
  printNamed(getEnds(), "ends");
  printNamed(getAlpha(), "alpha");
  printNamed(getBeta(), "beta");
  printNamed(getC(), "c");
  if (getPrecision() != Precision::Exact)
    p << " precision = " << stringifyPrecision(getPrecision());
  printFlag(getPlanes(), "planes");
  printFlag(getSlices(), "slices");

  SmallVector<StringRef> printed(getAttributeNames());
  llvm::erase(printed, getScheduleAttrName().getValue());
  p.printOptionalAttrDict((*this)->getAttrs(), printed);
  p << " : " << getA().getType() << ", " << getB().getType();
  if (getEnds())
    p << ", " << getEnds().getType();
  if (getC())
    p << ", " << getC().getType();
  p << " -> " << getType();
  if (getEpilogue().empty())
    return;
  p << " epilogue";
  printInputs(p, *this);
  printInputTypes(p, getInputs());
  p << ' ';
  p.printRegion(getEpilogue());
}

ParseResult MapOp::parse(OpAsmParser &parser, OperationState &result) {
  auto &properties = result.getOrAddProperties<Properties>();
  InputList inputs;
  SmallVector<ParsedOperand> sizes;
  SmallVector<Type> types;
  RankedTensorType type;
  if (parseInputs(parser, inputs) ||
      (parseFlag(parser, "sizes") &&
       parser.parseOperandList(sizes, AsmParser::Delimiter::Paren)) ||
      parseAttributes<MapOp>(parser, result) ||
      parseInputTypes(parser, inputs, types) || parser.parseArrow() ||
      parser.parseType(type) ||
      resolveInputs(parser, inputs, types, type.getRank(), result,
                    properties.input_axes) ||
      parser.resolveOperands(sizes, parser.getBuilder().getIndexType(),
                             result.operands))
    return failure();
  result.addTypes(type);
  properties.operandSegmentSizes = {countOf(inputs.operands), countOf(sizes)};
  return parser.parseRegion(*result.addRegion());
}

void MapOp::print(OpAsmPrinter &p) {
  printInputs(p, *this);
  if (!getSizes().empty())
    p << " sizes(" << getSizes() << ')';
  p.printOptionalAttrDict((*this)->getAttrs(), {getInputAxesAttrName(),
                                                getOperandSegmentSizeAttr()});
  printInputTypes(p, getInputs());
  p << " -> " << getType() << ' ';
  p.printRegion(getBody());
}

/// The syntax is that of a map, but for the number of results.
ParseResult AttentionOp::parse(OpAsmParser &parser, OperationState &result) {
  auto &properties = result.getOrAddProperties<Properties>();
  InputList inputs;
  SmallVector<ParsedOperand> sizes;
  SmallVector<Type> types;
  if (parseInputs(parser, inputs) ||
      (parseFlag(parser, "sizes") &&
       parser.parseOperandList(sizes, AsmParser::Delimiter::Paren)) ||
      parseAttributes<AttentionOp>(parser, result) ||
      parseInputTypes(parser, inputs, types) ||
      parser.parseArrowTypeList(result.types))
    return failure();
  auto type = result.types.empty()
                  ? nullptr
                  : dyn_cast<RankedTensorType>(result.types.front());
  if (!type)
    return parser.emitError(inputs.loc, "expected a tensor as the result");
  if (resolveInputs(parser, inputs, types, type.getRank(), result,
                    properties.input_axes) ||
      parser.resolveOperands(sizes, parser.getBuilder().getIndexType(),
                             result.operands))
    return failure();
  properties.operandSegmentSizes = {countOf(inputs.operands), countOf(sizes)};
  return parser.parseRegion(*result.addRegion());
}

void AttentionOp::print(OpAsmPrinter &p) {
  printInputs(p, *this);
  if (!getSizes().empty())
    p << " sizes(" << getSizes() << ')';
  p.printOptionalAttrDict((*this)->getAttrs(), {getInputAxesAttrName(),
                                                getOperandSegmentSizeAttr()});
  printInputTypes(p, getInputs());
  p.printArrowTypeList(getResultTypes());
  p << ' ';
  p.printRegion(getScores());
}

} // namespace hetero::ir
