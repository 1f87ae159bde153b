# The oracle loops over millions of numbers, so it is optimised.
add_library(hetero_math_oracle OBJECT Oracle.cpp Scalars.cpp)
target_compile_options(hetero_math_oracle PRIVATE $<$<CONFIG:Release>:-O1>)

hetero_test(hetero-math-test
  SOURCES ActivationTest.cpp CastTest.cpp MathTest.cpp OpCases.cpp
    ScalarOpTest.cpp TotalityTest.cpp
  LIBRARIES hetero hetero_math_oracle)
hetero_install_device_test(hetero-math-test)

# Lavapipe rounds the product of an FMA if it takes the processor for one that
# has none. So it stands in for the GPUs whose drivers do that.
add_test(NAME math-without-fma COMMAND hetero-math-test --gtest_brief=1
  --gtest_filter=Formulas.FunctionsNeedNoFusedProduct/vulkan*)
hetero_test_environment(math-without-fma)
set_property(TEST math-without-fma APPEND PROPERTY
  ENVIRONMENT GALLIUM_OVERRIDE_CPU_CAPS=sse4.1)
