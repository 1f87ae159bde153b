# What the targets share.
hetero_compiler_library(hetero_lowering
  Compile.cpp
  FatalErrors.cpp
  KernelConverter.cpp
  MemoryPatterns.cpp
  Supported.cpp)
target_link_libraries(hetero_lowering PUBLIC hetero_tile)

# The one door to all targets.
hetero_compiler_library(hetero_llvm Backend.cpp)
target_link_libraries(hetero_llvm PUBLIC
  hetero_host_backend hetero_legalize hetero_ptx hetero_spirv)
