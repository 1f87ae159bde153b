add_subdirectory(raise)
add_subdirectory(frontend)
add_subdirectory(planning)
add_subdirectory(tiling)
add_subdirectory(vectorize)
add_subdirectory(legalize)

hetero_compiler_library(hetero_pipelines Pipelines.cpp)
target_link_libraries(hetero_pipelines PUBLIC
  hetero_frontend hetero_legalize hetero_raise hetero_vectorize)
