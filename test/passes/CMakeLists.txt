hetero_lit_suite(lit-passes)
