// The builders, accessors and verifiers of the ops. Their syntax is in
// HeteroSyntax.cpp.

#include "dialects/hetero/HeteroOps.h"

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Views.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

#include "dialects/hetero/HeteroEnums.cpp.inc"

namespace hetero::ir {

/// Reads a GEMM's `operandSegmentSizes` in the generic form, which may leave
/// out the last one, that of the ends. The generated code calls this.
static LogicalResult
convertFromAttribute(std::array<int32_t, 7> &sizes, Attribute attribute,
                     function_ref<InFlightDiagnostic()> emitError) {
  auto given = dyn_cast<DenseI32ArrayAttr>(attribute);
  bool lacksEnds = given && given.size() + 1 == std::ssize(sizes);
  sizes.back() = 0;
  return mlir::convertFromAttribute(
      MutableArrayRef(sizes).drop_back(lacksEnds ? 1 : 0), attribute,
      emitError);
}

} // namespace hetero::ir

#define GET_OP_CLASSES
#include "dialects/hetero/HeteroOps.cpp.inc"

namespace hetero::ir {

bool isElementType(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({8U, 16U, 32U, 64U},
                              type.getIntOrFloatBitWidth());
  return isa<Float64Type, Float32Type, Float16Type, BFloat16Type,
             Float8E4M3FNType, Float8E5M2Type>(type);
}

SmallVector<int64_t> getDefaultAxes(Type input, int64_t rank) {
  SmallVector<int64_t> axes;
  if (auto tensor = dyn_cast<RankedTensorType>(input))
    for (int64_t axis = rank - tensor.getRank();
         int64_t size : tensor.getShape()) {
      axes.push_back(size == 1 ? kBroadcastAxis : axis);
      ++axis;
    }
  return axes;
}

Type getArgumentType(Type input, ArrayRef<int64_t> axes) {
  Type element = getElementTypeOrSelf(input);
  if (!isGathered(axes))
    return element;
  return RankedTensorType::get(
      SmallVector<int64_t>(axes.size(), ShapedType::kDynamic), element);
}

ArrayAttr getAxesAttr(MLIRContext *context,
                      ArrayRef<SmallVector<int64_t>> axes) {
  return ArrayAttr::get(
      context, llvm::map_to_vector(axes, [&](ArrayRef<int64_t> list) {
        return Attribute(DenseI64ArrayAttr::get(context, list));
      }));
}

Value convertScalar(OpBuilder &builder, Location loc, Value value, Type type,
                    bool isUnsigned) {
  Type source = value.getType();
  if (source == type)
    return value;
  if (source.isIndex())
    return convertScalar(
        builder, loc,
        arith::IndexCastOp::create(builder, loc, builder.getI64Type(), value),
        type);
  if (type.isIndex())
    return arith::IndexCastOp::create(
        builder, loc, type,
        convertScalar(builder, loc, value, builder.getI64Type(), isUnsigned));

  unsigned from = source.getIntOrFloatBitWidth();
  unsigned to = type.getIntOrFloatBitWidth();
  if (isa<IntegerType>(source)) {
    if (isa<FloatType>(type) && isUnsigned)
      return arith::UIToFPOp::create(builder, loc, type, value);
    if (isa<FloatType>(type))
      return arith::SIToFPOp::create(builder, loc, type, value);
    if (to < from)
      return arith::TruncIOp::create(builder, loc, type, value);
    if (isUnsigned)
      return arith::ExtUIOp::create(builder, loc, type, value);
    return arith::ExtSIOp::create(builder, loc, type, value);
  }
  if (isa<IntegerType>(type))
    return arith::FPToSIOp::create(builder, loc, type, value);
  if (to > from)
    return arith::ExtFOp::create(builder, loc, type, value);
  // No op converts between two formats of one width; f32 holds both exactly.
  if (to == from)
    value = arith::ExtFOp::create(builder, loc, builder.getF32Type(), value);
  return arith::TruncFOp::create(builder, loc, type, value);
}

//===----------------------------------------------------------------------===//
// What maps and epilogues share
//===----------------------------------------------------------------------===//

static bool mayBeEqual(int64_t size, int64_t other) {
  return ShapedType::isDynamic(size) || ShapedType::isDynamic(other) ||
         size == other;
}

LogicalResult verifyTensors(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  for (Type type : types) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor && !type.isSignlessIntOrIndexOrFloat())
      return op->emitOpError("takes ranked tensors and scalars, but got ")
             << type;
    if (!tensor)
      continue;
    if (!isElementType(tensor.getElementType()))
      return op->emitOpError("cannot take elements of ")
             << tensor.getElementType() << "; the element types are "
             << kElementTypeNames;
    if (tensor.getEncoding())
      return op->emitOpError("takes only dense tensors, but got ") << type;
    if (tensor.getRank() > kMaxRank)
      return op->emitOpError("has a tensor of rank ")
             << tensor.getRank() << "; the limit is " << kMaxRank;
  }
  return success();
}

