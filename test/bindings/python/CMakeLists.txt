# The Python package is tested as pip installs it, outside the checkout.

set(install_and_test Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/install_and_test.py ${PROJECT_BINARY_DIR})
add_test(NAME python COMMAND ${install_and_test} binding)
add_test(NAME python-from-git COMMAND ${install_and_test} git)
hetero_test_environment(python python-from-git)
set_tests_properties(python python-from-git PROPERTIES RESOURCE_LOCK python-tools)
set_tests_properties(python PROPERTIES TIMEOUT 2400)
set_tests_properties(python-from-git PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600)
