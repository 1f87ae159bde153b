add_subdirectory(llvm)
add_subdirectory(ptx)
add_subdirectory(spirv)
add_subdirectory(host)