LogicalResult verifyInput(Operation *op, size_t index, Type type,
                          ArrayRef<int64_t> axes, ArrayRef<int64_t> sizes) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  ArrayRef<int64_t> shape = tensor ? tensor.getShape() : ArrayRef<int64_t>();
  auto error = [&] { return op->emitOpError("input ") << index << " "; };
  if (axes.size() != shape.size())
    return error() << "has rank " << shape.size() << ", but its list has "
                   << axes.size() << " axes";
  if (isGathered(axes))
    return llvm::all_equal(axes) ? success()
                                 : error() << "must gather all axes or none";
  for (auto [size, axis] : llvm::zip(shape, axes)) {
    if (axis == kSummedAxis && isa<MapOp>(op))
      continue;
    if (axis == kBroadcastAxis) {
      if (size != 1)
        return error() << "can broadcast only an axis of static size 1";
      continue;
    }
    if (axis < 0 || axis >= std::ssize(sizes))
      return error() << "follows axis " << axis << ", but the result has rank "
                     << sizes.size();
    if (llvm::count(axes, axis) > 1)
      return error() << "follows axis " << axis << " twice";
    if (!mayBeEqual(size, sizes[axis]))
      return error() << "has size " << size << " where the result has "
                     << sizes[axis] << ", along axis " << axis;
  }
  return success();
}

static LogicalResult verifyInputs(Operation *op, TypeRange inputs,
                                  ArrayRef<Attribute> axes) {
  if (axes.size() != inputs.size() ||
      !llvm::all_of(axes, llvm::IsaPred<DenseI64ArrayAttr>))
    return op->emitOpError("needs one list of axes for each of its ")
           << inputs.size() << " inputs";
  auto result = cast<RankedTensorType>(op->getResult(0).getType());
  for (auto [index, type, list] : llvm::enumerate(inputs, axes))
    if (failed(verifyInput(op, index, type, cast<DenseI64ArrayAttr>(list),
                           result.getShape())))
      return failure();
  return success();
}

template <typename Op>
static SmallVector<Type> getArgumentTypes(Op op) {
  SmallVector<Type> types;
  for (auto [index, input] : llvm::enumerate(op.getInputs()))
    types.push_back(getArgumentType(input.getType(), op.getAxesOfInput(index)));
  return types;
}

