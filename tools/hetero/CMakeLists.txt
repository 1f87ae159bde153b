find_package(CLI11 2.1 REQUIRED)

# All but the mains, for the command, the demo and the tests.
add_library(hetero_tool STATIC
  Cache.cpp
  CheckEachPass.cpp
  Compile.cpp
  CompileArtifact.cpp
  Devices.cpp
  GemmProblem.cpp
  Json.cpp
  Npy.cpp
  Run.cpp
  Tune.cpp
  Workload.cpp
  bench/Bench.cpp
  bench/Contest.cpp
  bench/Csv.cpp
  bench/Suite.cpp
  bench/Table.cpp
  explore/Explore.cpp
  explore/LadderTable.cpp
  explore/Roof.cpp
  explore/Usage.cpp
  peers/Blas.cpp
  peers/CublasLt.cpp
  peers/Library.cpp
  peers/Peer.cpp)
target_link_libraries(hetero_tool PUBLIC hetero
  PRIVATE hetero_tool_files hetero_llvm_support)
target_precompile_headers(hetero_tool PRIVATE Precompiled.h)
hetero_mlir_settings(hetero_tool)

# The report's page, with its style and scripts, as a C++ string.
set(page_sources charts.js dom.js listing.js page.css page.html page.js tiling.js)
list(TRANSFORM page_sources PREPEND explore/)
set(page ${CMAKE_CURRENT_BINARY_DIR}/Page.inc)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/explore/Embed.cmake)
add_custom_command(OUTPUT ${page} DEPENDS ${embed} ${page_sources}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${embed} VERBATIM)

target_sources(hetero_tool PRIVATE explore/Page.cpp ${page})
target_include_directories(hetero_tool PRIVATE ${PROJECT_BINARY_DIR})

# CLI11 is slow to optimise, and nothing in it is hot.
add_executable(hetero-cli Main.cpp)
set_target_properties(hetero-cli PROPERTIES OUTPUT_NAME hetero)
target_compile_definitions(hetero-cli PRIVATE HETERO_VERSION="${PROJECT_VERSION}")
target_compile_options(hetero-cli PRIVATE -O0)
target_link_libraries(hetero-cli PRIVATE hetero_tool CLI11::CLI11)

add_subdirectory(demo)
