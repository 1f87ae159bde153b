#include "dialects/tile/TileTypes.h"

#include "dialects/hetero/MatrixInstruction.h"
#include "dialects/hetero/Views.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace hetero::tile {

static ParseResult parseInstruction(AsmParser &parser, ir::Instruction &value) {
  for (auto [index, each] : llvm::enumerate(ir::MatrixInstruction::all()))
    if (succeeded(parser.parseOptionalKeyword(each->keyword))) {
      value = static_cast<ir::Instruction>(index);
      return success();
    }
  return parser.emitError(parser.getCurrentLocation(),
                          "expected a matrix instruction, such as mma_sync");
}

static void printInstruction(AsmPrinter &printer, ir::Instruction value) {
  printer << ir::MatrixInstruction::of(value).keyword;
}

} // namespace hetero::tile

#include "dialects/tile/TileEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/tile/TileAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/tile/TileTypes.cpp.inc"

namespace hetero::tile {

void TileDialect::registerTypesAndAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/tile/TileAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/tile/TileTypes.cpp.inc"
      >();
}

LogicalResult ViewType::verify(function_ref<InFlightDiagnostic()> emitError,
                               RankedTensorType tensor, ir::ViewAttr layout) {
  if (!tensor.getElementType().isIntOrFloat())
    return emitError() << "a view holds integers or floats";
  if (layout.getUnit() >= tensor.getRank())
    return emitError() << "unit is " << layout.getUnit() << ", but the rank is "
                       << tensor.getRank();
  return success();
}

static LogicalResult verifySwizzle(function_ref<InFlightDiagnostic()> emitError,
                                   VectorType tile, int64_t minor,
                                   int64_t swizzle) {
  if (!llvm::is_contained({32, 64, 128}, swizzle))
    return emitError() << "swizzle is " << swizzle
                       << "; it must be 32, 64 or 128";
  int64_t lineBytes = tile.getDimSize(minor) * ir::elementBytes(tile);
  int64_t lines = tile.getDimSize(1 - minor);
  if (lineBytes % swizzle != 0 || lines % kSwizzleLines != 0)
    return emitError() << tile << " is no whole number of panels of "
                       << kSwizzleLines << " lines of " << swizzle << " bytes";
  return success();
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 VectorType tile, int64_t minor,
                                 int64_t swizzle, int64_t padding,
                                 int64_t panel) {
  if (tile.getRank() != 2 || !tile.getElementType().isIntOrFloat())
    return emitError() << "a buffer holds a matrix of integers or floats";
  if (minor != 0 && minor != 1)
    return emitError() << "minor is " << minor << "; it must be 0 or 1";
  if (padding < 0 || (padding && swizzle))
    return emitError() << "padding is " << padding
                       << "; it cannot be negative or go with a swizzle";
  if (panel < 0 ||
      (panel && (padding || swizzle || tile.getDimSize(minor) % panel)))
    return emitError() << "panel is " << panel
                       << "; it must divide a line, and go with neither "
                          "padding nor a swizzle";
  return swizzle ? verifySwizzle(emitError, tile, minor, swizzle) : success();
}

int64_t BufferType::getPitch() const {
  if (getPanel())
    return getPanel();
  return getSwizzle() ? getSwizzle() / ir::elementBytes(getTile())
                      : getLineLength() + getPadding();
}

int64_t BufferType::getNumElements() const {
  return (getLineLength() + getPadding()) * getNumLines();
}

int64_t BufferType::getAlignment() const {
  return getSwizzle() ? getSwizzle() * kSwizzleLines : ir::kVectorBytes;
}

int64_t BufferType::getBytes() const {
  int64_t bytes = getNumElements() * ir::elementBytes(getTile());
  return llvm::divideCeilSigned(bytes, getAlignment()) * getAlignment();
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ir::Instruction instruction, LayoutRole role,
                                 int64_t rows, int64_t columns, bool compact) {
  const ir::MatrixInstruction &mma = ir::MatrixInstruction::of(instruction);
  if (role == LayoutRole::Accumulator
          ? mma.isSingleThreaded
          : !mma.takesRegisters[llvm::to_underlying(role)])
    return emitError() << mma.keyword << " does not take its "
                       << stringifyLayoutRole(role) << " from registers";
  if (mma.usesTensorCores && !mma.scratchBytes &&
      (rows != 1 || columns != 1 || compact))
    return emitError() << mma.keyword
                       << " leaves no choice of rows, columns or compact";
  for (int64_t run : {rows, columns})
    if (run < 1 || !llvm::isPowerOf2_64(run))
      return emitError() << "a thread's block has a side of " << run
                         << "; it must be a power of two";
  return success();
}

LayoutAttr LayoutAttr::withRole(LayoutRole role) const {
  return get(getContext(), getInstruction(), role, getRows(), getColumns(),
             getCompact());
}

LogicalResult
RegistersType::verify(function_ref<InFlightDiagnostic()> emitError,
                      VectorType tile, LayoutAttr) {
  if (tile.getRank() != 2 || tile.isScalable() ||
      !tile.getElementType().isIntOrFloat())
    return emitError() << "registers hold a matrix of integers or floats";
  return success();
}

ShapedType RegistersType::cloneWith(std::optional<ArrayRef<int64_t>> shape,
                                    Type element) const {
  return get(getContext(), getTile().cloneWith(shape, element), getLayout());
}

LogicalResult RingType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t stages, ArrayRef<BufferType>) {
  if (stages < 1)
    return emitError() << "a ring has at least one pipeline stage";
  return success();
}

} // namespace hetero::tile
