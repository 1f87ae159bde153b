hetero_compiler_library(hetero_vectorize
  Access.cpp
  AssignLayouts.cpp
  CheckOps.cpp
  Clips.cpp
  Copies.cpp
  CpuDot.cpp
  CpuMultiply.cpp
  CpuReduce.cpp
  CpuTiles.cpp
  CpuVectorize.cpp
  CpuWords.cpp
  Evaluator.cpp
  Exchange.cpp
  Gathers.cpp
  Im2col.cpp
  InstructionLowering.cpp
  MultiplyFma.cpp
  MultiplyMmaSync.cpp
  MultiplyWgmma.cpp
  Reduce.cpp
  RotateLoops.cpp
  Stores.cpp
  TensorCoreLayouts.cpp
  ThreadLayout.cpp
  Vectorize.cpp)
target_link_libraries(hetero_vectorize PUBLIC hetero_tiling)
hetero_tablegen(hetero_vectorize Passes.td Passes.h.inc -gen-pass-decls -name Vectorize)
