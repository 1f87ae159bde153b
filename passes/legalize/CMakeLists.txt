hetero_compiler_library(hetero_legalize
  Activations.cpp
  Elementary.cpp
  ExpandMath.cpp
  ExpandNarrowFloats.cpp
  ExpandShaderMath.cpp
  Integers.cpp
  NarrowCasts.cpp
  Number.cpp
  Trigonometry.cpp)
hetero_tablegen(hetero_legalize Passes.td Passes.h.inc -gen-pass-decls -name Legalize)
target_link_libraries(hetero_legalize PUBLIC hetero_dialect)
