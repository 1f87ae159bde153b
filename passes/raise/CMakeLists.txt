hetero_compiler_library(hetero_raise
  Algebra.cpp
  Body.cpp
  Dependences.cpp
  NestMemory.cpp
  Nest.cpp
  Normalize.cpp
  Output.cpp
  IndexPolynomial.cpp
  Products.cpp
  RaiseLoops.cpp
  Scopes.cpp
  Space.cpp
  Statements.cpp
  Sums.cpp
  TensorLoops.cpp)
hetero_tablegen(hetero_raise Passes.td Passes.h.inc -gen-pass-decls -name Raise)