LogicalResult verifyScalarCode(Operation *op, Block &body,
                               ArrayRef<Type> elements) {
  if (!llvm::equal(body.getArgumentTypes(), elements))
    return op->emitOpError("needs a region with arguments (")
           << elements << "), but got (" << body.getArgumentTypes() << ")";
  auto yield = dyn_cast<YieldOp>(body.back());
  SmallVector<Type> yielded =
      llvm::map_to_vector(op->getResults(), [](Value value) {
        return getElementTypeOrSelf(value);
      });
  // Attention's code gives a score, of the type of the product that it takes.
  if (isa<AttentionOp>(op))
    yielded = {elements.front()};
  if (!yield || !llvm::equal(yield.getOperandTypes(), yielded))
    return op->emitOpError("needs a region that ends in a hetero.yield of ")
           << yielded;
  auto isScalar = [](Type type) { return type.isSignlessIntOrIndexOrFloat(); };
  for (Operation &nested : body)
    if (nested.getNumRegions() != 0 || !isMemoryEffectFree(&nested) ||
        !llvm::all_of(nested.getResultTypes(), isScalar))
      return nested.emitOpError("cannot be inside ")
             << op->getName()
             << ", which holds scalar ops without regions or side effects";
  for (BlockArgument argument : body.getArguments())
    for (Operation *user : argument.getUsers())
      if (!isScalar(argument.getType()) && !isa<ExtractOp>(user))
        return user->emitOpError("cannot read a gathered input; only "
                                 "hetero.extract can");
  return success();
}

//===----------------------------------------------------------------------===//
// GemmOp
//===----------------------------------------------------------------------===//

void GemmOp::build(OpBuilder &builder, OperationState &state,
                   RankedTensorType type, Value a, Value b) {
  state.addOperands({a, b});
  state.addTypes(type);
  state.addRegion();
  state.getOrAddProperties<Properties>().operandSegmentSizes = {1, 1};
}

Type GemmOp::getAccumulatorType(Type a, Type b) {
  MLIRContext *context = a.getContext();
  if (a.isF64() || b.isF64())
    return Float64Type::get(context);
  if (a.isInteger() && b.isInteger())
    return IntegerType::get(context,
                            a.isInteger(64) || b.isInteger(64) ? 64 : 32);
  return Float32Type::get(context);
}

Type GemmOp::getAccumulatorType() {
  return getAccumulatorType(getA().getType().getElementType(),
                            getB().getType().getElementType());
}

/// `outer` and `inner` are the roles of a matrix that is not transposed.
static SmallVector<Role> getRoles(RankedTensorType type, bool planes,
                                  bool transposed, Role outer, Role inner) {
  SmallVector<Role> roles;
  if (planes)
    roles.push_back(Role::Plane);
  int64_t rank = type.getRank() - std::ssize(roles);
  if (rank == 3)
    roles.push_back(Role::Batch);
  if (rank == 1)
    roles.push_back(Role::K);
  else if (transposed)
    roles.append({inner, outer});
  else
    roles.append({outer, inner});
  return roles;
}

SmallVector<Role> GemmOp::getRolesOfA() {
  return getRoles(getA().getType(), getPlanes(), getTransposedA(), Role::M,
                  Role::K);
}

SmallVector<Role> GemmOp::getRolesOfB() {
  return getRoles(getB().getType(), getPlanes(), getTransposedB(), Role::K,
                  Role::N);
}

SmallVector<Role> GemmOp::getRolesOfResult() {
  SmallVector<Role> roles, ofOperands = getRolesOfA();
  ofOperands.append(getRolesOfB());
  if (getSlices())
    roles.push_back(Role::Slice);
  for (Role role : {Role::Batch, Role::M, Role::N})
    if (llvm::is_contained(ofOperands, role) &&
        !(role == Role::Batch && getEnds()))
      roles.push_back(role);
  return roles;
}

ArrayRef<int64_t> GemmOp::getAxesOfInput(unsigned index) {
  return cast<DenseI64ArrayAttr>(getInputAxes()[index]);
}

static LogicalResult verifyOperand(GemmOp op, StringRef name,
                                   RankedTensorType type, bool transposed,
                                   bool isUnsigned) {
  int64_t rank = type.getRank() - (op.getPlanes() ? 1 : 0);
  Type element = type.getElementType();
  if (rank < 1 || rank > 3)
    return op.emitOpError()
           << name << " has rank " << rank << "; it must be 1, 2 or 3";
  if (rank == 1 && transposed)
    return op.emitOpError() << name << " is a vector, and cannot be transposed";
  if (isUnsigned && !element.isInteger())
    return op.emitOpError() << name << " has elements of " << element
                            << ", and only integers can be unsigned";
  if (op.getPrecision() != Precision::Exact && !element.isF32())
    return op.emitOpError("precision ")
           << stringifyPrecision(op.getPrecision())
           << " is for f32 operands, but " << name << " has " << element;
  if (element.isInteger() && !element.isInteger(8) &&
      !op.getAccumulatorType().isInteger())
    return op.emitOpError()
           << name << " has elements of " << element
           << "; only 8-bit integers can be multiplied with floats";
  return success();
}

