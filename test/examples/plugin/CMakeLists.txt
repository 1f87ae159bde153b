# Installs the development component, builds projects on it as a user would, and
# then loads the example plugin.

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
foreach(component IN ITEMS hetero development)
  add_test(NAME plugin-install-${component} COMMAND ${CMAKE_COMMAND}
    --install ${PROJECT_BINARY_DIR} --prefix ${prefix} --component ${component})
  set_tests_properties(plugin-install-${component} PROPERTIES
    FIXTURES_SETUP development)
endforeach()

function(build_on_installed name source folder)
  add_test(NAME ${name} COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test
    ${source} ${CMAKE_CURRENT_BINARY_DIR}/${folder}
    --build-generator ${CMAKE_GENERATOR} --build-noclean --build-options
    -DHetero_ROOT=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED development)
endfunction()

build_on_installed(frontend-build ${CMAKE_CURRENT_SOURCE_DIR}/frontend frontend)
build_on_installed(plugin-build ${prefix}/share/hetero/examples/plugin example)
set_tests_properties(plugin-build PROPERTIES FIXTURES_SETUP plugin)

hetero_lit_suite(plugin)
set_tests_properties(plugin PROPERTIES FIXTURES_REQUIRED plugin)
