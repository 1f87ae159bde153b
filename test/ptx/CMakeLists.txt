hetero_lit_suite(ptx)
