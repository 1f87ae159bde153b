# These parts of the harness loop over every element, so they are optimised.
add_library(hetero_device_harness OBJECT
  harness/Array.cpp
  harness/Case.cpp
  harness/Epilogues.cpp
  harness/GuardedTensor.cpp
  harness/Numbers.cpp
  harness/Trial.cpp)
target_compile_options(hetero_device_harness PRIVATE $<$<CONFIG:Release>:-O2>)

hetero_test(hetero-device-test VALIDATED
  SOURCES
    AheadOfTimeTest.cpp
    AttentionTest.cpp
    DeviceTest.cpp
    EpilogueTest.cpp
    GroupedTest.cpp
    HarnessTest.cpp
    KnownFaultTest.cpp
    LaunchTest.cpp
    ManyInputsTest.cpp
    ProgramTest.cpp
    PropertyTest.cpp
    QuantizedTest.cpp
    ReductionTest.cpp
    ScheduleTest.cpp
    ShapeTest.cpp
    TypeTest.cpp
    ViewTest.cpp
    harness/Mlir.cpp
    harness/RandomCase.cpp
    harness/RandomChain.cpp
    harness/RandomSchedule.cpp
    harness/RandomWeights.cpp
    harness/Reduction.cpp
    harness/Simulation.cpp
  LIBRARIES hetero hetero_device_harness)
set_tests_properties(hetero-device-test PROPERTIES PROCESSORS 2 TIMEOUT 3000)
hetero_install_device_test(hetero-device-test)
