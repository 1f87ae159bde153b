hetero_compiler_library(hetero_ptx
  ConvertToNvvm.cpp
  Serialize.cpp
  TileToNvvm.cpp)
hetero_tablegen(hetero_ptx Passes.td Passes.h.inc -gen-pass-decls -name Ptx)
target_link_libraries(hetero_ptx PUBLIC hetero_lowering hetero_tile)
