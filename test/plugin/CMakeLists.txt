# Installs the development component, builds the installed examples/plugin as a
# user would, and then loads it.

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
foreach(component IN ITEMS hetero development)
  add_test(NAME plugin-install-${component} COMMAND ${CMAKE_COMMAND}
    --install ${PROJECT_BINARY_DIR} --prefix ${prefix} --component ${component})
  set_tests_properties(plugin-install-${component} PROPERTIES
    FIXTURES_SETUP plugin-installed)
endforeach()

add_test(NAME plugin-build COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test
  ${prefix}/share/hetero/examples/plugin ${CMAKE_CURRENT_BINARY_DIR}/example
  --build-generator ${CMAKE_GENERATOR} --build-noclean --build-options
  -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
set_tests_properties(plugin-build PROPERTIES
  FIXTURES_REQUIRED plugin-installed FIXTURES_SETUP plugin)

hetero_lit_suite(plugin)
set_tests_properties(plugin PROPERTIES FIXTURES_REQUIRED plugin)
