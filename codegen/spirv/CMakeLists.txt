find_package(SPIRV-Tools REQUIRED CONFIG)

hetero_compiler_library(hetero_spirv
  ConvertToSpirv.cpp
  Serialize.cpp)
hetero_tablegen(hetero_spirv Passes.td Passes.h.inc -gen-pass-decls -name Spirv)
target_link_libraries(hetero_spirv
  PUBLIC hetero_lowering PRIVATE SPIRV-Tools-static)
