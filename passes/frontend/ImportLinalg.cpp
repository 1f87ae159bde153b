// Reads a function from top to bottom and writes a new one, keeping for each
// old value the new tensor or scalar that it stands for:
//
//   func.func @f(%a: memref, %c: memref) {     %a and %c stand for arguments
//     linalg.fill ins(%zero) outs(%c)          %c for a map of zeros
//     linalg.matmul ins(%a, %a) outs(%c)       %c for `hetero.gemm %a, %a`
//     return                                   which becomes a result
//
//  1. A memref stands for the tensor that was last written to it.
//  2. A call is read like any other code, with its arguments bound first.
//  3. A cast makes the type of the tensor that it stands for more static.
//  4. Sizes that an op needs to be equal are checked, even if the op or the
//     operand is then dropped (SizeClasses.h).
//
// Rewrite patterns would be the obvious way, but would make rules 1 and 2 hard.

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "passes/frontend/Assembly.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/StructuredOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_IMPORTLINALG
#include "passes/frontend/Passes.h.inc"

namespace {

class FunctionImporter {
public:
  FunctionImporter(func::FuncOp source, SymbolTable &symbols)
      : source(source), symbols(symbols), builder(source.getContext()) {}

  /// The new function, which is in no module yet.
  OwningOpRef<func::FuncOp> run();

private:
  LogicalResult importArguments(Block &body);
  LogicalResult importResults(func::FuncOp function);
  LogicalResult importBody(func::FuncOp function);
  LogicalResult importOp(Operation *op);
  LogicalResult importCall(func::CallOp op);
  LogicalResult importLinalg(linalg::LinalgOp op);
  LogicalResult importArithmetic(Operation *op);
  LogicalResult importDim(Operation *op);
  LogicalResult importFill(Operation *op, Value scalar, ValueRange sizes);
  LogicalResult importReshape(Operation *op);
  LogicalResult importGlobal(memref::GetGlobalOp op);
  LogicalResult importClone(Operation *op);
  LogicalResult importCopy(memref::CopyOp op);
  LogicalResult classifyNewSizes();
  LogicalResult checkSizes(Operation *op, ValueRange sizes);
  LogicalResult requireStatedSize(Operation *op, int64_t axis,
                                  TensorAxis source);

  Value lookup(Value old) { return contents[places.at(old)]; }
  LogicalResult define(Value old, FailureOr<Value> value);
  LogicalResult write(Value old, Value value);
  LogicalResult alias(Value old, Value other);
  LogicalResult refine(Value tensor, Value old);

  func::FuncOp source;
  SymbolTable &symbols;
  OpBuilder builder;
  /// Memrefs that alias share a place in `contents`. The arguments come first.
  DenseMap<Value, size_t> places;
  SmallVector<Value> contents;
  SizeTracer tracer;
  SizeClasses classes;
  std::function<Value(Value)> lookupForOps = [this](Value old) {
    return lookup(old);
  };
  ImportContext context{builder, lookupForOps, tracer, classes};
  Operation *lastClassified = nullptr;
  SmallVector<func::FuncOp> callers;
  int64_t opCount = 0;
};

/// Adds the ops built since the last call to `classes`.
LogicalResult FunctionImporter::classifyNewSizes() {
  Block *body = builder.getInsertionBlock();
  auto first =
      lastClassified ? std::next(lastClassified->getIterator()) : body->begin();
  for (Operation &op : llvm::make_range(first, body->end())) {
    lastClassified = &op;
    if (failed(classes.addOp(&op)))
      return failure();
  }
  return success();
}

/// Rule 3: makes the type of `tensor` at least as static as that of `old`.
LogicalResult FunctionImporter::refine(Value tensor, Value old) {
  if (failed(classifyNewSizes()))
    return failure();
  auto type = dyn_cast<ShapedType>(old.getType());
  for (int64_t axis : llvm::seq(type ? type.getRank() : 0)) {
    if (type.isDynamicDim(axis))
      continue;
    int64_t size = type.getDimSize(axis);
    OpFoldResult traced = tracer.buildSize(builder, {tensor, axis});
    std::optional<int64_t> known = getConstantIntValue(traced);
    if (known && *known != size)
      return emitError(old.getLoc())
             << "a size of " << *known << " is used as " << size
             << ", along axis " << axis << " of " << type;
    if (failed(classes.requireSize({tensor, axis}, builder.getIndexAttr(size),
                                   old.getLoc())))
      return failure();
    if (auto dim = known ? tensor::DimOp()
                         : cast<Value>(traced).getDefiningOp<tensor::DimOp>()) {
      TensorAxis origin = {dim.getSource(), dim.getConstantIndex().value_or(0)};
      if (tensorTypeOf(origin.first).isDynamicDim(origin.second))
        setStaticSize(origin, size);
    }
    setStaticSize({tensor, axis}, size);
  }
  return success();
}

LogicalResult FunctionImporter::define(Value old, FailureOr<Value> value) {
  places[old] = contents.size();
  contents.emplace_back();
  return failed(value) ? failure() : write(old, *value);
}

LogicalResult FunctionImporter::write(Value old, Value value) {
  contents[places.at(old)] = value;
  return refine(value, old);
}

LogicalResult FunctionImporter::alias(Value old, Value other) {
  size_t place = places.at(other);
  places[old] = place;
  return refine(lookup(old), old);
}

LogicalResult FunctionImporter::checkSizes(Operation *op, ValueRange sizes) {
  for (Value size : sizes)
    if (int64_t known = getConstantIntValue(lookup(size)).value_or(0);
        known < 0)
      return refuse(op) << ": it has a size of " << known;
  return success();
}

LogicalResult FunctionImporter::importClone(Operation *op) {
  auto map = dyn_cast<ir::MapOp>(op);
  if (map && failed(checkSizes(op, map.getSizes())))
    return failure();
  IRMapping mapping;
  for (Value operand : op->getOperands())
    mapping.map(operand, lookup(operand));
  Operation *clone = builder.clone(*op, mapping);
  if (failed(classifyNewSizes()))
    return failure();
  if (auto gemm = dyn_cast<ir::GemmOp>(clone))
    foldOperands(gemm);
  for (auto [old, value] : llvm::zip(op->getResults(), clone->getResults()))
    if (failed(define(old, Value(value))))
      return failure();
  return success();
}

LogicalResult FunctionImporter::importCopy(memref::CopyOp op) {
  Value tensor = lookup(op.getSource());
  if (failed(classes.requireSameShape(lookup(op.getTarget()), tensor,
                                      op.getLoc())))
    return failure();
  return write(op.getTarget(), tensor);
}

LogicalResult FunctionImporter::importArithmetic(Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type)
    return importClone(op);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return define(constant,
                  importConstant(builder, op->getLoc(), constant.getValue()));

