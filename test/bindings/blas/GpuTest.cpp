// When the library turns to a GPU, and what it does when that fails, against a
// fake driver. The tests share one process, and rely on their order.

#include "bindings/blas/Router.h"
#include "hetero/Error.h"
#include "test/bindings/blas/Problem.h"
#include "test/runtime/fake/Control.h"

#include <gmock/gmock.h>

using namespace hetero;
using namespace hetero::blas;
using namespace hetero::test;

namespace {

constexpr Work kHuge{16384, 16384, 16384, sizeof(float)};

bool notCached(Engine &) { return false; }

/// The number of equal calls after which `choose` first gives an engine.
int callsUntil(Engine *(Router::*choose)(const Work &, const VariantKey &,
                                         const LoadCached &),
               Router &router, const Work &work, VariantKey arguments = {}) {
  for (int calls = 1; calls <= 100000; ++calls)
    if ((router.*choose)(work, arguments, notCached))
      return calls;
  return -1;
}

TEST(BlasRouter, LeavesTheDriverAloneWhereCopiesWouldNotRepay) {
  fake::state().callsUntilFailure = 1000;
  Router router("", /*mayUseDrivers=*/true);
  for (Work work : {Work{128, 128, 128, 4}, Work{20000, 1, 20000, 4},
                    Work{20000, 20000, 2, 8}})
    EXPECT_EQ(callsUntil(&Router::chooseDevice, router, work), -1);
  EXPECT_EQ(fake::state().callsUntilFailure, 1000) << "a driver was called";
  fake::state().callsUntilFailure = 0;
}

TEST(BlasRouter, TakesTheGpuAtOnceForAHugeProduct) {
  Router router("", /*mayUseDrivers=*/true);
  Engine *engine = router.chooseDevice(kHuge, {}, notCached);
  ASSERT_NE(engine, nullptr);
  EXPECT_EQ(engine->device.name(), "cuda:0");
  EXPECT_EQ(router.chooseDevice({128, 128, 128, 4}, {}, notCached), nullptr);

  router.retire(*engine);
  EXPECT_EQ(router.chooseDevice(kHuge, {}, notCached), nullptr);
  EXPECT_NE(router.chooseHost(kHuge, {}, notCached), nullptr);
}

TEST(BlasRouter, TakesTheGpuForALargeProductOnceItRecurs) {
  Router router("", /*mayUseDrivers=*/true);
  EXPECT_GT(callsUntil(&Router::chooseDevice, router, {2048, 2048, 2048, 4}),
            1);
}

TEST(BlasRouter, CompilesEachKernelOnceItsSizesHaveRecurred) {
  Router router("", /*mayUseDrivers=*/false);
  Work work{256, 256, 256, 4};
  int calls = callsUntil(&Router::chooseHost, router, work);
  EXPECT_GT(calls, 1);
  EXPECT_NE(router.chooseHost(work, {}, [](Engine &) { return true; }),
            nullptr);
  EXPECT_GE(callsUntil(&Router::chooseHost, router, {250, 256, 256, 4}), calls);
  EXPECT_EQ(callsUntil(&Router::chooseHost, router, work, {1}), calls);
  EXPECT_EQ(callsUntil(&Router::chooseHost, router, {16, 16, 16, 4}), -1);
}

TEST(BlasRouter, ACachedKernelSaysNothingAboutOtherSizes) {
  Router router("", /*mayUseDrivers=*/false);
  testing::MockFunction<bool(Engine &)> hit, miss;
  EXPECT_CALL(hit, Call).Times(2).WillRepeatedly(testing::Return(true));
  EXPECT_CALL(miss, Call).WillOnce(testing::Return(false));
  for (int call = 0; call < 2; ++call) {
    EXPECT_NE(router.chooseHost({600, 600, 600, 4}, {}, hit.AsStdFunction()),
              nullptr);
    EXPECT_EQ(router.chooseHost({601, 600, 600, 4}, {}, miss.AsStdFunction()),
              nullptr);
  }
}

TEST(BlasRouter, LeavesATunedBlasAllButWhatAGpuDoesFaster) {
  Router router("", /*mayUseDrivers=*/true);
  Work work = kHuge;
  work.nextSlowness = 0.5;
  EXPECT_EQ(callsUntil(&Router::chooseHost, router, work), -1);
  EXPECT_EQ(callsUntil(&Router::chooseDevice, router, work), 1);
  work.nextSlowness = 5;
  EXPECT_EQ(callsUntil(&Router::chooseHost, router, work), 1);
  EXPECT_FALSE(prefersNext(work));
  EXPECT_TRUE(prefersNext(
      {.m = 1, .n = 1, .k = 1000, .partBytes = 4, .nextSlowness = 5}));
}

TEST(BlasOnAFailingGpu, MovesToTheHostForGood) {
  // The fake knows no kernel yet, so it cannot load any.
  setenv("HETERO_BLAS_DEVICE", "cuda", /*overwrite=*/1);
  int before = fake::state().builds;
  EXPECT_TRUE((Problem<float>{{38, 22, 50}}).comesOutRight());
  int after = fake::state().builds;
  EXPECT_GT(after, before);
  EXPECT_TRUE((Problem<float>{{38, 22, 50}}).comesOutRight());
  EXPECT_EQ(fake::state().builds, after);
}

TEST(BlasOnAFailingGpu, KeepsCWhicheverCallFails) {
  fake::state().kernels["hetero_gemm_0"] = {
      [](void *const *, int, int, void *, runtime::HostPoll *) {}};
  Engine engine(Device::named("cuda"));
  int failures = 0;
  for (int call = 1; fake::state().callsUntilFailure == 0; ++call) {
    ASSERT_LT(call, 1000) << "it never succeeds";
    Problem<float> p{{38, 22, 50}};
    Operand<float> before = p.c;
    fake::state().callsUntilFailure = call;
    try {
      engine.multiply<float>({p.m,
                              p.n,
                              p.k,
                              p.alpha,
                              {p.a.values.data(), p.a.leading},
                              {p.b.values.data(), p.b.leading},
                              p.beta,
                              {p.c.values.data(), p.c.leading}});
    } catch (const Error &error) {
      ++failures;
      ASSERT_EQ(fake::state().callsUntilFailure, 0) << error.what();
      EXPECT_TRUE(p.c == before) << fake::state().failedCall;
    }
  }
  fake::state().callsUntilFailure = 0;
  EXPECT_GT(failures, 5);
}

} // namespace
