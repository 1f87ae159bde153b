include(${PROJECT_SOURCE_DIR}/cmake/Testing.cmake)

# These mirror the folders that they test.
add_subdirectory(runtime)
add_subdirectory(runtime/artifact)
add_subdirectory(dialects)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(compiler)
add_subdirectory(check)
add_subdirectory(explore)
add_subdirectory(bindings/blas)
add_subdirectory(bindings/c)
add_subdirectory(bindings/python)
add_subdirectory(tools)
add_subdirectory(examples/plugin)
add_subdirectory(docs)

# These test the whole.
add_subdirectory(device)
add_subdirectory(device/math)
add_subdirectory(project)
# Last, since it compiles the sources of other suites again.
add_subdirectory(fuzz)
