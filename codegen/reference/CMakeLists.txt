# Objects of libhetero. Only these two see MLIR or LLVM; the interpreter is plain
# C++, so that its loops can be optimised outside the precompiled header.
add_library(hetero_reference OBJECT Parallel.cpp ReadPlan.cpp)
hetero_uses_mlir(hetero_reference)
target_link_libraries(hetero_reference PRIVATE hetero_dialect)

set(hot_sources Array.cpp Compare.cpp HostProduct.cpp RealOps.cpp Sums.cpp)
set(cold_sources
  DeviceArray.cpp IntegerOps.cpp Interpreter.cpp Reference.cpp)
add_library(hetero_interpreter OBJECT ${hot_sources} ${cold_sources})
set_target_properties(hetero_interpreter PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O1)

target_sources(hetero_reference INTERFACE $<TARGET_OBJECTS:hetero_interpreter>)
