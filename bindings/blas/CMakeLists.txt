add_library(hetero_blas OBJECT Dispatch.cpp Engine.cpp Interface.cpp
  NextBlas.cpp Router.cpp)
target_link_libraries(hetero_blas PUBLIC hetero ${CMAKE_DL_LIBS})
set_target_properties(hetero_blas PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

hetero_shared_library(hetero-blas blas ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_libraries(hetero-blas PRIVATE hetero_blas)
