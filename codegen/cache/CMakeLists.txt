# Objects of libhetero.
add_library(hetero_cache OBJECT
  Descriptor.cpp
  Draft.cpp
  KernelCache.cpp
  Key.cpp
  PrivateFolder.cpp
  Store.cpp)
hetero_uses_mlir(hetero_cache)
set_target_properties(hetero_cache PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(hetero PRIVATE hetero_cache)
# A hash of the whole library, which is part of every key.
target_link_options(hetero PRIVATE LINKER:--build-id=sha1)
