include(${PROJECT_SOURCE_DIR}/cmake/Testing.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/fuzz/CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
# Last, since it compiles the sources of other suites again.
add_subdirectory(fuzz)
