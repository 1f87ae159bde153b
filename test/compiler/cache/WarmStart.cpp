// How much longer a warm `hetero run` takes than the driver's own start-up:
//
//   hetero-warm-start DEVICE [OPTION OF RUN...]
//
// For the start-up, this program runs itself, and only opens the device and
// writes a buffer. It is linked without the compiler, so loading that counts
// against the command.

#include "hetero/Queue.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

using Words = std::vector<std::string>;

static void startDriver(const char *name) {
  hetero::Device device = hetero::Device::named(name);
  hetero::Queue queue(device);
  std::vector<float> values(64);
  hetero::Buffer buffer(device, sizeof(float) * values.size());
  queue.write(buffer, values.data(), sizeof(float) * values.size()).wait();
}

static double millisecondsOf(Words command) {
  std::vector<char *> words;
  for (std::string &word : command)
    words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, 1, "/dev/null", O_WRONLY, 0);

  auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = -1;
  if (posix_spawn(&child, words[0], &quiet, nullptr, words.data(), environ) ==
      0)
    waitpid(child, &status, 0);
  std::chrono::duration<double, std::milli> time =
      std::chrono::steady_clock::now() - start;
  posix_spawn_file_actions_destroy(&quiet);
  if (status != 0)
    throw std::runtime_error(command[0] + " failed");
  return time.count();
}

/// Prints the median and the least, and gives the median.
static double report(const char *what, std::vector<double> times) {
  std::ranges::sort(times);
  double median = times[times.size() / 2];
  std::printf("%-16s %8.1f ms (least %.1f)\n", what, median, times.front());
  return median;
}

static void compare(const std::string &device, const Words &options) {
  constexpr int kTurns = 11;
  std::filesystem::path self = std::filesystem::canonical("/proc/self/exe");
  Words run = {self.parent_path() / "hetero", "run", "--device", device};
  run.insert(run.end(), options.begin(), options.end());

  std::string folder = std::filesystem::temp_directory_path() / "hetero-XXXXXX";
  if (!mkdtemp(folder.data()))
    throw std::runtime_error("cannot make " + folder);
  setenv("HETERO_CACHE_DIR", folder.c_str(), 1);
  unsetenv("HETERO_CACHE_SIZE");
  report("cold run", {millisecondsOf(run)});
  std::vector<double> driver, warm;
  for (int turn = 0; turn < kTurns; ++turn) {
    driver.push_back(millisecondsOf({self, "--start-only", device}));
    warm.push_back(millisecondsOf(run));
  }
  std::filesystem::remove_all(folder);
  double beyond = report("warm run", warm);
  beyond -= report("driver start-up", driver);
  std::printf("%-16s %8.1f ms\n", "beyond that", beyond);
}

int main(int argc, char **argv) try {
  Words words(argv + 1, argv + argc);
  if (words.empty())
    throw std::runtime_error("name a device, such as host or cuda:0");
  if (words.size() == 2 && words[0] == "--start-only")
    startDriver(argv[2]);
  else if (words.size() == 1)
    compare(words[0], {"--gemm", "128x128x128"});
  else
    compare(words[0], {words.begin() + 1, words.end()});
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "hetero-warm-start: %s\n", error.what());
  return 1;
}
