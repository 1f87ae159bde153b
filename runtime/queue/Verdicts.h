// The outcomes of one queue's assertions on elements (`ElementAssertion`).
//
// Each assertion of each launch gets a word of pinned memory, which its kernel
// writes. Once the launch is known to be complete, the host reads the word and
// reuses it. A failure is thrown once, and leaves the queue usable.

#ifndef HETERO_RUNTIME_QUEUE_VERDICTS_H
#define HETERO_RUNTIME_QUEUE_VERDICTS_H

#include "runtime/device/Backend.h"

#include <list>
#include <mutex>
#include <optional>

namespace hetero::runtime {

class Verdicts {
public:
  /// The word for an assertion of the task at `position`.
  Memory &expect(Backend &backend, std::uint64_t position,
                 const std::string &program, const ElementAssertion &assertion);

  /// The position of the first task whose word has not been read, if any.
  std::optional<std::uint64_t> oldest();
  /// Reads the words of the tasks up to `completed`.
  void collect(std::uint64_t completed);
  /// Collects, and throws the first failure since the last one was thrown.
  void report(std::uint64_t completed);

private:
  struct Word {
    std::unique_ptr<Memory> memory;
    std::uint64_t position = 0;
    std::string program;
    std::vector<std::string> messages;
  };

  /// Lets the waits of a queue that never had an assertion skip the lock.
  std::atomic<bool> isInUse = false;
  std::mutex mutex;
  std::list<Word> pending, spare;
  std::optional<std::string> failure;
};

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_QUEUE_VERDICTS_H
