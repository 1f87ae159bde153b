#include "runtime/queue/Verdicts.h"

#include "runtime/support/Errors.h"

#include <utility>

namespace hetero::runtime {

Memory &Verdicts::expect(Backend &backend, std::uint64_t position,
                         const std::string &program,
                         const ElementAssertion &assertion) {
  isInUse = true;
  std::scoped_lock lock(mutex);
  std::uint32_t code = 0;
  if (spare.empty())
    spare.push_back({backend.obtain(sizeof code, Buffer::Kind::Pinned)});
  Word &word = spare.front();
  // A launch that fails before its kernels run leaves the word as it is.
  word.memory->write(0, &code, sizeof code);
  word.position = position;
  word.program = program;
  word.messages = assertion.messages;
  pending.splice(pending.end(), spare, spare.begin());
  return *word.memory;
}

std::optional<std::uint64_t> Verdicts::oldest() {
  std::scoped_lock lock(mutex);
  if (pending.empty())
    return std::nullopt;
  return pending.front().position;
}

void Verdicts::collect(std::uint64_t completed) {
  std::scoped_lock lock(mutex);
  while (!pending.empty() && pending.front().position <= completed) {
    spare.splice(spare.begin(), pending, pending.begin());
    const Word &word = spare.front();
    std::uint32_t code = 0;
    word.memory->read(0, &code, sizeof code);
    if (code != 0 && !failure)
      failure = concat(
          "an assertion in ", word.program, " failed: ",
          word.messages[std::min<std::size_t>(code, word.messages.size()) - 1]);
  }
}

void Verdicts::report(std::uint64_t completed) {
  if (!isInUse)
    return;
  collect(completed);
  std::scoped_lock lock(mutex);
  if (auto message = std::exchange(failure, std::nullopt))
    refuse(*message);
}

} // namespace hetero::runtime
