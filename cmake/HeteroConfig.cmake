# Read by `find_package(Hetero)` in an installed tree. Defines Hetero::hetero.

if(NOT TARGET Hetero::hetero)
  get_filename_component(Hetero_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
  add_library(Hetero::hetero SHARED IMPORTED)
  set_target_properties(Hetero::hetero PROPERTIES
    IMPORTED_LOCATION ${Hetero_PREFIX}/lib/libhetero.so
    INTERFACE_INCLUDE_DIRECTORIES ${Hetero_PREFIX}/include
    INTERFACE_COMPILE_FEATURES cxx_std_20)
endif()
