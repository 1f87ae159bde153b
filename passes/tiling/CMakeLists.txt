hetero_compiler_library(hetero_tiling
  CopyViews.cpp
  KernelBuilder.cpp
  Kernels.cpp
  MainLoop.cpp
  MapToGpu.cpp
  OrderTiles.cpp
  OutlineKernels.cpp
  PackedTiles.cpp
  Parameters.cpp
  Parts.cpp
  Pipeline.cpp
  PlaceParts.cpp
  Promote.cpp
  RunningSum.cpp
  ScaleTables.cpp
  SharedMemory.cpp
  Specialize.cpp
  Tile.cpp
  TileAttention.cpp
  TileGroups.cpp
  TileScores.cpp
  TileProducts.cpp
  TileRows.cpp)
target_link_libraries(hetero_tiling PUBLIC hetero_frontend hetero_planning)
hetero_tablegen(hetero_tiling Passes.td Passes.h.inc -gen-pass-decls -name Tiling)
