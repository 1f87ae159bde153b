# Finds MLIR 22 and defines how the compiler's libraries are built on it.
#
#   hetero_compiler_library(NAME SOURCES...)   a static library on MLIR's headers
#   hetero_support_library(NAME SOURCES...)    one on LLVM's Support library alone
#   hetero_uses_mlir(TARGET)                   the same settings for any target
#   hetero_tablegen(NAME FILE.td OUT FLAGS...) one generated file, for target NAME
#   hetero_mlir_static, hetero_mlir_shared     the two ways to link MLIR
#   hetero_llvm_support                        LLVM's Support library alone

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_program(HETERO_TABLEGEN mlir-tblgen REQUIRED
  HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(HETERO_ZSTD zstd REQUIRED)

function(hetero_mlir_settings target)
  # Generated code counts as a system header, which keeps warnings and the
  # linter to what people wrote.
  target_include_directories(${target} SYSTEM PRIVATE
    ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${HETERO_GENERATED_DIR})
  # The compiler's time goes to LLVM and MLIR, which are already optimised, so
  # -O1 costs nothing at run time and nearly halves the build.
  target_compile_options(${target} PRIVATE
    $<$<NOT:$<CONFIG:Debug>>:-O1> ${HETERO_PCH_OPTIONS})
  # Some of MLIR's classes have other members where assertions are on.
  if(NOT LLVM_ENABLE_ASSERTIONS)
    target_compile_definitions(${target} PRIVATE
      $<$<OR:$<CONFIG:>,$<CONFIG:Debug>>:NDEBUG>)
  endif()
endfunction()

file(CONFIGURE OUTPUT ${HETERO_GENERATED_DIR}/Precompiled.cpp CONTENT "")
add_library(hetero_pch OBJECT ${HETERO_GENERATED_DIR}/Precompiled.cpp)
hetero_mlir_settings(hetero_pch)
target_precompile_headers(hetero_pch PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

function(hetero_uses_mlir target)
  hetero_mlir_settings(${target})
  # A precompiled header needs the same code model in every file that uses it.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF
    DEFINE_SYMBOL "")
  target_compile_options(${target} PRIVATE -fPIC)
  target_precompile_headers(${target} REUSE_FROM hetero_pch)
endfunction()

function(hetero_compiler_library name)
  add_library(${name} STATIC ${ARGN})
  hetero_uses_mlir(${name})
endfunction()

# Without the precompiled header, whose `dump` methods need MLIR's libraries.
function(hetero_support_library name)
  add_library(${name} STATIC ${ARGN})
  hetero_mlir_settings(${name})
endfunction()

function(hetero_tablegen target source output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(path ${HETERO_GENERATED_DIR}/${folder}/${output})
  file(MAKE_DIRECTORY ${HETERO_GENERATED_DIR}/${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path}
    COMMAND ${HETERO_TABLEGEN} ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR}
      ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed -o ${path}
      -d ${path}.d
    DEPENDS ${source} DEPFILE ${path}.d
    COMMENT "Generating ${folder}/${output}")
  target_sources(${target} PRIVATE ${path})
endfunction()

# The packaged CMake targets all lead to the shared libLLVM, which brings z3,
# ICU and libxml2 along. The archives give a library that travels alone.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
add_library(hetero_mlir_static INTERFACE)
target_link_libraries(hetero_mlir_static INTERFACE
  ${archives} ZLIB::ZLIB ${HETERO_ZSTD} Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hetero_mlir_static INTERFACE
  LINKER:--gc-sections LINKER:--icf=all LINKER:--exclude-libs,ALL)

# For programs that reach the compiler through libhetero, whose LLVM is hidden.
add_library(hetero_llvm_support INTERFACE)
target_link_libraries(hetero_llvm_support INTERFACE
  ${LLVM_LIBRARY_DIR}/libLLVMSupport.a ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a
  Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(hetero_llvm_support INTERFACE
  LINKER:--gc-sections LINKER:--exclude-libs,libLLVMSupport.a)

# Pass plugins must share one copy of MLIR with the tool that loads them.
add_library(hetero_mlir_shared INTERFACE)
target_link_libraries(hetero_mlir_shared INTERFACE MLIR LLVM)
