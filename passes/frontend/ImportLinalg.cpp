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
#include "passes/frontend/Cleanup.h"
#include "passes/frontend/ComplexNumbers.h"
#include "passes/frontend/Constants.h"
#include "passes/frontend/FunctionImporter.h"
#include "passes/frontend/Importable.h"
#include "passes/frontend/NarrowIntegers.h"
#include "passes/frontend/Passes.h"
#include "passes/frontend/PlainBodies.h"
#include "passes/frontend/ScalarCode.h"
#include "passes/frontend/Scans.h"
#include "passes/frontend/Scripts.h"
#include "passes/frontend/UnsignedTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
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
    makeBodiesPlain(module);
    dropUnsignedTypes(module);
    if (failed(rewriteScans(module)) || failed(splitComplexNumbers(module)) ||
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
