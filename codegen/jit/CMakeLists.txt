# Objects, since the library exports nothing that comes from an archive.
add_library(hetero_jit OBJECT
  Describe.cpp
  EmitExpr.cpp
  Explain.cpp
  Expr.cpp
  Jit.cpp
  Ladder.cpp
  Nesting.cpp
  Plugins.cpp
  Program.cpp
  ProgramKernel.cpp
  ReadLaunches.cpp
  Resume.cpp
  RunPasses.cpp
  Session.cpp
  Source.cpp
  Specialize.cpp)
hetero_uses_mlir(hetero_jit)
target_link_libraries(hetero_jit PUBLIC
  hetero_frontend hetero_llvm hetero_pipelines)
set_target_properties(hetero_jit PROPERTIES
  CXX_VISIBILITY_PRESET hidden)
