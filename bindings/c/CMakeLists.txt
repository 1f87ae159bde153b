add_library(hetero_capi OBJECT Devices.cpp Kernels.cpp Memory.cpp Status.cpp)
set_target_properties(hetero_capi PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(hetero-runtime PRIVATE hetero_capi)

if(HETERO_BUILD_COMPILER)
  add_library(hetero_capi_jit OBJECT Jit.cpp)
  set_target_properties(hetero_capi_jit PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(hetero PRIVATE hetero_capi_jit)
endif()
