# What `cmake --install` and `cpack` deliver: a tree that runs from any folder,
# on a machine without LLVM.

include(CMakePackageConfigHelpers)

if(NOT HETERO_BUILD_TOOLS)
  return()
endif()
set_target_properties(hetero-cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME hetero)
install(TARGETS hetero-cli hetero hetero-runtime RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY include/hetero DESTINATION include)
install(DIRECTORY examples/ DESTINATION share/hetero/examples
  PATTERN CMakeLists.txt EXCLUDE PATTERN plugin EXCLUDE)
install(DIRECTORY bench/ DESTINATION share/hetero/bench
  FILES_MATCHING PATTERN *.csv)

write_basic_package_version_file(HeteroConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/HeteroConfig.cmake
  ${PROJECT_BINARY_DIR}/HeteroConfigVersion.cmake DESTINATION lib/cmake/Hetero)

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
