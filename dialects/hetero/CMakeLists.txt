hetero_compiler_library(hetero_dialect
  AttentionOp.cpp
  CodeSize.cpp
  Fused.cpp
  HeteroAttrs.cpp
  HeteroDialect.cpp
  HeteroOps.cpp
  HeteroSyntax.cpp
  MatrixInstruction.cpp
  ReduceOp.cpp
  Signature.cpp
  SizeArithmetic.cpp
  SizeChecks.cpp
  SizeFormula.cpp
  StridedView.cpp
  Target.cpp
  Views.cpp)
hetero_tablegen(hetero_dialect HeteroDialect.td HeteroDialect.h.inc -gen-dialect-decls)
hetero_tablegen(hetero_dialect HeteroDialect.td HeteroDialect.cpp.inc -gen-dialect-defs)
hetero_tablegen(hetero_dialect HeteroAttrs.td HeteroAttrs.h.inc -gen-attrdef-decls)
hetero_tablegen(hetero_dialect HeteroAttrs.td HeteroAttrs.cpp.inc -gen-attrdef-defs)
hetero_tablegen(hetero_dialect HeteroOps.td HeteroEnums.h.inc -gen-enum-decls)
hetero_tablegen(hetero_dialect HeteroOps.td HeteroEnums.cpp.inc -gen-enum-defs)
hetero_tablegen(hetero_dialect HeteroOps.td HeteroOps.h.inc -gen-op-decls)
hetero_tablegen(hetero_dialect HeteroOps.td HeteroOps.cpp.inc -gen-op-defs)
