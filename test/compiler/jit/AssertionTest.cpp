// An assertion on elements fails at the caller's next wait, whichever that is.

#include "test/compiler/jit/JitTest.h"

namespace hetero::test {
namespace {

constexpr const char *kSquareRoot = R"(!v = tensor<?xf32>
  func.func @root(%a: !v) -> !v {
    %zero = arith.constant 0.0 : f32
    %y = linalg.map ins(%a : !v) outs(%a : !v) (%x: f32, %unused: f32) {
      %holds = arith.cmpf oge, %x, %zero : f32
      cf.assert %holds, "a number is negative"
      %root = math.sqrt %x : f32
      linalg.yield %root : f32
    }
    return %y : !v
  })";

class Assertions : public RunTest {
protected:
  Kernel kernel = jit(queue.device(), kSquareRoot);
  Tensor good = tensor({2}, {4, 9}), bad = tensor({2}, {4, -9});
  Tensor y{ElementType::F32, {2}};

  static auto fails() {
    return refuses(Code::InvalidArgument,
                   "an assertion in root failed: a number is negative");
  }
};

TEST_F(Assertions, FailAtAnyKindOfWait) {
  EXPECT_THAT([&] { queue.launch(kernel, {bad}, {y}).wait(); }, fails());
  queue.launch(kernel, {bad}, {y});
  EXPECT_THAT([&] { queue.finish(); }, fails());
  queue.launch(kernel, {bad}, {y});
  EXPECT_THAT([&] { return y.read<float>(); }, fails());
}

TEST_F(Assertions, AreNotHiddenByLaterLaunchesAndFailOnce) {
  queue.launch(kernel, {bad}, {y});
  for (int count = 0; count < 20; ++count)
    queue.launch(kernel, {good}, {y});
  EXPECT_THAT([&] { queue.finish(); }, fails());
  queue.launch(kernel, {good}, {y}).wait();
  EXPECT_THAT(y.read<float>(), ElementsAre(2, 3));
}

} // namespace
} // namespace hetero::test
