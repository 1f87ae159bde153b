// The tile dialect's types and attributes.

#ifndef HETERO_DIALECTS_TILE_TILETYPES_H
#define HETERO_DIALECTS_TILE_TILETYPES_H

#include "dialects/hetero/HeteroAttrs.h"
#include "mlir/IR/BuiltinTypes.h"

#include "dialects/tile/TileDialect.h.inc"
#include "dialects/tile/TileEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/tile/TileAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/tile/TileTypes.h.inc"

namespace hetero::tile {

/// A swizzle's pattern repeats after this many lines.
inline constexpr int64_t kSwizzleLines = 8;

} // namespace hetero::tile

#endif // HETERO_DIALECTS_TILE_TILETYPES_H
