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
//  5. The results of an op that is refused stand for new arguments, so that the
//     ops after it are tried too, and one run reports them all.
//
// Rewrite patterns would be the obvious way, but would make rules 1 and 2 hard.

#include "dialects/hetero/Limits.h"
#include "dialects/hetero/Signature.h"
#include "passes/frontend/Assembly.h"
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/ComplexNumbers.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/FunctionImporter.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/NarrowIntegers.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/Reductions.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Scripts.h"
#include "passes/frontend/StructuredOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::passes {

#define GEN_PASS_DEF_IMPORTLINALG
#include "passes/frontend/Passes.h.inc"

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

LogicalResult FunctionImporter::alias(Value old, Value other) {
  size_t place = places.at(other);
  places[old] = place;
  return refine(lookup(old), old);
}

LogicalResult FunctionImporter::checkSizes(Operation *op, ValueRange sizes) {
  for (Value size : sizes)
    if (int64_t known =
            classes.formulaOf(lookup(size)).asConstant().value_or(0);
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
  SmallVector<Value> values = clone->getResults();
  if (auto reduce = dyn_cast<ir::ReduceOp>(clone))
    values = simplifyReduction(builder, reduce, tracer);
  for (auto [old, value] : llvm::zip(op->getResults(), values))
    if (failed(define(old, value)))
      return failure();
  return success();
}

LogicalResult FunctionImporter::importCopy(Operation *op) {
  Value tensor = lookup(op->getOperand(0)), target = op->getOperand(1);
  if (failed(classes.requireSameShape(lookup(target), tensor, op->getLoc())))
    return failure();
  return op->getNumResults() == 0 ? write(target, tensor)
                                  : define(op->getResult(0), tensor);
}

LogicalResult FunctionImporter::importArithmetic(Operation *op) {
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type && llvm::none_of(op->getOperands(),
                             [&](Value old) { return isDataScalar(old); }))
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
      Value input = lookup(operand);
      mapping.map(operand, code.readAs(getElementTypeOrSelf(operand), input,
                                       identityAxes(rankOf(input))));
      shape = !shape || rankOf(input) > 0 ? input : shape;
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
  Block &block = *builder.getInsertionBlock();
  Operation *before = block.empty() ? nullptr : &block.back();
  FailureOr<SmallVector<Value>> values = importStructuredOp(context, op);
  if (failed(values))
    return failure();
  handOnSchedule(op, block, before);
  for (auto [out, value] : llvm::zip(op.getDpsInitsMutable(), *values))
    if (failed(isa<MemRefType>(out.get().getType())
                   ? write(out.get(), value)
                   : define(op.getTiedOpResult(&out), value)))
      return failure();
  return success();
}

LogicalResult FunctionImporter::importSoftmax(linalg::SoftmaxOp op) {
  Value input = lookup(op.getInput());
  Type element = getElementTypeOrSelf(op.getOutput());
  if (!isa<FloatType>(element) || !isa<FloatType>(getElementTypeOrSelf(input)))
    return refuse(op) << ": it needs floats";
  if (failed(
          classes.requireSameShape(input, lookup(op.getOutput()), op.getLoc())))
    return failure();
  Value shares = buildSoftmax(builder, op.getLoc(), input,
                              op.getDimensionAttr().getInt(), element, tracer);
  return op->getNumResults() == 0 ? write(op.getOutput(), shares)
                                  : define(op->getResult(0), shares);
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
                        ? importSize(dynamicSizes[next++])
                        : builder.getIndexAttr(size));
  Location loc = op->getLoc();
  return define(op->getResult(0),
                scalar
                    ? createFill(builder, loc, lookup(scalar), sizes)
                    : createZeros(builder, loc, type.getElementType(), sizes));
}

