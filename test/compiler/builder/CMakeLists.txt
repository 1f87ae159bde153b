hetero_test(hetero-builder-test
  SOURCES
    BuilderTest.cpp
    RefusalTest.cpp
    TypesTest.cpp
  LIBRARIES hetero)
