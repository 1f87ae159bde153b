// Sharing OpenMP's team with the application.

#include "runtime/host/Team.h"
#include "runtime/host/Parallel.h"
#include "runtime/support/Shield.h"
#include "test/runtime/Threads.h"

#include <latch>
#include <xmmintrin.h>

extern "C" void GOMP_parallel(void (*body)(void *), void *data,
                              unsigned threads, unsigned flags);

namespace hetero::test {
namespace {

using namespace runtime;
using testing::Each;

constexpr int kThreads = 3;
constexpr unsigned kDefaultModes = _MM_MASK_MASK;

/// Collects MXCSR's modes from each thread of a team.
struct Roll {
  void answer() {
    modes[next++] = _mm_getcsr() & ~_MM_EXCEPT_MASK;
    // No thread can take a second block.
    everyone.arrive_and_wait();
  }
  std::array<unsigned, kThreads> modes{};
  std::atomic<int> next = 0;
  std::latch everyone{kThreads};
};

auto modesInKernel() {
  Roll roll;
  void *argument = &roll;
  host::runBlocks(
      [](void *const *arguments, int, int, void *, runtime::HostPoll *) {
        static_cast<Roll *>(*arguments)->answer();
      },
      &argument, kThreads, kThreads, nullptr, 0);
  return roll.modes;
}

auto modesInApplication() {
  Roll roll;
  GOMP_parallel([](void *roll) { static_cast<Roll *>(roll)->answer(); }, &roll,
                kThreads, 0);
  return roll.modes;
}

/// A new thread has no team yet, and its modes end with it.
void onNewThread(const std::function<void()> &body) { std::jthread{body}; }

TEST(Team, FollowsTheModesOfEachCallAndKeepsNone) {
  onNewThread([] {
    constexpr unsigned denormalsAreZero = 0x40;
    for (unsigned modes : std::initializer_list<unsigned>{
             _MM_ROUND_UP | _MM_FLUSH_ZERO_ON, _MM_ROUND_NEAREST,
             _MM_ROUND_TOWARD_ZERO | denormalsAreZero}) {
      _mm_setcsr(kDefaultModes | modes);
      EXPECT_THAT(modesInKernel(), Each(kDefaultModes | modes));
      EXPECT_EQ(_mm_getcsr() & ~_MM_EXCEPT_MASK, kDefaultModes | modes);
      _mm_setcsr(kDefaultModes);
      EXPECT_THAT(modesInApplication(), Each(kDefaultModes));
    }
  });
}

// The first block outlasts the caller's patience, and the others can end only
// if each has a thread.
TEST(Team, JoinsInWorkThatWasExpectedToBeShort) {
  onNewThread([] {
    static constexpr std::chrono::milliseconds kFirstBlock(2);
    Roll roll;
    void *argument = &roll;
    host::ThreadTime work = host::runBlocks(
        [](void *const *arguments, int block, int, void *,
           runtime::HostPoll *) {
          if (block == 0)
            std::this_thread::sleep_for(kFirstBlock);
          else
            static_cast<Roll *>(*arguments)->answer();
        },
        &argument, 1 + kThreads, kThreads, nullptr, 0,
        host::ThreadTime::zero());
    EXPECT_EQ(roll.next, kThreads);
    EXPECT_GE(work, kFirstBlock);
  });
}

TEST(Team, GivesTheApplicationsThreadsTheirOwnModesBack) {
  onNewThread([] {
    unsigned theirs = (kDefaultModes | _MM_ROUND_DOWN) & ~_MM_MASK_INVALID;
    _mm_setcsr(theirs);
    ASSERT_THAT(modesInApplication(), Each(theirs));
    EXPECT_THAT(modesInKernel(), Each(theirs | _MM_MASK_INVALID));
    _mm_setcsr(kDefaultModes);
    EXPECT_THAT(modesInKernel(), Each(kDefaultModes));
    _mm_setcsr(theirs);
    EXPECT_THAT(modesInApplication(), Each(theirs));
  });
}

TEST(Team, IsDismissedBeforeAForkAndServesBothSidesAfterIt) {
  onNewThread([] {
    auto useBoth = [] {
      ASSERT_TRUE(host::canLeadTeam());
      EXPECT_THAT(modesInApplication(), Each(kDefaultModes));
      EXPECT_THAT(modesInKernel(), Each(kDefaultModes));
    };
    useBoth();
    EXPECT_EQ(0, inChild([&] {
                useBoth();
                EXPECT_EQ(0, inChild(useBoth));
              }));
    useBoth();
  });
}

TEST(Team, ThatOnlyTheApplicationUsedIsAvoidedInAChild) {
  onNewThread([] {
    modesInApplication();
    auto multiplyOnThisThread = [] {
      Device host = Device::named("host");
      Floats x = numbers(64);
      Tensor a = owned(x, 8), c(ElementType::F32, {8, 8});
      Queue::wrap(host, nullptr).launch(productOn(host), {a, a}, {c});
      EXPECT_EQ(c.read<float>(), multiply(x, x, 8));
    };
    EXPECT_EQ(0, inChild([&] {
                multiplyOnThisThread();
                EXPECT_EQ(0, inChild(multiplyOnThisThread));
              }));
  });
}

TEST(ForkOnHost, FromACallbackGivesAnErrorWhereLocksMayBeHeld) {
  std::latch inside(1), forked(1);
  std::jthread other([&] {
    shielded([&] {
      inside.count_down();
      forked.wait();
    });
  });
  inside.wait();
  EXPECT_EQ(0, shielded([] {
              return inChild([] {
                EXPECT_THAT([] { Queue(Device::named("host")); },
                            failsWith(Error::Code::Unsupported, "was forked"));
              });
            }));
  forked.count_down();
}

/// Takes a page of stack for each level.
int descend(int levels) {
  volatile char page[4096];
  page[0] = 1;
  page[sizeof page - 1] = 1;
  return levels == 0 ? 0 : descend(levels - 1) + page[0];
}

TEST(SpareStack, IsDeepNestsAndPassesErrorsOnTheSameThread) {
  onSmallStack([] {
    std::thread::id caller = std::this_thread::get_id();
    for (int use = 0; use < 2; ++use) {
      EXPECT_FALSE(hasStack(kLaunchStackBytes));
      EXPECT_EQ(1000, shielded([&] {
                  EXPECT_EQ(std::this_thread::get_id(), caller);
                  runOnSpareStack([] { descend(1000); });
                  return descend(1000);
                }));
      EXPECT_THAT([] { shielded([] { Tensor(ElementType::F32, {-1}); }); },
                  isRefusedWith("the size -1"));
    }
  });
}

} // namespace
} // namespace hetero::test
