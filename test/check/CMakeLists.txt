hetero_lit_suite(lit-check)

hetero_test(hetero-check-test SOURCES BoundTest.cpp InterpreterTest.cpp
  LIBRARIES hetero_explore)
target_compile_definitions(hetero-check-test PRIVATE
  HETERO_EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples")
# The simulated devices add millions of numbers.
add_library(hetero_simulated OBJECT Simulated.cpp)
target_link_libraries(hetero-check-test PRIVATE hetero_simulated)
