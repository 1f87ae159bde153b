# Uses the installed dialect as a front end would: its library, its TableGen
# files and hetero-opt.
cmake_minimum_required(VERSION 3.25)
project(Frontend CXX)

find_package(Hetero REQUIRED COMPONENTS development)

add_executable(frontend Frontend.cpp)
target_link_libraries(frontend PRIVATE Hetero::dialect)

get_target_property(includes Hetero::plugin INTERFACE_INCLUDE_DIRECTORIES)
list(GET includes 0 dialects)
list(TRANSFORM includes PREPEND -I)
add_custom_target(uses ALL
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${includes}
    ${dialects}/dialects/hetero/HeteroOps.td
    --gen-op-doc -o ops.md
  COMMAND frontend > built.mlir
  COMMAND $<TARGET_FILE:Hetero::opt> built.mlir -o checked.mlir)
