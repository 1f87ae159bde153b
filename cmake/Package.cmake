# What `cmake --install` and `cpack` deliver, in four components:
#
#   hetero       a tree that works from any folder, on a machine without LLVM
#   cc           hetero-cc and hetero-c++, for the system's Clang libraries
#   development  hetero-opt and the dialects, for the system's MLIR
#   tests        the test programs that run on devices
#
# Only the first is installed unless another is asked for.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME hetero)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Hetero)
set(data_dir ${CMAKE_INSTALL_DATADIR}/hetero)

# Installs targets, and writes the file that imports them again: in the package,
# and in the build folder, so that `find_package` works there too.
function(hetero_export name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TARGETS;OPTIONS")
  install(TARGETS ${arg_TARGETS} EXPORT ${name} ${arg_OPTIONS})
  install(EXPORT ${name} NAMESPACE Hetero:: DESTINATION ${package_dir}
    ${arg_OPTIONS})
  export(EXPORT ${name} NAMESPACE Hetero:: FILE ${name}.cmake)
endfunction()

# Paths in the file are relative to the file, so that the tree can be moved.
function(hetero_pkg_config target requires description)
  get_target_property(library ${target} OUTPUT_NAME)
  file(RELATIVE_PATH prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
    ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "/$" "" prefix ${prefix})
  file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_PREFIX}
    ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/Library.pc.in pkgconfig/${target}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/pkgconfig/${target}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

target_include_directories(hetero-runtime INTERFACE
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(targets hetero-runtime)
hetero_pkg_config(hetero-runtime "" "Runs compiled matrix products")
if(HETERO_BUILD_COMPILER)
  list(APPEND targets hetero hetero-blas)
  hetero_pkg_config(hetero "hetero-runtime = ${PROJECT_VERSION}"
    "Compiles and runs matrix products")
  hetero_pkg_config(hetero-blas "" "The GEMM functions of BLAS and CBLAS")
endif()
if(HETERO_BUILD_TOOLS)
  list(APPEND targets hetero-cli)
  file(RELATIVE_PATH libraries
    ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(hetero-cli PROPERTIES
    EXPORT_NAME cli INSTALL_RPATH $ORIGIN/${libraries})
  include(cmake/Development.cmake)
endif()
if(TARGET hetero-cc)
  set(cc COMPONENT cc EXCLUDE_FROM_ALL)
  install(TARGETS hetero-cc hetero-loops RUNTIME ${cc} LIBRARY ${cc} NAMELINK_SKIP)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/hetero-c++ TYPE BIN ${cc})
endif()
hetero_export(HeteroTargets TARGETS ${targets})

install(DIRECTORY include/hetero TYPE INCLUDE)
install(FILES LICENSE THIRD_PARTY_NOTICES.md
  DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/hetero)
install(DIRECTORY examples/ DESTINATION ${data_dir}/examples
  REGEX "examples/(CMakeLists.txt|plugin)$" EXCLUDE)
install(DIRECTORY bench/ DESTINATION ${data_dir}/bench
  FILES_MATCHING PATTERN *.csv PATTERN __pycache__ EXCLUDE)

configure_file(cmake/HeteroConfig.cmake.in HeteroConfig.cmake @ONLY)
write_basic_package_version_file(HeteroConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
file(GLOB kernel_function CONFIGURE_DEPENDS cmake/HeteroKernel*)
foreach(file IN LISTS kernel_function)
  configure_file(${file} ${PROJECT_BINARY_DIR} COPYONLY)
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/HeteroConfig.cmake
  ${PROJECT_BINARY_DIR}/HeteroConfigVersion.cmake ${kernel_function}
  DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TXZ)
  set(CPACK_THREADS 0)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_FILE_NAME
    hetero-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_COMPONENTS_ALL hetero)
  set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
  include(CPack)
endif()
