# Objects of libhetero.
add_library(hetero_aot OBJECT
  Aot.cpp
  Classes.cpp
  Targets.cpp)
hetero_uses_mlir(hetero_aot)
target_link_libraries(hetero_aot PRIVATE hetero_frontend)
set_target_properties(hetero_aot PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(hetero PRIVATE hetero_aot)
