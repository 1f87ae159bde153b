// Ops that LLVM leaves undefined for some inputs have one result everywhere.

#include "test/device/math/MathTest.h"

#include <cmath>
#include <limits>

namespace hetero::test {
namespace {

using Integers = std::vector<int32_t>;
constexpr int32_t kMin = std::numeric_limits<int32_t>::min();
constexpr int32_t kMax = std::numeric_limits<int32_t>::max();

using Totality = MathTest;

TEST_P(Totality, UndefinedDivisionsDivideByOne) {
  Integers x = {7, kMin, -7, kMin};
  Integers y = {0, -1, 2, 0};
  auto divide = [&](const std::string &op) {
    return map("%r = arith." + op + " %x, %y : i32", x, y);
  };
  EXPECT_EQ(divide("divsi"), (Integers{7, kMin, -3, kMin}));
  EXPECT_EQ(divide("remsi"), (Integers{0, 0, -1, 0}));
  EXPECT_EQ(divide("floordivsi"), (Integers{7, kMin, -4, kMin}));
  EXPECT_EQ(divide("ceildivsi"), (Integers{7, kMin, -3, kMin}));
  EXPECT_EQ(divide("divui"), (Integers{7, 0, kMax - 3, kMin}));
  EXPECT_EQ(divide("remui"), (Integers{0, kMin, 1, 0}));
}

TEST_P(Totality, CastsToIntegersSaturate) {
  std::vector<float> x = {NAN, INFINITY, -INFINITY, 0x1p31F, -128.9F, 200.9F};
  const std::string toSigned = "%r = arith.fptosi %x : !T to !R";
  EXPECT_EQ(map<int32_t>(toSigned, ElementType::F32, ElementType::I32, x, x),
            (Integers{0, kMax, kMin, kMax, -128, 200}));
  EXPECT_EQ(map<int8_t>(toSigned, ElementType::F32, ElementType::I8, x, x),
            (std::vector<int8_t>{0, 127, -128, 127, -128, 127}));
  EXPECT_EQ(map<uint8_t>("%r = arith.fptoui %x : !T to !R", ElementType::F32,
                         ElementType::U8, x, x),
            (std::vector<uint8_t>{0, 255, 0, 255, 0, 200}));
}

TEST_P(Totality, IntegerFunctions) {
  Integers x = {0, 1, -8, kMin};
  EXPECT_EQ(map("%r = math.absi %x : i32", x, x), (Integers{0, 1, 8, kMin}));
  EXPECT_EQ(map("%r = math.ctlz %x : i32", x, x), (Integers{32, 31, 0, 0}));
  EXPECT_EQ(map("%r = math.cttz %x : i32", x, x), (Integers{32, 0, 3, 31}));
  EXPECT_EQ(map("%r = math.ctpop %x : i32", x, x), (Integers{0, 1, 29, 1}));
}

TEST_P(Totality, IntegerCastsInARow) {
  Integers x = {0x1234, 0x12ff, -2, 128, 0, 1, 2, 3, 4};
  auto through = [&](const std::string &op) {
    return map<int64_t>("%byte = arith.trunci %x : i32 to i8\n %r = arith." +
                            op + " %byte : i8 to i64",
                        ElementType::I32, ElementType::I64, x, x);
  };
  using Longs = std::vector<int64_t>;
  EXPECT_EQ(through("extui"), (Longs{0x34, 255, 254, 128, 0, 1, 2, 3, 4}));
  EXPECT_EQ(through("extsi"), (Longs{0x34, -1, -2, -128, 0, 1, 2, 3, 4}));
}

TEST_P(Totality, SumWithCarry) {
  EXPECT_EQ(map(R"(%low, %carry = arith.addui_extended %x, %y : i32, i1
                   %r = arith.select %carry, %low, %x : i32)",
                Integers{-1, 5}, Integers{3, 3}),
            (Integers{2, 5}));
}

HETERO_MATH_SUITE(Totality);

} // namespace
} // namespace hetero::test
