hetero_lit_suite(lit-dialects)
