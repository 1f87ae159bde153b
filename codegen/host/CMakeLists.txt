hetero_compiler_library(hetero_host_backend
  ConvertToHost.cpp
  Polls.cpp
  Serialize.cpp)
hetero_tablegen(hetero_host_backend Passes.td Passes.h.inc -gen-pass-decls -name Host)
target_link_libraries(hetero_host_backend PUBLIC hetero_lowering)
