# How sources are compiled a second time, with AddressSanitizer, UBSan and
# libFuzzer's coverage. Nothing here is part of `all`.
#
#   hetero_instrumented_library(NAME [MLIR] SOURCES ...)
#   hetero_fuzzer(NAME SOURCE [MLIR] RUNS count [FLAGS ...] LIBRARIES ...)
#   hetero_sanitized_test(NAME SOURCES ... LIBRARIES ...)
#   hetero_sanitized_copy(NAME ORIGINAL)     of a test of the runtime alone

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

# One translation unit to a target, and no optimisation, keep the build short.
function(hetero_instrument target)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${target} PRIVATE -O0 -gline-tables-only ${sanitizers})
  target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(${target} PRIVATE ${sanitizers} LINKER:--gc-sections)
endfunction()

# Sets `result` to a target's sources, as absolute paths.
function(hetero_sources_of target result)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(hetero_copy_settings target original)
  foreach(property COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${target} APPEND PROPERTY ${property}
      $<TARGET_PROPERTY:${original},${property}>)
  endforeach()
endfunction()

# Objects, so that a program takes them in place of the same files in an archive.
function(hetero_instrumented_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MLIR" "" "SOURCES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^[^/]")
  add_library(${name} OBJECT ${arg_SOURCES})
  if(arg_MLIR)
    # The usual precompiled header saves most of the time. It also keeps LLVM's
    # allocators from poisoning memory, which its libraries would not undo.
    hetero_uses_mlir(${name})
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON
      EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(${name} PRIVATE -gline-tables-only ${sanitizers}
      "SHELL:-Xclang -fno-validate-pch" -O0)
  else()
    hetero_instrument(${name})
  endif()
  target_compile_options(${name} PRIVATE -fsanitize=fuzzer-no-link)
endfunction()

# `name` is the program's, or PROGRAM:CASE for one that runs several times.
function(hetero_add_instrumented_test name)
  string(REGEX REPLACE ":.*" "" program ${name})
  add_dependencies(hetero-instrumented ${program})
  add_test(NAME ${name} COMMAND ${program} ${ARGN})
  hetero_test_environment(${name})
  set_property(TEST ${name} PROPERTY LABELS instrumented)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    UBSAN_OPTIONS=print_stacktrace=1)
endfunction()

# The test starts from corpus/NAME, and adds nothing to it.
function(hetero_fuzzer name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "MLIR" "RUNS" "FLAGS;LIBRARIES")
  set(program hetero-fuzz-${name})
  add_executable(${program} EXCLUDE_FROM_ALL ${source})
  if(arg_MLIR)
    hetero_uses_mlir(${program})
  else()
    target_compile_options(${program} PRIVATE -O1)
  endif()
  target_link_options(${program} PRIVATE -fsanitize=fuzzer ${sanitizers}
    LINKER:--gc-sections)
  target_link_libraries(${program} PRIVATE hetero_fuzz ${arg_LIBRARIES})

  file(GLOB seeds CONFIGURE_DEPENDS corpus/${name}/*)
  list(JOIN seeds "," seeds)
  hetero_add_instrumented_test(${program} -seed=1 -runs=${arg_RUNS}
    -seed_inputs=${seeds} -timeout=60 -verbosity=0 -print_final_stats=1
    ${arg_FLAGS})
endfunction()

function(hetero_sanitized_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^[^/]")
  add_executable(${name} ${arg_SOURCES})
  hetero_instrument(${name})
  # What `hetero_test` precompiles, and tests therefore take for granted.
  target_compile_options(${name} PRIVATE
    --include=${PROJECT_SOURCE_DIR}/cmake/PrecompiledTest.h)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  hetero_add_instrumented_test(${name} --gtest_brief=1)
endfunction()

function(hetero_sanitized_copy name original)
  hetero_sources_of(${original} sources)
  get_target_property(libraries ${original} LINK_LIBRARIES)
  list(TRANSFORM libraries REPLACE "^hetero.runtime$" hetero_runtime_asan)
  hetero_sanitized_test(${name} SOURCES ${sources} LIBRARIES ${libraries})
  hetero_copy_settings(${name} ${original})
endfunction()
