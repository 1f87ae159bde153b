// Exiting and forking with live objects, on each device.

#include "test/runtime/Threads.h"

namespace hetero::test {
namespace {

/// Two launches in flight, and all that they need.
struct Job {
  explicit Job(const Device &device)
      : queue(device), kernel(newProductOn(device)) {
    start();
  }
  void start() const {
    queue.launch(kernel, {a, a}, {b});
    queue.launch(kernel, {b, a}, {c});
  }
  /// Looks without waiting, and ends the process if the work is not done.
  void requireResult() const {
    if (result != multiply(multiply(x, x, kSize), x, kSize))
      _exit(2);
  }

  /// Enough for several blocks, and so for the host's team of threads.
  static constexpr int kSize = 72;
  Floats x = numbers(kSize * kSize), result = Floats(x.size());
  Queue queue;
  Kernel kernel;
  Tensor a{x, {kSize, kSize}}, b{ElementType::F32, {kSize, kSize}};
  Tensor c{result, {kSize, kSize}};
};

class Exit : public testing::TestWithParam<Device> {
protected:
  Exit() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Starts a job that is never destroyed, and has the last exit handler check
  /// that it was finished.
  static void abandonJob() {
    static const Job *job = nullptr;
    std::atexit([] { job->requireResult(); });
    job = new Job(GetParam());
  }

  const testing::ExitedWithCode cleanly{0};
};

INSTANTIATE_TEST_SUITE_P(Each, Exit, testing::ValuesIn(oneDeviceOfEachApi()),
                         testNameOf);

TEST_P(Exit, FinishesWorkInFlight) {
  EXPECT_EXIT((abandonJob(), std::exit(0)), cleanly, "");
}

TEST_P(Exit, MayComeFromAnotherThread) {
  EXPECT_EXIT((abandonJob(), std::thread(std::exit, 0).join()), cleanly, "");
}

TEST_P(Exit, DestructorsMayStillCompileAndLaunch) {
  struct Late {
    ~Late() {
      // An OpenCL or Vulkan driver's own compiler may be gone by now.
      if (DeviceInfo::Api api = GetParam().info().api;
          api != DeviceInfo::Api::OpenCL && api != DeviceInfo::Api::Vulkan)
        job->kernel = newProductOn(GetParam());
      job->queue.finish();
      job->result.assign(job->result.size(), 0);
      job->start();
      job->queue.finish();
      job->requireResult();
    }
    std::optional<Job> job;
  };
  auto program = [] {
    // They are older than all that the first launch makes, so they outlive it.
    static Late inStatic;
    thread_local Late inThread;
    inStatic.job.emplace(GetParam());
    inThread.job.emplace(GetParam());
    std::thread([] {
      thread_local Late inOtherThread;
      inOtherThread.job.emplace(GetParam());
    }).join();
    std::exit(0);
  };
  EXPECT_EXIT(program(), cleanly, "");
}

TEST(ExitOnHost, AnotherThreadMayBeCompilingAndLaunching) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto program = [] {
    static std::atomic<int> rounds = 0;
    // Being the oldest, this handler runs last; the thread must get past it.
    std::atexit([] {
      for (int last = rounds + 2; rounds < last;)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
    std::thread([] {
      for (;; ++rounds) {
        Job job(Device::named("host"));
        job.queue.finish();
        job.requireResult();
      }
    }).detach();
    while (rounds == 0)
      std::this_thread::yield();
    std::exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "");
}

class Fork : public OnEachDevice {};

INSTANTIATE_TEST_SUITE_P(Each, Fork, testing::ValuesIn(oneDeviceOfEachApi()),
                         testNameOf);

TEST_P(Fork, AChildIsRefusedWhatNeedsTheParentsThreads) {
  std::optional<Job> job(device);
  Event last = job->queue.launch(job->kernel, {job->b, job->a}, {job->c});
  auto isInherited = failsWith(Error::Code::Unsupported, "was forked");
  last.wait();
  EXPECT_EQ(0, inChild([&] {
              EXPECT_THAT([&] { job->start(); }, isInherited);
              EXPECT_THAT([&] { job->queue.finish(); }, isInherited);
              if (!isHost())
                EXPECT_THAT([&] { Buffer(device, 4); }, isInherited);
              job.reset();
            }));
  job->start();
  job->queue.finish();
  job->requireResult();
}

TEST_P(Fork, AChildComputesOnTheHostWhateverIsInFlight) {
  Device host = Device::named("host");
  Job onHost(host);
  // This gives the forking thread a team, which the child will lack.
  onHost.queue = Queue::wrap(host, nullptr);
  onHost.start();
  onHost.start();
  std::optional<Job> inFlight(device);
  EXPECT_EQ(0, inChild([&] {
              inFlight.reset();
              for (const Queue &own :
                   {Queue(host), Queue::wrap(host, nullptr)}) {
                onHost.result.assign(onHost.result.size(), 0);
                onHost.queue = own;
                onHost.start();
                own.finish();
                onHost.requireResult();
              }
            }));
}

TEST(ForkOnHost, OtherThreadsMayBeCompilingAndLaunching) {
  Device host = Device::named("host");
  Job shared(host);
  shared.queue.finish();
  auto compileAndLaunch = [&] {
    Job job(host);
    job.queue.finish();
    job.requireResult();
  };
  auto launch = [&] {
    Tensor c(ElementType::F32, {Job::kSize, Job::kSize});
    Queue(host).launch(shared.kernel, {shared.a, shared.a}, {c}).wait();
  };
  auto repeat = [](const std::stop_token &stop,
                   const std::function<void()> &work) {
    while (!stop.stop_requested())
      work();
  };
  std::jthread compiler(repeat, compileAndLaunch), launcher(repeat, launch);
  for (int child = 0; child < cyclesInCi() / 5; ++child)
    ASSERT_EQ(0, inChild([&] {
                launch();
                compileAndLaunch();
              }));
}

} // namespace
} // namespace hetero::test
