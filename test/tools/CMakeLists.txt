hetero_lit_suite(lit-tools)

hetero_test(hetero-tool-test SOURCES FilesTest.cpp LIBRARIES hetero_tool)

if(HETERO_BUILD_CC)
  set(python Python3::Interpreter -B)
  add_test(NAME cc-programs
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cc/test_programs.py)
  add_test(NAME cc-driver
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cc/test_driver.py ${PROJECT_BINARY_DIR})
  add_test(NAME cc-random
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cc/test_random.py)
  hetero_test_environment(cc-programs cc-driver cc-random)
elseif("$ENV{CI}" STREQUAL "true")
  message(FATAL_ERROR "CI needs hetero-cc; set HETERO_BUILD_CC, or use ./dev build")
endif()
