hetero_compiler_library(hetero_frontend
  Assembly.cpp
  Cleanup.cpp
  Constants.cpp
  Contractions.cpp
  Fuse.cpp
  FuseGathers.cpp
  Importable.cpp
  ImportLinalg.cpp
  ImportScalars.cpp
  ImportViews.cpp
  InferSignature.cpp
  Limbs.cpp
  LoopNest.cpp
  MoveViews.cpp
  Reductions.cpp
  Reshapes.cpp
  ScalarCode.cpp
  Scripts.cpp
  Selections.cpp
  Signs.cpp
  SizeClasses.cpp
  Sizes.cpp
  SourceCode.cpp
  SplitCode.cpp
  StructuredOps.cpp)
hetero_tablegen(hetero_frontend Passes.td Passes.h.inc -gen-pass-decls -name Frontend)
target_link_libraries(hetero_frontend PUBLIC hetero_dialect)
