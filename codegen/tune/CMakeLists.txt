# Objects of libhetero.
add_library(hetero_tune OBJECT RecordFormat.cpp Records.cpp)
hetero_uses_mlir(hetero_tune)
target_link_libraries(hetero_tune PRIVATE hetero_planning)
set_target_properties(hetero_tune PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(hetero_tune PRIVATE HETERO_VERSION="${PROJECT_VERSION}")
