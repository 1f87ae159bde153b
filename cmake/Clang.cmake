# Decides whether hetero-cc is built, which alone needs Clang's libraries.

find_library(HETERO_CLANG_LIBRARY
  NAMES clang-cpp libclang-cpp.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}
  HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH)
set(has_clang OFF)
if(HETERO_CLANG_LIBRARY AND EXISTS ${LLVM_INCLUDE_DIR}/clang/Tooling/Tooling.h)
  set(has_clang ON)
endif()

set(is_wanted OFF)
if(PROJECT_IS_TOP_LEVEL AND has_clang)
  set(is_wanted ON)
endif()
option(HETERO_BUILD_CC "Build hetero-cc and hetero-c++" ${is_wanted})
if(HETERO_BUILD_CC AND NOT has_clang)
  message(FATAL_ERROR "hetero-cc needs Clang's libraries (Debian's libclang-22-dev "
    "and libclang-cpp22). Install them, or set HETERO_BUILD_CC to OFF.")
endif()