/// No program may store to an `ml_program.global`, so it keeps its first value.
LogicalResult FunctionImporter::importGlobal(Operation *op, StringRef name) {
  Attribute value;
  if (auto global = symbols.lookup<memref::GlobalOp>(name))
    value = global.getConstantInitValue();
  if (auto global = symbols.lookup<ml_program::GlobalOp>(name))
    value = global.getValueAttr();
  Value old = op->getResult(0);
  if (isa_and_present<IntegerAttr, FloatAttr>(value) &&
      cast<TypedAttr>(value).getType() == old.getType())
    return define(old, Value(arith::ConstantOp::create(
                           builder, op->getLoc(), cast<TypedAttr>(value))));
  auto tensor = dyn_cast_if_present<ElementsAttr>(value);
  auto type = dyn_cast<ShapedType>(old.getType());
  if (!tensor || !type || type.getRank() != tensor.getShapedType().getRank() ||
      type.getElementType() != tensor.getElementType())
    return refuse(op) << ": @" << name << " is not a constant with a value";
  return define(old, importConstant(builder, op->getLoc(), tensor));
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
  if (op->getNumRegions() != 0 &&
      !isa<ir::GemmOp, ir::MapOp, ir::ReduceOp, linalg::LinalgOp, tensor::PadOp,
           tensor::GenerateOp>(op))
    return refuseUnknown(op);
  if (failed(checkOp(op)) || failed(checkDataScalars(op)))
    return failure();
  if (isArithmetic(op))
    return importArithmetic(op);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](linalg::SoftmaxOp softmax) { return importSoftmax(softmax); })
      .Case<ir::GemmOp, ir::MapOp, ir::ReduceOp>(
          [&](auto) { return importClone(op); })
      .Case([&](linalg::LinalgOp linalg) { return importLinalg(linalg); })
      .Case([&](ir::AssertOp) { return importClone(op); })
      .Case([&](func::CallOp call) { return importCall(call); })
      .Case([&](memref::GetGlobalOp get) {
        return importGlobal(op, get.getName());
      })
      .Case<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
          [&](auto load) {
            return importGlobal(op, load.getGlobal().getRootReference());
          })
      .Case<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto affine) { return importAffine(op, affine.getAffineMap()); })
      .Case<tensor::ExtractOp, memref::LoadOp>(
          [&](auto) { return importExtract(op); })
      .Case([&](memref::TransposeOp view) { return importTranspose(view); })
      .Case<tensor::DimOp, memref::DimOp>([&](auto) { return importDim(op); })
      .Case<tensor::EmptyOp, memref::AllocOp, memref::AllocaOp>(
          [&](auto empty) {
            return importFill(op, {}, empty.getDynamicSizes());
          })
      .Case([&](tensor::SplatOp splat) {
        return importFill(op, splat.getInput(), splat.getDynamicSizes());
      })
      .Case<tensor::CollapseShapeOp, memref::CollapseShapeOp>(
          [&](auto collapse) { return importCollapse(collapse); })
      .Case<tensor::ExpandShapeOp, memref::ExpandShapeOp>(
          [&](auto expand) { return importExpand(expand); })
      .Case<tensor::ReshapeOp, memref::ReshapeOp>(
          [&](auto) { return importReshape(op); })
      .Case([&](tensor::InsertSliceOp insert) {
        if (failed(traceRanges(insert, insert.getDest())))
          return failure();
        return define(insert, importAssembly(context, insert));
      })
      .Case<tensor::PadOp, tensor::ConcatOp, tensor::GenerateOp>(
          [&](auto typed) {
            return define(typed.getResult(), importAssembly(context, typed));
          })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
          [&](auto slice) { return importSlice(slice); })
      .Case(
          [&](tensor::FromElementsOp list) { return importFromElements(list); })
      .Case([&](cf::AssertOp assertion) { return importAssert(assertion); })
      .Case<tensor::CastOp, memref::CastOp>(
          [&](auto cast) { return alias(cast.getResult(), cast.getSource()); })
      .Case<memref::CopyOp, bufferization::MaterializeInDestinationOp>(
          [&](auto) { return importCopy(op); })
      .Case([&](bufferization::ToTensorOp read) {
        return define(read, lookup(read.getBuffer()));
      })
      .Case([](memref::DeallocOp) { return success(); })
      .Default([](Operation *other) { return refuseUnknown(other); });
}

/// Rule 5. The function is of no use afterwards.
void FunctionImporter::standInFor(ValueRange olds) {
  hasFailed = true;
  ScopedDiagnosticHandler silence(source.getContext(), [](Diagnostic &) {});
  for (Value old : olds)
    if (failed(checkType(old.getType(), false,
                         [&] { return emitError(old.getLoc()); })) ||
        failed(addArgument(old)))
      unknown.insert(old);
}