static LogicalResult verifyGroups(GemmOp op) {
  if (!op.getEnds())
    return success();
  RankedTensorType type = op.getEnds().getType();
  Type element = type.getElementType();
  if (type.getRank() != 1 || !(element.isInteger(32) || element.isInteger(64)))
    return op.emitOpError("needs a vector of i32 or i64 as its ends, but got ")
           << type;
  int64_t planes = op.getPlanes() ? 1 : 0;
  int64_t rankOfA = op.getA().getType().getRank() - planes;
  int64_t rankOfB = op.getB().getType().getRank() - planes;
  if (rankOfA != 2 || rankOfB != 3)
    return op.emitOpError("with ends needs an A of rank 2 and a B of rank 3, "
                          "but got ranks ")
           << rankOfA << " and " << rankOfB;
  return success();
}

static LogicalResult verifySizes(GemmOp op) {
  struct Tensor {
    StringRef name;
    ArrayRef<int64_t> shape;
    SmallVector<Role> roles;
  };
  SmallVector<Tensor, 4> tensors = {
      {"A", op.getA().getType().getShape(), op.getRolesOfA()},
      {"B", op.getB().getType().getShape(), op.getRolesOfB()},
      {"the result", op.getType().getShape(), op.getRolesOfResult()}};
  if (op.getC())
    tensors.push_back(
        {"C", op.getC().getType().getShape(), op.getRolesOfResult()});
  if (op.getEnds())
    tensors.push_back(
        {"the ends", op.getEnds().getType().getShape(), {Role::Batch}});

  static constexpr std::array kRoleNames = {"the number of planes",
                                            "the number of slices",
                                            "the batch",
                                            "M",
                                            "N",
                                            "K"};
  std::array<std::pair<StringRef, int64_t>, kRoleNames.size()> known;
  known.fill({"", ShapedType::kDynamic});
  for (const auto &[name, shape, roles] : tensors) {
    if (shape.size() != roles.size())
      return op.emitOpError() << name << " has rank " << shape.size()
                              << ", but A and B make it " << roles.size();
    for (auto [size, role] : llvm::zip(shape, roles)) {
      auto index = static_cast<size_t>(role);
      if (!mayBeEqual(size, known[index].second))
        return op.emitOpError()
               << kRoleNames[index] << " is " << known[index].second << " in "
               << known[index].first << ", but " << size << " in " << name;
      if (ShapedType::isStatic(size))
        known[index] = {name, size};
      else if (role == Role::Plane ||
               (role == Role::Slice && !op->hasAttr(kSlicesAttrName)))
        return op.emitOpError() << kRoleNames[index] << " must be static";
    }
  }
  return success();
}

static LogicalResult verifyScaling(GemmOp op) {
  Type sum = op.getAccumulatorType();
  for (Value factor : {op.getAlpha(), op.getBeta()})
    if (factor && factor.getType() != sum)
      return op.emitOpError("needs alpha and beta of the accumulator type ")
             << sum << ", but got " << factor.getType();
  if (op.getBeta() && !op.getC())
    return op.emitOpError("has a beta but no c");
  if (op.getC() &&
      getElementTypeOrSelf(op.getC()).isInteger() != sum.isInteger())
    return op.emitOpError("cannot add a C of ")
           << getElementTypeOrSelf(op.getC()) << " to sums of " << sum;
  return success();
}

