hetero_test(hetero-math-test
  SOURCES CastTest.cpp FunctionTest.cpp MathTest.cpp TotalityTest.cpp
  LIBRARIES hetero)
hetero_install_device_test(hetero-math-test)
