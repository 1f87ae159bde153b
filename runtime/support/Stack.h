// Running deep code on threads whose stacks are small.
//
// A thread may have as little as 64 KiB, while LLVM and the drivers assume
// megabytes. Such work moves to a spare stack but stays on its thread, so the
// thread's CUDA context, OpenMP team and callbacks are still the caller's.

#ifndef HETERO_RUNTIME_SUPPORT_STACK_H
#define HETERO_RUNTIME_SUPPORT_STACK_H

#include "hetero/Export.h"

#include <functional>
#include <optional>

namespace hetero::runtime {

/// For a compiler, ours or a driver's: most of Linux's usual 8 MiB.
inline constexpr std::size_t kCompilerStackBytes = std::size_t{6} << 20;
/// For a host kernel, or any other call of a driver.
inline constexpr std::size_t kLaunchStackBytes = std::size_t{512} << 10;

/// False too on a stack of unknown size, such as a coroutine's.
HETERO_API bool hasStack(std::size_t bytes);
/// Throws what `body` throws, or `OutOfMemory` if there is no room for a stack.
HETERO_API void runOnSpareStack(const std::function<void()> &body);

/// Calls `body` with at least `bytes` of stack, and gives its result.
template <typename Body>
auto withStack(std::size_t bytes, Body &&body) {
  if (hasStack(bytes))
    return body();
  if constexpr (std::is_void_v<decltype(body())>) {
    runOnSpareStack(std::ref(body));
  } else {
    std::optional<decltype(body())> result;
    auto keep = [&] { result.emplace(body()); };
    runOnSpareStack(std::ref(keep));
    return std::move(*result); // NOLINT(bugprone-unchecked-optional-access)
  }
}

} // namespace hetero::runtime

#endif // HETERO_RUNTIME_SUPPORT_STACK_H
