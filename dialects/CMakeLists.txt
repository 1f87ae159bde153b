add_subdirectory(hetero)
add_subdirectory(tile)
