# A library of its own, so that the passes can use it without the runtime.
add_library(hetero_cost STATIC Model.cpp)
set_target_properties(hetero_cost PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(hetero_cost PRIVATE -fno-math-errno)