  for (OpResult result : op->getResults()) {
    ScalarCode code(op->getLoc());
    IRMapping mapping;
    Value shape;
    for (Value operand : op->getOperands()) {
      // The condition of a select may be a scalar.
      bool isTensor = isa<ShapedType>(operand.getType());
      mapping.map(operand,
                  code.readAs(getElementTypeOrSelf(operand), lookup(operand),
                              identityAxes(isTensor ? type.getRank() : 0)));
      shape = isTensor ? lookup(operand) : shape;
    }
    Operation *scalar = code.builder().clone(*op, mapping);
    for (Value each : scalar->getResults())
      each.setType(getElementTypeOrSelf(each));
    Value map =
        code.finishMap(builder, scalar->getResult(result.getResultNumber()),
                       tracer.buildSizes(builder, shape));
    if (failed(define(result, map)))
      return failure();
  }
  return success();
}

LogicalResult FunctionImporter::importLinalg(linalg::LinalgOp op) {
  FailureOr<SmallVector<Value>> values = importStructuredOp(context, op);
  if (failed(values))
    return failure();
  for (auto [out, value] : llvm::zip(op.getDpsInitsMutable(), *values))
    if (failed(isa<MemRefType>(out.get().getType())
                   ? write(out.get(), value)
                   : define(op.getTiedOpResult(&out), value)))
      return failure();
  return success();
}

LogicalResult FunctionImporter::importDim(Operation *op) {
  Value tensor = lookup(op->getOperand(0));
  int64_t rank = tensorTypeOf(tensor).getRank();
  std::optional<int64_t> axis = getConstantIntValue(lookup(op->getOperand(1)));
  if (!axis || *axis < 0 || *axis >= rank)
    return refuse(op) << ": its axis must be a constant below " << rank;
  return define(
      op->getResult(0),
      getValueOrCreateConstantIndexOp(
          builder, op->getLoc(), tracer.buildSize(builder, {tensor, *axis})));
}

/// Without a `scalar` the elements are undefined. Zeros then let a contraction
/// ignore them, and cost nothing unless they are read.
LogicalResult FunctionImporter::importFill(Operation *op, Value scalar,
                                           ValueRange dynamicSizes) {
  auto type = cast<ShapedType>(op->getResult(0).getType());
  if (failed(checkSizes(op, dynamicSizes)))
    return failure();
  SmallVector<OpFoldResult> sizes;
  for (size_t next = 0; int64_t size : type.getShape())
    sizes.push_back(ShapedType::isDynamic(size)
                        ? getAsOpFoldResult(lookup(dynamicSizes[next++]))
                        : builder.getIndexAttr(size));
  Location loc = op->getLoc();
  return define(op->getResult(0),
                scalar
                    ? createFill(builder, loc, lookup(scalar), sizes)
                    : createZeros(builder, loc, type.getElementType(), sizes));
}

