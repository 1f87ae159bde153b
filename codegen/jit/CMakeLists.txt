# `hetero-opt` uses these too.
hetero_compiler_library(hetero_source_checks BinaryFiles.cpp Nesting.cpp)

# Objects, since the library exports nothing that comes from an archive.
add_library(hetero_jit OBJECT
  Accumulation.cpp
  CheckLimits.cpp
  Describe.cpp
  EmitExpr.cpp
  Expr.cpp
  Helper.cpp
  Isolate.cpp
  Jit.cpp
  LaunchRules.cpp
  Lower.cpp
  Plugins.cpp
  PoolConstants.cpp
  Program.cpp
  ProgramKernel.cpp
  ReadLaunches.cpp
  ReadProgram.cpp
  Resume.cpp
  RunPasses.cpp
  Session.cpp
  Source.cpp
  Specialize.cpp)
hetero_uses_mlir(hetero_jit)
target_link_libraries(hetero_jit PUBLIC
  hetero_frontend hetero_llvm hetero_pipelines hetero_source_checks)
set_target_properties(hetero_jit PROPERTIES
  CXX_VISIBILITY_PRESET hidden)

# The shared library is also the helper program of Isolate.h.
set(is_library $<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>)
target_link_options(hetero_jit INTERFACE
  $<${is_library}:LINKER:--entry=heteroHelperEntry>)
