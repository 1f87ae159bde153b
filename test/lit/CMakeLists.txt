find_program(HETERO_LIT NAMES lit llvm-lit REQUIRED
  HINTS ${LLVM_TOOLS_BINARY_DIR})

# Registers the lit tests under the current folder as one ctest test.
function(hetero_lit_suite name)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/lit.site.cfg.py.in
    lit.site.cfg.py @ONLY)
  add_test(NAME ${name}
    COMMAND ${HETERO_LIT} -sv --no-progress-bar ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES PROCESSORS 2)
endfunction()

hetero_lit_suite(lit)
