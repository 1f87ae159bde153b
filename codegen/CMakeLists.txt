add_subdirectory(llvm)
add_subdirectory(ptx)
add_subdirectory(spirv)
add_subdirectory(vulkan)
add_subdirectory(host)

# What the compiler calls for any target.
hetero_compiler_library(hetero_llvm Backend.cpp)
target_link_libraries(hetero_llvm PUBLIC
  hetero_host_backend hetero_legalize hetero_ptx hetero_spirv hetero_vulkan_backend)
