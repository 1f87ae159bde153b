# The native part of the Python package, which pip builds (see pyproject.toml).
# With Hetero_ROOT set, it takes that installed Hetero and needs no MLIR.

cmake_minimum_required(VERSION 3.25)
project(HeteroPython LANGUAGES C CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

if(Hetero_ROOT OR NOT "$ENV{Hetero_ROOT}" STREQUAL "")
  find_package(Hetero ${SKBUILD_PROJECT_VERSION} CONFIG REQUIRED)
else()
  set(HETERO_BUILD_TOOLS OFF)
  add_link_options(LINKER:--strip-all)
  add_subdirectory(../.. hetero)
endif()

option(HETERO_PORTABLE_WHEEL "Use Python's stable ABI, and carry libgomp" OFF)
if(HETERO_PORTABLE_WHEEL)
  set(abi BACKEND_MODULE nanobind_backend)
  # Under its own name, a process has only one copy, whose threads PyTorch shares.
  # auditwheel would rename it.
  find_library(gomp libgomp.so.1 REQUIRED)
  file(REAL_PATH ${gomp} gomp)
  install(FILES ${gomp} DESTINATION hetero/lib RENAME libgomp.so.1)
endif()

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN hetero ${abi}
  native/Attention.cpp
  native/ForeignArray.cpp
  native/Devices.cpp
  native/Interpreter.cpp
  native/ArrayLibrary.cpp
  native/Matmul.cpp
  native/Module.cpp
  native/MatmulKernel.cpp
  native/MatmulProblem.cpp
  native/MatmulTypes.cpp
  native/JitFunction.cpp
  native/QuantizedWeights.cpp
  native/Realign.cpp
  native/Site.cpp
  native/Types.cpp)
# Debian's DLPack is 0.6, which has no versioned capsules and no exchange API.
target_include_directories(_native SYSTEM PRIVATE third_party)
target_link_libraries(_native PRIVATE Hetero::hetero)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_definitions(_native PRIVATE
  HETERO_PYTHON_VERSION="${SKBUILD_PROJECT_VERSION}")
# As DT_RPATH, it wins over an LD_LIBRARY_PATH that leads to another Hetero.
target_link_options(_native PRIVATE LINKER:--disable-new-dtags)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)

install(TARGETS _native LIBRARY DESTINATION hetero)
# A wheel holds no links, so each library goes by the name that the loader seeks.
foreach(library Hetero::hetero Hetero::runtime)
  install(FILES $<TARGET_FILE:${library}> DESTINATION hetero/lib
    RENAME $<TARGET_SONAME_FILE_NAME:${library}>)
endforeach()
