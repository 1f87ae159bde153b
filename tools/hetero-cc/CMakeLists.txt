# Clang's headers are slow to compile, and nothing here is hot.
add_library(hetero_cc_source STATIC
  source/FindNests.cpp
  source/Liveness.cpp
  source/Preprocessed.cpp
  source/ReadCalls.cpp
  source/ReadExpressions.cpp
  source/ReadObjects.cpp
  source/ReadStatements.cpp)
hetero_mlir_settings(hetero_cc_source)
target_compile_options(hetero_cc_source PRIVATE -O0)
target_precompile_headers(hetero_cc_source PRIVATE source/Precompiled.h)
target_link_libraries(hetero_cc_source PUBLIC ${HETERO_CLANG_LIBRARY} LLVM)
set_property(SOURCE source/FindNests.cpp PROPERTY COMPILE_DEFINITIONS
  HETERO_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang"
  HETERO_CLANG_RESOURCE_DIR="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")

add_executable(hetero-cc
  CommandLine.cpp
  Main.cpp
  Rewrite.cpp
  translate/Bounds.cpp
  translate/Dataflow.cpp
  translate/Directives.cpp
  translate/Footprints.cpp
  translate/TermPolynomial.cpp
  translate/PrintMlir.cpp
  translate/Terms.cpp
  translate/Tiles.cpp
  translate/Translate.cpp
  translate/Uncollapse.cpp
  translate/Views.cpp)
hetero_mlir_settings(hetero-cc)
target_compile_options(hetero-cc PRIVATE -O0)
target_link_libraries(hetero-cc PRIVATE hetero hetero_cc_source hetero_loop_plan)
add_dependencies(hetero-cc hetero-loops)

# Where the library is from the program: in the build folder, and installed.
include(GNUInstallDirs)
file(RELATIVE_PATH libraries
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(library libhetero_loops.so.${PROJECT_VERSION_MAJOR})
set_property(SOURCE Main.cpp PROPERTY COMPILE_DEFINITIONS
  HETERO_LOOPS_LIBRARY="../lib/${library}"
  HETERO_INSTALLED_LOOPS_LIBRARY="${libraries}/${library}")
set_property(SOURCE Rewrite.cpp PROPERTY COMPILE_DEFINITIONS
  HETERO_ARCH_MACRO="__${CMAKE_SYSTEM_PROCESSOR}__")
set_target_properties(hetero-cc PROPERTIES
  INSTALL_RPATH "$ORIGIN/${libraries};${LLVM_LIBRARY_DIR}")

# The program tells C++ from C by the name that it is called by.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK hetero-cc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/hetero-c++ SYMBOLIC)
