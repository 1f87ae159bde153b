# Tests of the repository as a whole.

function(project_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py ${ARGN})
  hetero_test_environment(${name})
endfunction()

project_test(layering)
project_test(names)
project_test(surface)
project_test(exports ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
project_test(package ${PROJECT_BINARY_DIR})
project_test(subproject)
set_tests_properties(subproject PROPERTIES PROCESSORS 2)

set(reference Python3::Interpreter ${PROJECT_SOURCE_DIR}/cmake/reference.py
  ${HETERO_TABLEGEN} ${LLVM_INCLUDE_DIR})
add_custom_target(hetero-docs COMMAND ${reference}
  COMMENT "Generating docs/reference")
add_test(NAME reference COMMAND ${reference} --check)
