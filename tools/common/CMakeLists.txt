# The files that `hetero` and `hetero-opt` read and write.
hetero_support_library(hetero_tool_files Destination.cpp Files.cpp)
target_link_libraries(hetero_tool_files PRIVATE hetero_write_whole)
