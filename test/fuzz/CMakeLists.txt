# The fuzzers, and tests under AddressSanitizer and UBSan. See docs/testing.md.
add_custom_target(hetero-instrumented)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(STATUS "The fuzzers and sanitized tests need clang, and are left out")
  return()
endif()
include(Instrument.cmake)

add_library(hetero_fuzz OBJECT EXCLUDE_FROM_ALL Fuzz.cpp)

hetero_sources_of(hetero_runtime sources)
hetero_instrumented_library(hetero_runtime_asan SOURCES ${sources})
hetero_copy_settings(hetero_runtime_asan hetero_runtime)
target_link_libraries(hetero_runtime_asan PUBLIC
  $<TARGET_PROPERTY:hetero_runtime,INTERFACE_LINK_LIBRARIES>)

hetero_sanitized_copy(hetero-runtime-asan hetero-runtime-test)
# Those take minutes here, and watch an allocator that the sanitizer replaces.
set_property(TEST hetero-runtime-asan APPEND PROPERTY ENVIRONMENT
  GTEST_FILTER=-*MemoryFlat*)
hetero_sanitized_test(hetero-artifact-asan
  SOURCES test/runtime/artifact/ChooseTest.cpp test/runtime/artifact/FormatTest.cpp
  LIBRARIES hetero_runtime_asan)

hetero_fuzzer(object ObjectFuzzer.cpp RUNS 10000 LIBRARIES hetero_runtime_asan)

if(TARGET hetero_fake_cuda)
  hetero_fuzzer(artifact ArtifactFuzzer.cpp RUNS 10000
    LIBRARIES hetero_runtime_asan hetero_fake_driver)
  target_sources(hetero-fuzz-artifact PRIVATE ArtifactMutator.cpp)
endif()

if(NOT HETERO_BUILD_TOOLS)
  return()
endif()

hetero_instrumented_library(hetero_tool_asan SOURCES
  check/reference/Array.cpp
  compiler/support/Parallel.cpp
  explore/workload/GemmProblem.cpp
  explore/workload/Npy.cpp
  explore/bench/Csv.cpp
  explore/bench/Suite.cpp)
hetero_mlir_settings(hetero_tool_asan)
set(tool hetero_tool_asan hetero_runtime_asan hetero_llvm_support)
hetero_fuzzer(npy NpyFuzzer.cpp RUNS 50000 LIBRARIES ${tool})
hetero_fuzzer(suite SuiteFuzzer.cpp RUNS 50000
  FLAGS -dict=${CMAKE_CURRENT_SOURCE_DIR}/suite.dict LIBRARIES ${tool})
hetero_sanitized_test(hetero-tool-asan
  SOURCES test/explore/NpyTest.cpp test/explore/SuiteTest.cpp LIBRARIES ${tool})

hetero_instrumented_library(hetero_schedule_asan MLIR SOURCES
  compiler/program/Specialize.cpp
  dialects/hetero/HeteroAttrs.cpp
  passes/planning/CpuSchedule.cpp
  passes/planning/Resources.cpp
  passes/planning/ScheduleRules.cpp)
target_link_libraries(hetero_schedule_asan PRIVATE hetero_planning)
# The rest of the compiler, of which the linker takes what is needed.
add_library(hetero_jit_archive STATIC EXCLUDE_FROM_ALL)
target_link_libraries(hetero_jit_archive PUBLIC hetero_jit)
hetero_fuzzer(schedule ScheduleFuzzer.cpp MLIR RUNS 20000 LIBRARIES
  hetero_schedule_asan hetero_jit_archive hetero-runtime hetero_mlir_shared)

# The tests of schedules are files for hetero-opt.
hetero_sources_of(hetero-opt sources)
list(FILTER sources INCLUDE REGEX "tools/hetero-opt/.*cpp$")
add_executable(hetero-opt-asan EXCLUDE_FROM_ALL ${sources})
hetero_uses_mlir(hetero-opt-asan)
set_target_properties(hetero-opt-asan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_options(hetero-opt-asan PRIVATE ${sanitizers} LINKER:--gc-sections)
target_link_libraries(hetero-opt-asan PRIVATE hetero_tool_files
  hetero_schedule_asan hetero_jit_archive hetero-runtime hetero_mlir_shared)
set(tests ${PROJECT_SOURCE_DIR}/test)
set(flags --split-input-file --verify-diagnostics -o /dev/null)
hetero_add_instrumented_test(hetero-opt-asan:attribute ${flags}
  ${tests}/dialects/hetero/attribute-errors.mlir)
foreach(case field problem target)
  hetero_add_instrumented_test(hetero-opt-asan:${case} ${flags}
    --hetero-select-schedule ${tests}/passes/planning/${case}-errors.mlir)
endforeach()

hetero_instrumented_library(hetero_record_asan MLIR SOURCES
  compiler/records/RecordFormat.cpp)
hetero_fuzzer(record RecordFuzzer.cpp RUNS 5000
  LIBRARIES hetero_record_asan hetero-runtime hetero_mlir_shared)
hetero_sanitized_test(hetero-record-asan SOURCES test/compiler/records/RecordFormatTest.cpp
  LIBRARIES hetero_record_asan hetero hetero_mlir_shared)
hetero_copy_settings(hetero-record-asan hetero-tune-test)
