add_executable(hetero-opt Main.cpp)
hetero_uses_mlir(hetero-opt)
target_link_libraries(hetero-opt PRIVATE
  hetero_llvm hetero_pipelines hetero_mlir_shared)
