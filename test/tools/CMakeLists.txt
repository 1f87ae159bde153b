hetero_lit_suite(lit-tools)

hetero_test(hetero-tool-test SOURCES FilesTest.cpp LIBRARIES hetero_tool)
