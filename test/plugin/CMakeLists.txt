# Builds examples/plugin as a user would, and then loads it.

add_test(NAME plugin-build COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test
  ${PROJECT_SOURCE_DIR}/examples/plugin ${CMAKE_CURRENT_BINARY_DIR}/example
  --build-generator ${CMAKE_GENERATOR} --build-noclean --build-options
  -DHeteroPlugin_DIR=${PROJECT_BINARY_DIR}
  -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
set_tests_properties(plugin-build PROPERTIES FIXTURES_SETUP plugin)

hetero_lit_suite(plugin)
set_tests_properties(plugin PROPERTIES FIXTURES_REQUIRED plugin)
