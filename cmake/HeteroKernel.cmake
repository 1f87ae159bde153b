# Compiles an MLIR file ahead of time, and embeds it in a target.
#
#   hetero_add_kernel(TARGET NAME SOURCE file.mlir TARGETS target...
#                     [NAMESPACE name] [OPTIONS flag...])
#
# The target's sources can then include "NAME.h", which declares
#
#   hetero::Kernel NAME(const hetero::Device &device);
#
# TARGETS  as for `hetero compile --target`
# OPTIONS  more flags for `hetero compile`, such as --entry, --dim and --views
#
# HETERO_EXECUTABLE names the compiler, where it is not the package's own.

include_guard(GLOBAL)

# The function keeps these policies, whatever its caller has set.
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

function(hetero_add_kernel target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SOURCE;NAMESPACE" "TARGETS;OPTIONS")
  set(identifier "[A-Za-z_][A-Za-z0-9_]*")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCE OR NOT arg_TARGETS)
    message(FATAL_ERROR "usage: hetero_add_kernel(TARGET NAME SOURCE file.mlir "
      "TARGETS target... [NAMESPACE name] [OPTIONS flag...])")
  endif()
  set(function ${name})
  if(arg_NAMESPACE)
    set(function ${arg_NAMESPACE}::${name})
  endif()
  if(NOT name MATCHES "^${identifier}$" OR
      NOT function MATCHES "^(${identifier}::)*${identifier}$")
    message(FATAL_ERROR "hetero_add_kernel: '${function}' is not a C++ name")
  endif()
  if(HETERO_EXECUTABLE)
    set(compiler ${HETERO_EXECUTABLE})
  elseif(TARGET Hetero::cli)
    set(compiler $<TARGET_FILE:Hetero::cli>)
  else()
    message(FATAL_ERROR "hetero_add_kernel: this Hetero has no compiler; set "
      "HETERO_EXECUTABLE to the path of a `hetero` program")
  endif()
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    message(FATAL_ERROR
      "hetero_add_kernel: call it in the directory that defines ${target}")
  endif()

  set(folder ${home}/hetero_kernels/${target})
  set(artifact ${folder}/${name}.hetero)
  cmake_path(ABSOLUTE_PATH arg_SOURCE NORMALIZE)
  list(JOIN arg_TARGETS , targets)
  add_custom_command(OUTPUT ${artifact}
    COMMAND ${compiler} compile ${arg_SOURCE} --emit artifact
      --target ${targets} -o ${artifact} ${arg_OPTIONS}
    DEPENDS ${arg_SOURCE} ${compiler}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the kernel ${function} for ${targets}"
    VERBATIM)

  # The length keeps a_b::c and a::b_c apart.
  string(LENGTH ${name} length)
  string(MAKE_C_IDENTIFIER hetero_artifact_${function}_${length} symbol)
  set(open "")
  set(close "")
  if(arg_NAMESPACE)
    set(open "namespace ${arg_NAMESPACE} {")
    set(close "} // namespace ${arg_NAMESPACE}")
  endif()
  set(templates ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  configure_file(${templates}/HeteroKernel.h.in ${folder}/${name}.h @ONLY)
  configure_file(${templates}/HeteroKernel.cpp.in ${folder}/${name}.cpp @ONLY)
  # The assembler reads the artifact, so CMake cannot see that dependency.
  set_source_files_properties(${folder}/${name}.cpp PROPERTIES
    OBJECT_DEPENDS ${artifact})

  target_sources(${target} PRIVATE ${folder}/${name}.cpp ${artifact})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  # As `target_link_libraries(PUBLIC)` would, which cannot be mixed with the
  # caller's uses that have no keyword.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES Hetero::runtime)
  set_property(TARGET ${target} APPEND PROPERTY
    INTERFACE_LINK_LIBRARIES Hetero::runtime)
endfunction()

cmake_policy(POP)
