# The oracle loops over millions of numbers, so it is optimised.
add_library(hetero_math_oracle OBJECT Oracle.cpp Scalars.cpp)
target_compile_options(hetero_math_oracle PRIVATE $<$<CONFIG:Release>:-O1>)

hetero_test(hetero-math-test
  SOURCES ActivationTest.cpp CastTest.cpp MathTest.cpp OpCases.cpp
    ScalarOpTest.cpp TotalityTest.cpp
  LIBRARIES hetero hetero_math_oracle)
hetero_install_device_test(hetero-math-test)
