# Objects of libhetero, in plain C++: what the benchmark and the tuner both need.
add_library(hetero_measure OBJECT
  timing/Race.cpp
  workload/Arguments.cpp
  workload/GemmProblem.cpp
  workload/Random.cpp
  workload/Workload.cpp)
target_compile_options(hetero_measure PRIVATE -O1)

# Objects of libhetero that ask the planner.
add_library(hetero_search OBJECT
  ladder/AttentionLadder.cpp
  ladder/Explain.cpp
  ladder/Ladder.cpp
  tune/ScheduleSpace.cpp
  tune/Search.cpp
  tune/Tune.cpp
  tune/Tuner.cpp
  workload/GroupEnds.cpp)
hetero_uses_mlir(hetero_search)
target_link_libraries(hetero_search PRIVATE hetero_pipelines hetero_planning)

set_target_properties(hetero_measure hetero_search PROPERTIES
  CXX_VISIBILITY_PRESET hidden)
target_link_libraries(hetero PRIVATE hetero_measure hetero_search)

if(NOT HETERO_BUILD_TOOLS)
  return()
endif()

# The report's page, with its style and scripts, as a C++ string.
set(page_sources charts.js dom.js listing.js page.css page.html page.js tiling.js)
list(TRANSFORM page_sources PREPEND report/page/)
set(page ${CMAKE_CURRENT_BINARY_DIR}/report/Page.inc)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/report/page/Embed.cmake)
add_custom_command(OUTPUT ${page} DEPENDS ${embed} ${page_sources}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page} -P ${embed} VERBATIM)

# What only the commands use stays out of libhetero.
add_library(hetero_explore STATIC
  bench/Benchmark.cpp
  bench/Contest.cpp
  bench/Csv.cpp
  bench/Suite.cpp
  peers/Blas.cpp
  peers/CublasLt.cpp
  peers/Library.cpp
  peers/Peer.cpp
  report/Explorer.cpp
  report/Page.cpp
  report/Roof.cpp
  report/Usage.cpp
  workload/Npy.cpp
  workload/Npz.cpp
  ${page})
hetero_mlir_settings(hetero_explore)
target_include_directories(hetero_explore PRIVATE ${PROJECT_BINARY_DIR})
target_precompile_headers(hetero_explore PRIVATE support/Precompiled.h)
target_link_libraries(hetero_explore PUBLIC hetero PRIVATE hetero_llvm_support ZLIB::ZLIB)
