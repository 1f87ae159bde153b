#include "compiler/program/HoistConstants.h"

#include "compiler/program/PoolConstants.h"
#include "compiler/source/Source.h"
#include "dialects/hetero/HeteroOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/Endian.h"

#include <unordered_map>

using namespace mlir;

namespace hetero::compiler {
namespace {

constexpr size_t kLeastBytes = size_t{1} << 16;
/// A record is one of these letters, and then an offset and a size in the
/// source, or the elements themselves.
constexpr char kInSource = 'S', kInRecord = 'R';

/// The name of the attribute that holds the op's elements, if it has one.
StringRef valueNameOf(Operation *op) {
  if (isa<memref::GlobalOp>(op))
    return "initial_value";
  return isa<arith::ConstantOp, ml_program::GlobalOp>(op) ? "value" : "";
}

/// Empty unless kernels read the elements just as they are stored.
StringRef bytesOf(ElementsAttr value) {
  Type element = value.getElementType();
  if (!element.isIntOrFloat() || !ir::isElementType(element) ||
      element.getIntOrFloatBitWidth() < 8)
    return {};
  ArrayRef<char> data;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(Attribute(value)))
    data = dense.getRawData();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(Attribute(value)))
    data = resource.getData();
  uint64_t bytes = element.getIntOrFloatBitWidth() / 8;
  for (int64_t size : value.getShapedType().getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return bytes == data.size() ? StringRef(data.data(), data.size())
                              : StringRef();
}

/// Bytecode holds the elements of a constant as they are, but its reader does
/// not say where. One pass finds them all, and skips each that it finds.
std::vector<size_t> findInSource(ArrayRef<StringRef> entries,
                                 StringRef source) {
  std::vector<size_t> offsets(entries.size(), StringRef::npos);
  if (entries.empty() || !isBytecode(source))
    return offsets;
  std::unordered_multimap<uint64_t, size_t> byStart;
  for (auto [index, entry] : llvm::enumerate(entries))
    byStart.emplace(llvm::support::endian::read64le(entry.data()), index);
  for (size_t at = 0; !byStart.empty() && at + kLeastBytes <= source.size();) {
    auto [first, last] = byStart.equal_range(
        llvm::support::endian::read64le(source.data() + at));
    auto found = std::find_if(first, last, [&](const auto &candidate) {
      return source.drop_front(at).starts_with(entries[candidate.second]);
    });
    if (found == last) {
      ++at;
      continue;
    }
    offsets[found->second] = at;
    at += entries[found->second].size();
    byStart.erase(found);
  }
  return offsets;
}

std::string makeRecord(StringRef entry, size_t offset) {
  if (offset == StringRef::npos)
    return (Twine(kInRecord) + entry).str();
  std::string record(1 + 2 * sizeof(uint64_t), kInSource);
  llvm::support::endian::write64le(&record[1], offset);
  llvm::support::endian::write64le(&record[1 + sizeof(uint64_t)], entry.size());
  return record;
}

} // namespace

FailureOr<std::vector<std::string>> hoistConstants(ModuleOp module,
                                                   StringRef source) {
  SmallVector<StringRef> entries;
  DenseMap<std::pair<Type, StringRef>, Attribute> known;
  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
    StringRef name = valueNameOf(op);
    auto value = name.empty() ? nullptr : op->getAttrOfType<ElementsAttr>(name);
    if (value && pooledEntryOf(value))
      return emitError(op->getLoc()) << "the file has no data for " << value;
    StringRef bytes = value ? bytesOf(value) : StringRef();
    if (bytes.size() < kLeastBytes)
      return success();
    ShapedType type = value.getShapedType();
    size_t width = type.getElementTypeBitWidth() / 8;
    if (bytes.drop_front(width) == bytes.drop_back(width)) {
      op->setAttr(name, DenseElementsAttr::getFromRawBuffer(
                            type, ArrayRef(bytes.begin(), width)));
      return success();
    }
    Attribute &pooled = known[{type, bytes}];
    if (!pooled) {
      pooled = namePooledEntry(type, entries.size());
      entries.push_back(bytes);
    }
    op->setAttr(name, pooled);
    return success();
  });
  if (result.wasInterrupted())
    return failure();
  std::vector<std::string> records;
  for (auto [entry, offset] :
       llvm::zip_equal(entries, findInSource(entries, source)))
    records.push_back(makeRecord(entry, offset));
  return records;
}

std::vector<std::string_view> readHoisted(ArrayRef<std::string> records,
                                          StringRef source) {
  std::vector<std::string_view> entries;
  for (StringRef record : records) {
    auto number = [&](size_t index) {
      return llvm::support::endian::read64le(record.bytes_begin() + 1 +
                                             index * sizeof(uint64_t));
    };
    entries.push_back(record.front() == kInSource
                          ? source.substr(number(0), number(1))
                          : record.drop_front());
  }
  return entries;
}

} // namespace hetero::compiler
