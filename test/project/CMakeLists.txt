# Tests of the repository as a whole.

add_test(NAME layering
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_layering.py)

add_test(NAME package COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/test_package.py ${PROJECT_BINARY_DIR})
hetero_test_environment(package)

set(reference Python3::Interpreter ${PROJECT_SOURCE_DIR}/cmake/reference.py
  ${HETERO_TABLEGEN} ${LLVM_INCLUDE_DIR})
add_custom_target(hetero-docs COMMAND ${reference}
  COMMENT "Generating docs/reference")
add_test(NAME reference COMMAND ${reference} --check)
