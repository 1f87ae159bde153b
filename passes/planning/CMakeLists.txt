hetero_compiler_library(hetero_planning
  Candidates.cpp
  CompleteSchedule.cpp
  CostModel.cpp
  CpuHeuristic.cpp
  CpuSchedule.cpp
  FuseProducts.cpp
  Groups.cpp
  Heuristic.cpp
  Menu.cpp
  Pack.cpp
  Problem.cpp
  ProductOperand.cpp
  Resources.cpp
  Rewrites.cpp
  RowFusion.cpp
  RowProblem.cpp
  RowSchedule.cpp
  RowSpace.cpp
  ScheduleRules.cpp
  SelectSchedule.cpp
  Sites.cpp
  SplitK.cpp
  SplitPrecision.cpp
  SplitRows.cpp)
target_link_libraries(hetero_planning PUBLIC hetero_cost hetero_tile)
hetero_tablegen(hetero_planning Passes.td Passes.h.inc -gen-pass-decls -name Planning)