LogicalResult GemmOp::verify() {
  if (failed(verifyTensors(*this)) ||
      failed(verifyOperand(*this, "A", getA().getType(), getTransposedA(),
                           getUnsignedA())) ||
      failed(verifyOperand(*this, "B", getB().getType(), getTransposedB(),
                           getUnsignedB())) ||
      failed(verifyGroups(*this)) || failed(verifySizes(*this)) ||
      failed(verifyScaling(*this)))
    return failure();
  if (getSlices() && (getC() || !getEpilogue().empty()))
    return emitOpError("gives partial sums, and can have no c or epilogue");
  if (getEpilogue().empty() && !getInputs().empty())
    return emitOpError("has inputs but no epilogue");
  ArrayAttr axes = getInputAxesAttr();
  return verifyInputs(*this, getInputs().getTypes(),
                      axes ? axes.getValue() : ArrayRef<Attribute>());
}

LogicalResult GemmOp::verifyRegions() {
  if (getEpilogue().empty())
    return success();
  SmallVector<Type> arguments = {getAccumulatorType()};
  arguments.append(getArgumentTypes(*this));
  return verifyScalarCode(*this, getEpilogue().front(), arguments);
}

//===----------------------------------------------------------------------===//
// MapOp, and the ops of its body
//===----------------------------------------------------------------------===//

void MapOp::build(OpBuilder &builder, OperationState &state,
                  RankedTensorType type, ValueRange inputs,
                  ArrayRef<SmallVector<int64_t>> axes, ValueRange sizes) {
  build(builder, state, type, inputs, sizes,
        getAxesAttr(builder.getContext(), axes), ScheduleAttr());
  Block &body = state.regions.front()->emplaceBlock();
  for (auto [input, list] : llvm::zip(inputs, axes))
    body.addArgument(getArgumentType(input.getType(), list), state.location);
}

ArrayRef<int64_t> MapOp::getAxesOfInput(unsigned index) {
  return cast<DenseI64ArrayAttr>(getInputAxes()[index]);
}

LogicalResult MapOp::verify() {
  if (failed(verifyTensors(*this)) ||
      failed(verifyInputs(*this, getInputs().getTypes(),
                          getInputAxes().getValue())))
    return failure();
  RankedTensorType type = getType();
  if (!getSizes().empty()) {
    if (getSizes().size() == type.getNumDynamicDims())
      return success();
    return emitOpError("has ")
           << getSizes().size() << " sizes, but its result has "
           << type.getNumDynamicDims() << " dynamic axes";
  }
  for (int64_t axis : llvm::seq(type.getRank())) {
    auto follows = [&](DenseI64ArrayAttr axes) {
      return llvm::is_contained(axes.asArrayRef(), axis);
    };
    if (type.isDynamicDim(axis) &&
        llvm::none_of(getInputAxes().getAsRange<DenseI64ArrayAttr>(), follows))
      return emitOpError("needs 'sizes', since no input follows dynamic axis ")
             << axis;
  }
  return success();
}

LogicalResult MapOp::verifyRegions() {
  return verifyScalarCode(*this, getBody().front(), getArgumentTypes(*this));
}

LogicalResult IndexOp::verify() {
  Operation *parent = (*this)->getParentOp();
  if (!isa_and_present<AttentionOp, GemmOp, MapOp>(parent))
    return emitOpError("must be inside a map or an epilogue");
  auto attention = dyn_cast<AttentionOp>(parent);
  int64_t rank =
      attention ? attention.getBatchRank() + 2
                : cast<ShapedType>(parent->getResult(0).getType()).getRank();
  if (std::cmp_greater_equal(getAxis(), rank))
    return emitOpError("reads axis ")
           << getAxis() << ", but the result has rank " << rank;
  return success();
}

LogicalResult ExtractOp::verify() {
  if (!isa<BlockArgument>(getTensor()) ||
      (*this)->getParentOp()->getDialect() != (*this)->getDialect())
    return emitOpError("must read a gathered input of a map or an epilogue");
  int64_t rank = getTensor().getType().getRank();
  if (std::ssize(getIndices()) != rank)
    return emitOpError("has ")
           << getIndices().size() << " indices for a tensor of rank " << rank;
  return success();
}

} // namespace hetero::ir
