# What the targets share.
hetero_compiler_library(hetero_lowering
  Compile.cpp
  FatalErrors.cpp
  KernelConverter.cpp
  MemoryPatterns.cpp
  Supported.cpp)
target_link_libraries(hetero_lowering PUBLIC hetero_tile)
