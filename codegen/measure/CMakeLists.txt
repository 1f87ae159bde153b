# Objects of libhetero, in plain C++: what `bench` and the tuner both need.
add_library(hetero_measure OBJECT Arguments.cpp Race.cpp Random.cpp Workload.cpp)
set_target_properties(hetero_measure PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_options(hetero_measure PRIVATE -O1)
