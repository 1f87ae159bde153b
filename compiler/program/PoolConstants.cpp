#include "compiler/program/PoolConstants.h"

#include "passes/frontend/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace hetero::compiler {
namespace {

/// Constants up to this size stay in the IR. The digest of a tuning record
/// covers their elements, and those of no others.
constexpr int64_t kMaxInlineElements = 16;

DenseResourceElementsHandle declareResource(MLIRContext *context,
                                            StringRef name) {
  return DenseResourceElementsHandle::getManagerInterface(context).insert(name);
}

void forEachTensorConstant(ModuleOp module,
                           function_ref<void(arith::ConstantOp)> visit) {
  module.walk([&](arith::ConstantOp constant) {
    if (isa<RankedTensorType>(constant.getType()))
      visit(constant);
  });
}

} // namespace

TypedAttr namePooledEntry(ShapedType type, size_t entry) {
  return DenseResourceElementsAttr::get(
      type, declareResource(type.getContext(),
                            (passes::kPooledPrefix + Twine(entry)).str()));
}

FailureOr<runtime::ConstantPool::Pointer>
poolConstants(ModuleOp module, ArrayRef<std::string_view> hoisted) {
  ConstantValues pooled;
  std::vector<std::string_view> entries(hoisted.size());
  LogicalResult result = success();
  forEachTensorConstant(module, [&](arith::ConstantOp constant) {
    if (size_t entry = pooledEntryOf(constant.getValue()).value_or(-1);
        entry < hoisted.size()) {
      entries[entry] = hoisted[entry];
      return;
    }
    auto dense = dyn_cast<DenseIntOrFPElementsAttr>(constant.getValue());
    if (!dense) {
      result = emitError(constant.getLoc())
               << "past the front end, a constant must list its elements, as "
                  "in dense<...>";
      return;
    }
    if (dense.isSplat() || dense.size() <= kMaxInlineElements ||
        pooled.contains(dense))
      return;
    pooled[dense] = namePooledEntry(dense.getType(), entries.size());
    entries.emplace_back(dense.getRawData().data(), dense.getRawData().size());
  });
  if (failed(result))
    return failure();
  replaceConstants(module, pooled);
  runtime::ConstantPool::Pointer pool;
  if (!entries.empty())
    pool =
        std::make_shared<runtime::ConstantPool>(Device::named("host"), entries);
  return pool;
}

std::optional<int> pooledEntryOf(Attribute value) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  if (!resource || resource.getRawHandle().getBlob())
    return std::nullopt;
  // A context that already has the name adds a suffix, as in `pooled_0_1`.
  StringRef name = resource.getRawHandle().getKey();
  int entry = 0;
  if (!name.consume_front(passes::kPooledPrefix) ||
      name.consumeInteger(10, entry))
    return std::nullopt;
  return entry;
}

ConstantValues embedConstants(ModuleOp module,
                              const runtime::ConstantPool::Pointer &pool) {
  ConstantValues undo;
  forEachTensorConstant(module, [&](arith::ConstantOp constant) {
    std::optional<int> entry = pooledEntryOf(constant.getValue());
    if (!entry)
      return;
    std::string bytes = pool->read(*entry);
    auto type = cast<ShapedType>(constant.getType());
    // No result depends on a constant whose entry is empty, so zeros will do.
    if (bytes.empty())
      bytes.resize(type.getElementTypeBitWidth() / 8);
    auto dense =
        DenseElementsAttr::getFromRawBuffer(type, {bytes.data(), bytes.size()});
    undo[dense] = constant.getValue();
    constant.setValueAttr(dense);
  });
  return undo;
}

void replaceConstants(ModuleOp module, const ConstantValues &values) {
  forEachTensorConstant(module, [&](arith::ConstantOp constant) {
    if (TypedAttr value = values.lookup(constant.getValue()))
      constant.setValueAttr(value);
  });
}

void elideConstants(ModuleOp module) {
  auto elided = declareResource(module.getContext(), "__elided__");
  forEachTensorConstant(module, [&](arith::ConstantOp constant) {
    if (pooledEntryOf(constant.getValue()))
      constant.setValueAttr(DenseResourceElementsAttr::get(
          cast<ShapedType>(constant.getType()), elided));
  });
}

} // namespace hetero::compiler
