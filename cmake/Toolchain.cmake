# Language level, warnings, output folders, ccache and the linker. All of it
# holds for Hetero's folders only, so a project that includes them is untouched.

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Choices of an enclosing project that Hetero's sources are not written for.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

set(HETERO_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${HETERO_GENERATED_DIR})

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections)

# Nobody who leaves out the build type wants a slow library.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE Release)
endif()
add_compile_options($<$<CONFIG:>:-O2>)

# For the targets that have a precompiled header, so that ccache can serve it.
set(HETERO_PCH_OPTIONS
  $<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang\ -fno-pch-timestamp>)

if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(HETERO_CCACHE ccache)
  if(HETERO_CCACHE AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # ccache serves files that use a precompiled header only with these settings.
    set(CMAKE_CXX_COMPILER_LAUNCHER env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${HETERO_CCACHE})
  endif()
endif()

# MLIR's several hundred archives need a linker that takes them in any order.
find_program(HETERO_LLD NAMES ld.lld-22 ld.lld)
if(NOT HETERO_LLD)
  if(HETERO_BUILD_COMPILER)
    message(FATAL_ERROR "Hetero's compiler is linked with lld (Debian's lld-22), "
      "which was not found. Install it, or set HETERO_LLD to its path.")
  endif()
elseif(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_link_options(--ld-path=${HETERO_LLD})
else()
  # GCC knows it by one name only, which has no version in it.
  file(CREATE_LINK ${HETERO_LLD} ${HETERO_GENERATED_DIR}/ld.lld SYMBOLIC)
  add_link_options(-B${HETERO_GENERATED_DIR} -fuse-ld=lld)
endif()
