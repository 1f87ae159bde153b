add_subdirectory(llvm)
add_subdirectory(ptx)
add_subdirectory(spirv)
add_subdirectory(host)
add_subdirectory(jit)
add_subdirectory(reference)
add_subdirectory(simulate)
add_subdirectory(measure)
add_subdirectory(tune)

# The runtime, the JIT and their own copy of MLIR, which nobody else can see.
add_library(hetero SHARED)
add_library(Hetero::hetero ALIAS hetero)
target_link_libraries(hetero PRIVATE
  hetero_jit hetero_reference hetero_simulate hetero_measure hetero_tune
  hetero_runtime hetero_mlir_static)
target_include_directories(hetero INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(hetero INTERFACE cxx_std_20)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(hetero PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(hetero PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
