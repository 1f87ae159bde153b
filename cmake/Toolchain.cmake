# Language level, warnings, output folders, ccache and the linker.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections)

find_program(HETERO_CCACHE ccache)
if(HETERO_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache serves files that use a precompiled header only with these settings.
  set(CMAKE_CXX_COMPILER_LAUNCHER env
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    ${HETERO_CCACHE})
endif()

find_program(HETERO_LLD NAMES ld.lld-22 ld.lld REQUIRED)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_link_options(--ld-path=${HETERO_LLD})
else()
  add_link_options(-fuse-ld=lld)
endif()
