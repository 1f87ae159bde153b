add_executable(hetero-opt CheckFiles.cpp CheckInput.cpp Main.cpp)
hetero_uses_mlir(hetero-opt)
target_link_libraries(hetero-opt PRIVATE
  hetero_llvm hetero_source_checks hetero_pipelines hetero_mlir_shared
  hetero_tool_files)

# Plugins find the dialects, and the passes' helpers, in the program itself.
set_target_properties(hetero-opt PROPERTIES ENABLE_EXPORTS ON)

add_executable(hetero-lsp-server LspServer.cpp)
hetero_uses_mlir(hetero-lsp-server)
target_link_libraries(hetero-lsp-server PRIVATE
  hetero_pipelines hetero_mlir_shared
  hetero_tool_files)
