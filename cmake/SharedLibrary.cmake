# How the libraries that users link to are put together.
#
#   hetero_shared_library(TARGET NAME EXPORTS)
#
# TARGET is known to users as Hetero::NAME, and exports what the linker's version
# script EXPORTS lets through.

set(HETERO_EXPORTS ${HETERO_GENERATED_DIR}/Exports.map)
configure_file(${CMAKE_CURRENT_LIST_DIR}/Exports.map.in ${HETERO_EXPORTS} @ONLY)

function(hetero_shared_library target name exports)
  add_library(${target} SHARED)
  add_library(Hetero::${name} ALIAS ${target})
  string(REPLACE "-" "_" file ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME ${file}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH $ORIGIN LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
  # Their threads and the drivers' callbacks would outlive a `dlclose`.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-z,nodelete)
  # A sanitizer's functions come from the program.
  if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
