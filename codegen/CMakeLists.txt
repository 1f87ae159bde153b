add_subdirectory(llvm)
add_subdirectory(ptx)
add_subdirectory(spirv)
add_subdirectory(host)
add_subdirectory(jit)
add_subdirectory(reference)
add_subdirectory(simulate)
add_subdirectory(tune)

# The JIT, with its own copy of MLIR, which nobody else can see.
hetero_shared_library(hetero hetero ${HETERO_EXPORTS})
target_link_libraries(hetero PUBLIC hetero-runtime PRIVATE
  hetero_jit hetero_reference hetero_simulate hetero_tune
  hetero_mlir_static)
target_sources(hetero PRIVATE KeepStatics.cpp)
target_link_options(hetero PRIVATE LINKER:--wrap=__cxa_atexit
  LINKER:--wrap=__cxa_thread_atexit)

add_subdirectory(aot)
add_subdirectory(cache)
