# The package's development component: what it takes to write passes and front
# ends. Unlike the rest, it uses the shared libraries of the system's MLIR.

set(development COMPONENT development EXCLUDE_FROM_ALL)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/hetero-mlir)

# A plugin links to nothing: hetero-opt provides MLIR and the dialects.
add_library(hetero_plugin INTERFACE)
target_compile_features(hetero_plugin INTERFACE cxx_std_20)
target_include_directories(hetero_plugin INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${HETERO_GENERATED_DIR}> $<INSTALL_INTERFACE:${headers}>)

set_target_properties(hetero_plugin PROPERTIES EXPORT_NAME plugin)
set_target_properties(hetero_dialect PROPERTIES EXPORT_NAME dialect)
set_target_properties(hetero-opt PROPERTIES EXPORT_NAME opt)
set_target_properties(hetero-opt hetero-lsp-server PROPERTIES
  INSTALL_RPATH ${LLVM_LIBRARY_DIR})
hetero_export(HeteroDevelopmentTargets
  TARGETS hetero-opt hetero_dialect hetero_plugin OPTIONS ${development})
install(TARGETS hetero-lsp-server ${development})

install(DIRECTORY dialects ${HETERO_GENERATED_DIR}/dialects
  DESTINATION ${headers} ${development}
  FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td)
install(DIRECTORY examples/plugin DESTINATION ${data_dir}/examples ${development})
