find_package(CLI11 2.1 REQUIRED)

# All but `main`, for the command and the tests.
add_library(hetero_tool STATIC
  Bench.cpp
  Cache.cpp
  CheckEachPass.cpp
  Compile.cpp
  CompileArtifact.cpp
  Devices.cpp
  Explore.cpp
  Flags.cpp
  Json.cpp
  LadderTable.cpp
  Run.cpp
  Table.cpp
  Tune.cpp)
hetero_mlir_settings(hetero_tool)
target_precompile_headers(hetero_tool REUSE_FROM hetero_explore)
target_link_libraries(hetero_tool PUBLIC hetero_explore
  PRIVATE hetero_tool_files hetero_llvm_support)

# CLI11 is slow to optimise, and nothing in it is hot.
add_executable(hetero-cli Main.cpp)
set_target_properties(hetero-cli PROPERTIES OUTPUT_NAME hetero)
target_compile_definitions(hetero-cli PRIVATE HETERO_VERSION="${PROJECT_VERSION}")
target_compile_options(hetero-cli PRIVATE -O0)
target_link_libraries(hetero-cli PRIVATE hetero_tool CLI11::CLI11)

add_subdirectory(demo)
