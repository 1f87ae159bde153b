// Shows that the harness can fail: each kind of fault is planted, and found.

#include "test/device/DeviceTest.h"

#include <cmath>

namespace hetero::test {
namespace {

using testing::HasSubstr;

TEST(Numbers, FollowTheFormatsDefinitions) {
  EXPECT_EQ(roundTo(F16, 2049), 2048);
  EXPECT_EQ(roundTo(F16, 2051), 2052);
  EXPECT_EQ(roundTo(F16, 65519), 65504);
  EXPECT_EQ(roundTo(F16, 65520), INFINITY);
  EXPECT_EQ(roundTo(F16, 0x1.8p-25), 0x1p-24);
  EXPECT_EQ(roundTo(BF16, -259), -260);
  EXPECT_EQ(roundTo(E4M3, 1000), 448);
  EXPECT_EQ(roundTo(E4M3, 0x1p-9), 0x1p-9);
  EXPECT_EQ(roundTo(E5M2, 60000), 57344);
  EXPECT_EQ(roundTo(I8, 200), -56);
  EXPECT_EQ(roundTo(U8, -1), 255);
  EXPECT_TRUE(std::isnan(roundTo(E4M3, NAN)));

  constexpr std::array kOneInF16 = {std::byte{0x00}, std::byte{0x3c}};
  EXPECT_EQ(decode(F16, kOneInF16.data()), 1);
}

TEST(Bound, RefusesADroppedTermAndTf32Operands) {
  TestProgram program =
      programOf({.shape = {20, 20, 1500, "deep"}, .data = Data::Normal});
  const Array &a = program.inputs[0].values, &b = program.inputs[1].values;
  EXPECT_EQ(compare(product(a, b), program.results[0]), "");

  Array dropped = a;
  dropped[{0, 7, 1499}] = 0;
  EXPECT_THAT(compare(product(dropped, b), program.results[0]),
              HasSubstr("rows 7-7"));
  // f16 has the mantissa of tf32.
  Array coarse(a.sizes(), [&](const Index &at) { return roundTo(F16, a[at]); });
  EXPECT_THAT(compare(product(coarse, b), program.results[0]),
              HasSubstr("are wrong"));
}

HETERO_DEVICE_SUITE(Harness);

TEST_P(Harness, FindsOneWrongElement) {
  TestProgram program = programOf({kRagged});
  program.results[0].operand.values[{0, 148, 17}] += 1;
  EXPECT_THAT(faultsOf(device, program),
              testing::AllOf(HasSubstr("1 of 21009 elements"),
                             HasSubstr("[0, 148, 17]")));
}

TEST_P(Harness, FindsAResultThatWasNeverWritten) {
  for (const Types &types : {kF32, kI8})
    EXPECT_THAT(Trial(Queue(device), programOf({{3, 2, 0, "all zeros"}, types}))
                    .faults(),
                HasSubstr("6 of 6 elements"));
}

TEST_P(Harness, FindsAWriteNextToAView) {
  Queue queue(device);
  GuardedTensor guarded(queue, {F32, Array({1, 3, 5})},
                        GuardedTensor::Contents::Poison);
  // The element after the first row.
  int64_t stray = GuardedTensor::Layout({F32, Array({1, 3, 5})}).origin + 5;
  queue.fill(guarded.memory().slice(stray * sizeof(float), sizeof(float)), 0.0F)
      .wait();
  EXPECT_THAT(guarded.read().changedOutside, testing::ElementsAre(5));
}

} // namespace
} // namespace hetero::test