bool FunctionImporter::tryImport(Operation *op) {
  bool isKnown = true;
  op->walk([&](Operation *inner) {
    ++opCount;
    isKnown &= llvm::none_of(inner->getOperands(),
                             [&](Value old) { return unknown.contains(old); });
  });
  if (isa<func::ReturnOp>(op))
    return isKnown;
  // An op that is called from several places is reported once.
  if (refused.contains(op))
    return false;
  if (isKnown ? succeeded(importOp(op)) : succeeded(checkOp(op)))
    return isKnown;
  refused.insert(op);
  return false;
}

/// Fails unless the function's results can be looked up.
LogicalResult FunctionImporter::importBody(func::FuncOp function) {
  callers.push_back(function);
  bool returns = false;
  for (Operation &op : function.front()) {
    if (opCount > ir::kMaxOps)
      break;
    bool isImported = tryImport(&op);
    returns = isImported && isa<func::ReturnOp>(op);
    if (!isImported)
      standInFor(op.getResults());
  }
  callers.pop_back();
  return success(returns);
}

LogicalResult FunctionImporter::addArgument(Value old) {
  Type type = old.getType();
  if (auto shaped = dyn_cast<ShapedType>(type))
    type = RankedTensorType::get(
        shaped.getShape(), ScalarCode::getStorageType(shaped.getElementType()));
  Value argument = builder.getInsertionBlock()->addArgument(
      ScalarCode::getStorageType(type), old.getLoc());
  return define(old, ir::convertScalar(builder, old.getLoc(), argument, type));
}

void FunctionImporter::importArguments() {
  for (BlockArgument old : source.getArguments()) {
    auto error = [&] {
      return emitError(old.getLoc())
             << "cannot import argument " << old.getArgNumber();
    };
    if (failed(checkType(old.getType(), true, error)) ||
        failed(addArgument(old)))
      standInFor(old);
  }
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
  if (auto list = source->getAttrOfType<ArrayAttr>(ir::kAssertionsAttrName))
    for (ArrayAttr pair : list.getAsRange<ArrayAttr>())
      assertions.try_emplace(pair[0], pair[1]);
  if (failed(classes.addRecorded(source)))
    return {};
  builder.createBlock(&function->getBody());
  importArguments();
  hasFailed |= failed(importBody(source));
  if (opCount > ir::kMaxOps) {
    emitError(source.getLoc()) << "@" << source.getName() << " has more than "
                               << ir::kMaxOps << " ops, with its calls inlined";
    return {};
  }
  if (hasFailed || failed(importResults(*function)))
    return {};
  if (!assertions.empty())
    (*function)->setAttr(
        ir::kAssertionsAttrName,
        builder.getArrayAttr(llvm::map_to_vector(assertions, [&](auto pair) {
          return Attribute(builder.getArrayAttr({pair.first, pair.second}));
        })));
  if (failed(refreshViews(function->front())))
    return {};
  cleanUp(*function);
  if (failed(classes.recordLost(*function)))
    return {};
  return function;
}

namespace {

struct ImportLinalgPass : impl::ImportLinalgBase<ImportLinalgPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(splitComplexNumbers(module)) ||
        failed(widenNarrowIntegers(module)))
      return signalPassFailure();
    SymbolTable symbols(module);
    SmallVector<OwningOpRef<func::FuncOp>> imported;
    bool hasFailed = false;
    for (Operation &op : module.getOps()) {
      if (!isa<func::FuncOp, memref::GlobalOp, ml_program::GlobalOp>(op) &&
          !isTransformScript(op)) {
        refuse(&op) << ": a module may hold only functions and constants";
        hasFailed = true;
      }
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function || !function.isPublic())
        continue;
      imported.push_back(FunctionImporter(function, symbols).run());
      hasFailed |= !imported.back();
    }
    if (hasFailed)
      return signalPassFailure();
    keepOnlyScripts(module);
    for (OwningOpRef<func::FuncOp> &function : imported)
      module.push_back(function.release());
  }
};

} // namespace
} // namespace hetero::passes
