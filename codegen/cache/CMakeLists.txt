# The commands use this too.
hetero_support_library(hetero_write_whole WriteWhole.cpp)

# Objects of libhetero.
add_library(hetero_cache OBJECT
  KernelCache.cpp
  Key.cpp
  PrivateFolder.cpp
  Store.cpp)
hetero_uses_mlir(hetero_cache)
target_link_libraries(hetero_cache PRIVATE hetero_write_whole)
set_target_properties(hetero_cache PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(hetero PRIVATE hetero_cache)
# A hash of the whole library, which is part of every key.
target_link_options(hetero PRIVATE LINKER:--build-id=sha1)
