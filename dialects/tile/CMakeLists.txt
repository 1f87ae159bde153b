hetero_compiler_library(hetero_tile
  Im2col.cpp
  Names.cpp
  ReduceOp.cpp
  Stage.cpp
  TileOps.cpp
  TileTypes.cpp
  UnpackOp.cpp
  ValueNames.cpp)
target_link_libraries(hetero_tile PUBLIC hetero_dialect)
hetero_tablegen(hetero_tile TileTypes.td TileDialect.h.inc -gen-dialect-decls)
hetero_tablegen(hetero_tile TileTypes.td TileDialect.cpp.inc -gen-dialect-defs)
hetero_tablegen(hetero_tile TileTypes.td TileEnums.h.inc -gen-enum-decls)
hetero_tablegen(hetero_tile TileTypes.td TileEnums.cpp.inc -gen-enum-defs)
hetero_tablegen(hetero_tile TileTypes.td TileAttrs.h.inc -gen-attrdef-decls)
hetero_tablegen(hetero_tile TileTypes.td TileAttrs.cpp.inc -gen-attrdef-defs)
hetero_tablegen(hetero_tile TileTypes.td TileTypes.h.inc -gen-typedef-decls)
hetero_tablegen(hetero_tile TileTypes.td TileTypes.cpp.inc -gen-typedef-defs)
hetero_tablegen(hetero_tile TileOps.td TileOps.h.inc -gen-op-decls)
hetero_tablegen(hetero_tile TileOps.td TileOps.cpp.inc -gen-op-defs)
