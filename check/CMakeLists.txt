# The parts that read MLIR.
add_library(hetero_check OBJECT
  reference/ReadGraph.cpp
  simulate/AttentionOps.cpp
  simulate/BlockOps.cpp
  simulate/Code.cpp
  simulate/CoopMatrixOps.cpp
  simulate/Kernels.cpp
  simulate/KernelRun.cpp
  simulate/Machine.cpp
  simulate/Numbers.cpp
  simulate/ReduceOps.cpp
  simulate/RingOps.cpp
  simulate/ScalarOps.cpp
  simulate/Simulate.cpp
  simulate/TensorCoreOps.cpp
  simulate/TensorOps.cpp
  simulate/ThreadOps.cpp
  simulate/ViewOps.cpp)
hetero_uses_mlir(hetero_check)
target_link_libraries(hetero_check PRIVATE hetero_dialect hetero_tile)

# The reference's interpreter is plain C++, so that its loops can be optimised
# outside the precompiled header.
set(hot_sources
  reference/Array.cpp
  reference/Compare.cpp
  reference/HostProduct.cpp
  reference/RealOps.cpp
  reference/Sums.cpp
  reference/UnorderedSum.cpp)
set(cold_sources
  Reference.cpp
  reference/DeviceArray.cpp
  reference/IntegerOps.cpp
  reference/Interpreter.cpp)
add_library(hetero_interpreter OBJECT ${hot_sources} ${cold_sources})
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS -O1)

set_target_properties(hetero_check hetero_interpreter PROPERTIES
  CXX_VISIBILITY_PRESET hidden)
target_link_libraries(hetero PRIVATE hetero_check hetero_interpreter)
