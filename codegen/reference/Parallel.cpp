#include "codegen/reference/Parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include <sched.h>

namespace hetero::reference {

/// A container often sees more cores than it may use.
std::int64_t usableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0)
    return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallelFor(std::int64_t count, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)> &body) {
  std::atomic<std::int64_t> next = 0;
  auto work = [&] {
    for (std::int64_t begin = next.fetch_add(grain); begin < count;
         begin = next.fetch_add(grain))
      body(begin, std::min(count, begin + grain));
  };
  std::int64_t threads = std::min(usableCores(), divideUp(count, grain));
  std::vector<std::future<void>> others;
  for (std::int64_t i = 1; i < threads; ++i)
    others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void> &other : others)
    other.get();
}

} // namespace hetero::reference
