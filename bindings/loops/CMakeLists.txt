# The run-time half of hetero-cc, which also links the plan's format.
add_library(hetero_loop_plan STATIC Plan.cpp)

hetero_shared_library(hetero-loops loops ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_sources(hetero-loops PRIVATE
  BoundArray.cpp DeviceData.cpp Interface.cpp Lender.cpp NestSite.cpp
  TermEvaluator.cpp)
target_link_libraries(hetero-loops PRIVATE hetero hetero_loop_plan)
set_target_properties(hetero-loops hetero_loop_plan PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