/// An `expand_shape` states the size of its result's `axis`, which is `source`.
LogicalResult FunctionImporter::requireStatedSize(Operation *op, int64_t axis,
                                                  TensorAxis source) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  if (!expand)
    return success();
  OpFoldResult size = expand.getMixedOutputShape()[axis];
  if (auto old = dyn_cast<Value>(size))
    size = lookup(old);
  return classes.requireSize(source, size, op->getLoc());
}

/// A reshape that only adds or drops axes of size 1 is a map.
LogicalResult FunctionImporter::importReshape(Operation *op) {
  Value input = lookup(op->getOperand(0));
  auto from = cast<ShapedType>(op->getOperand(0).getType());
  auto to = cast<ShapedType>(op->getResult(0).getType());
  auto longAxes = [](ShapedType type) {
    return llvm::filter_to_vector(
        identityAxes(type.getRank()),
        [&](int64_t axis) { return type.getDimSize(axis) != 1; });
  };
  if (longAxes(from).size() != longAxes(to).size())
    return refuse(op) << ": a reshape may only add or drop axes of size 1";

  Axes axes(from.getRank(), ir::kBroadcastAxis);
  SmallVector<OpFoldResult> sizes(to.getRank(), builder.getIndexAttr(1));
  for (auto [own, followed] : llvm::zip(longAxes(from), longAxes(to))) {
    axes[own] = followed;
    sizes[followed] = tracer.buildSize(builder, {input, own});
    if (failed(requireStatedSize(op, followed, {input, own})))
      return failure();
  }
  ScalarCode code(op->getLoc());
  return define(
      op->getResult(0),
      code.finishMap(builder, code.read(input, axes), sizes).getResult());
}

LogicalResult FunctionImporter::importGlobal(memref::GetGlobalOp op) {
  auto global = symbols.lookup<memref::GlobalOp>(op.getName());
  ElementsAttr value = global ? global.getConstantInitValue() : ElementsAttr();
  if (!value)
    return refuse(op) << ": @" << op.getName()
                      << " is not a constant with a value";
  return define(op, importConstant(builder, op.getLoc(), value));
}

LogicalResult FunctionImporter::importCall(func::CallOp op) {
  auto callee = symbols.lookup<func::FuncOp>(op.getCallee());
  if (callee.isExternal())
    return refuse(op) << ": @" << op.getCallee() << " has no body";
  if (llvm::is_contained(callers, callee))
    return refuse(op) << ": @" << op.getCallee() << " is recursive";
  if (std::ssize(callers) > ir::kMaxCallDepth)
    return refuse(op) << ": calls nest more than " << ir::kMaxCallDepth
                      << " deep";
  auto aliasAll = [&](ValueRange olds, ValueRange others) {
    return llvm::all_of(llvm::zip(olds, others), [&](auto pair) {
      return succeeded(alias(std::get<0>(pair), std::get<1>(pair)));
    });
  };
  return success(
      aliasAll(callee.getArguments(), op.getOperands()) &&
      succeeded(importBody(callee)) &&
      aliasAll(op.getResults(), callee.front().getTerminator()->getOperands()));
}

LogicalResult FunctionImporter::importOp(Operation *op) {
  // Any other op with a region is named itself, not by what is inside it.
  if (op->getNumRegions() != 0 && !isa<ir::GemmOp, ir::MapOp, linalg::LinalgOp,
                                       tensor::PadOp, tensor::GenerateOp>(op))
    return refuse(op);
  if (failed(checkOp(op)))
    return failure();
  if (isArithmetic(op))
    return importArithmetic(op);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<ir::GemmOp, ir::MapOp>([&](auto) { return importClone(op); })
      .Case([&](linalg::LinalgOp linalg) { return importLinalg(linalg); })
      .Case([&](func::CallOp call) { return importCall(call); })
      .Case([&](memref::GetGlobalOp get) { return importGlobal(get); })
      .Case<tensor::DimOp, memref::DimOp>([&](auto) { return importDim(op); })
      .Case<tensor::EmptyOp, memref::AllocOp, memref::AllocaOp>(
          [&](auto empty) {
            return importFill(op, {}, empty.getDynamicSizes());
          })
      .Case([&](tensor::SplatOp splat) {
        return importFill(op, splat.getInput(), splat.getDynamicSizes());
      })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
          [&](auto) { return importReshape(op); })
      .Case<tensor::PadOp, tensor::ConcatOp, tensor::InsertSliceOp,
            tensor::GenerateOp>([&](auto typed) {
        return define(typed.getResult(), importAssembly(context, typed));
      })
      .Case<tensor::CastOp, memref::CastOp>(
          [&](auto cast) { return alias(cast.getResult(), cast.getSource()); })
      .Case([&](memref::CopyOp copy) { return importCopy(copy); })
      .Case([](memref::DeallocOp) { return success(); })
      .Default([](Operation *other) { return refuse(other); });
}

