# Objects of libhetero.
add_library(hetero_simulate OBJECT
  BlockOps.cpp
  Code.cpp
  Kernels.cpp
  Launch.cpp
  Machine.cpp
  Numbers.cpp
  RingOps.cpp
  ScalarOps.cpp
  Simulate.cpp
  TensorCoreOps.cpp
  TensorOps.cpp
  ThreadOps.cpp)
hetero_uses_mlir(hetero_simulate)
target_link_libraries(hetero_simulate PRIVATE hetero_dialect hetero_tile)
set_target_properties(hetero_simulate PROPERTIES CXX_VISIBILITY_PRESET hidden)
