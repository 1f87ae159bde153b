hetero_test(hetero-builder-test
  SOURCES
    BuilderTest.cpp
    QuantizeTest.cpp
    RefusalTest.cpp
    TypesTest.cpp
  LIBRARIES hetero)