LogicalResult FunctionImporter::importBody(func::FuncOp function) {
  callers.push_back(function);
  for (Operation &op : function.front()) {
    op.walk([&](Operation *) { ++opCount; });
    if (opCount > ir::kMaxOps)
      return emitError(source.getLoc())
             << "@" << source.getName() << " has more than " << ir::kMaxOps
             << " ops, with its calls inlined";
    if (!isa<func::ReturnOp>(op) && failed(importOp(&op)))
      return failure();
  }
  callers.pop_back();
  return success();
}

LogicalResult FunctionImporter::importArguments(Block &body) {
  for (BlockArgument old : source.getArguments()) {
    Type type = old.getType();
    if (failed(checkType(type, true, [&] {
          return emitError(old.getLoc())
                 << "cannot import argument " << old.getArgNumber();
        })))
      return failure();
    if (auto shaped = dyn_cast<ShapedType>(type))
      type = RankedTensorType::get(shaped.getShape(), shaped.getElementType());
    Value argument =
        body.addArgument(ScalarCode::getStorageType(type), old.getLoc());
    if (failed(define(
            old, ir::convertScalar(builder, old.getLoc(), argument, type))))
      return failure();
  }
  return success();
}

/// The results are the returned values, then the other memrefs written.
LogicalResult FunctionImporter::importResults(func::FuncOp function) {
  Operation *terminator = source.front().getTerminator();
  SmallVector<Value> olds = terminator->getOperands();
  for (auto [index, old] : llvm::enumerate(olds)) {
    auto error = [&, index = index] {
      return emitError(terminator->getLoc())
             << "cannot import result " << index;
    };
    if (!isa<ShapedType>(old.getType()))
      return error() << ": it is a scalar, and results must be tensors";
    if (failed(checkType(old.getType(), true, error)))
      return failure();
  }
  SmallVector<DictionaryAttr> attributes;
  source.getAllResultAttrs(attributes);
  DenseMap<size_t, size_t> resultOfPlace;
  for (auto [index, old] : llvm::enumerate(olds))
    resultOfPlace.try_emplace(places.at(old), index);

  for (BlockArgument old : source.getArguments()) {
    unsigned number = old.getArgNumber();
    if (!isa<MemRefType>(old.getType()) ||
        lookup(old) == function.getArgument(number))
      continue;
    size_t index = resultOfPlace.lookup_or(number, olds.size());
    if (index == olds.size()) {
      olds.push_back(old);
      attributes.emplace_back();
    }
    NamedAttrList list(attributes[index]);
    list.set(ir::kUpdatesAttrName, builder.getI64IntegerAttr(number));
    attributes[index] = list.getDictionary(builder.getContext());
  }
  if (olds.empty())
    return emitError(source.getLoc())
           << "@" << source.getName()
           << " returns nothing and writes no argument";

  func::ReturnOp::create(
      builder, terminator->getLoc(),
      llvm::map_to_vector(olds, [&](Value old) { return lookup(old); }));
  updateFunctionType(function);
  function.setAllResultAttrs(attributes);
  return success();
}

OwningOpRef<func::FuncOp> FunctionImporter::run() {
  OwningOpRef<func::FuncOp> function = source.cloneWithoutRegions();
  if (failed(classes.addRecorded(source)) ||
      failed(importArguments(*builder.createBlock(&function->getBody()))) ||
      failed(importBody(source)) || failed(importResults(*function)))
    return {};
  cleanUp(*function);
  if (failed(classes.recordLost(*function)))
    return {};
  return function;
}

struct ImportLinalgPass : impl::ImportLinalgBase<ImportLinalgPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    SmallVector<OwningOpRef<func::FuncOp>> imported;
    for (Operation &op : module.getOps()) {
      if (!isa<func::FuncOp, memref::GlobalOp>(op)) {
        refuse(&op) << ": a module may hold only functions and constants";
        return signalPassFailure();
      }
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function || !function.isPublic())
        continue;
      imported.push_back(FunctionImporter(function, symbols).run());
      if (!imported.back())
        return signalPassFailure();
    }
    module.getBody()->clear();
    for (OwningOpRef<func::FuncOp> &function : imported)
      module.push_back(function.release());
  }
};

} // namespace
} // namespace hetero::passes
