# A library of its own, so that the passes can use it without the runtime.
add_library(hetero_cost STATIC Estimate.cpp Forecast.cpp Formula.cpp LinearModel.cpp Model.cpp)
set_target_properties(hetero_cost PROPERTIES CXX_VISIBILITY_PRESET hidden)
# Without contraction, every processor makes the same choices.
target_compile_options(hetero_cost PRIVATE -fno-math-errno -ffp-contract=off)
target_link_libraries(hetero_runtime PUBLIC hetero_cost)
