#include "runtime/support/Stack.h"

#include "runtime/support/Errors.h"

#include <cstdint>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <utility>

// AddressSanitizer must be told of each switch, if the process has it.
extern "C" {
[[gnu::weak]] HETERO_API void __sanitizer_start_switch_fiber(void **state,
                                                             const void *low,
                                                             std::size_t bytes);
[[gnu::weak]] HETERO_API void
__sanitizer_finish_switch_fiber(void *state, const void **oldLow,
                                std::size_t *oldBytes);
}

namespace hetero::runtime {
namespace {

constexpr std::size_t kSpareStackBytes = std::size_t{8} << 20;
/// The lowest bytes of a spare stack fault when touched.
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;

struct StackBounds {
  std::uintptr_t low = 0;
  std::size_t bytes = 0;
};

/// The stack that this thread is on, as far as is known.
StackBounds &currentStack() {
  thread_local StackBounds bounds = [] {
    void *low = nullptr;
    std::size_t bytes = 0;
    if (pthread_attr_t own; pthread_getattr_np(pthread_self(), &own) == 0) {
      pthread_attr_getstack(&own, &low, &bytes);
      pthread_attr_destroy(&own);
    }
    return StackBounds{reinterpret_cast<std::uintptr_t>(low), bytes};
  }();
  return bounds;
}

void unmapStack(void *low) { munmap(low, kSpareStackBytes); }

/// Borrows the stack that a thread keeps between calls. That is the value of a
/// key, since the destructors of thread-local objects may still need it.
class SpareStack {
public:
  SpareStack() : low(key() ? pthread_getspecific(*key()) : nullptr) {
    if (low) {
      pthread_setspecific(*key(), nullptr);
      return;
    }
    low = mmap(nullptr, kSpareStackBytes, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (low == MAP_FAILED)
      fail(Error::Code::OutOfMemory, "this thread's stack is too small, and ",
           kSpareStackBytes, " bytes for another cannot be allocated");
    mprotect(low, kGuardBytes, PROT_NONE);
  }
  SpareStack(const SpareStack &) = delete;
  SpareStack &operator=(const SpareStack &) = delete;
  ~SpareStack() {
    if (!key() || pthread_getspecific(*key()) ||
        pthread_setspecific(*key(), low) != 0)
      unmapStack(low);
  }

  void *low;

private:
  /// Null if the process has no key left.
  static const pthread_key_t *key() {
    static pthread_key_t key;
    static bool exists;
    // Unlike the guard of a static object, this is safe across a fork.
    static std::once_flag once;
    std::call_once(once,
                   [] { exists = pthread_key_create(&key, unmapStack) == 0; });
    return exists ? &key : nullptr;
  }
};

/// What passes between the two stacks.
struct StackSwitch {
  const std::function<void()> *body;
  std::exception_ptr error;
};
thread_local StackSwitch *startingSwitch = nullptr;

/// The first frame of a spare stack, which no exception can pass.
void startOnSpareStack() {
  StackSwitch &call = *startingSwitch;
  const void *callersLow = nullptr;
  std::size_t callersBytes = 0;
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(nullptr, &callersLow, &callersBytes);
  try {
    (*call.body)();
  } catch (...) {
    call.error = std::current_exception();
  }
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(nullptr, callersLow, callersBytes);
}

} // namespace

bool hasStack(std::size_t bytes) {
  const StackBounds &stack = currentStack();
  std::size_t left =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - stack.low;
  return left >= bytes && left <= stack.bytes;
}

void runOnSpareStack(const std::function<void()> &body) {
  SpareStack stack;
  StackSwitch call{&body, nullptr};
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack.low, .ss_size = kSpareStackBytes};
  callee.uc_link = &caller;
  makecontext(&callee, startOnSpareStack, 0);

  StackBounds own = std::exchange(
      currentStack(),
      {reinterpret_cast<std::uintptr_t>(stack.low), kSpareStackBytes});
  startingSwitch = &call;
  void *sanitizerState = nullptr;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&sanitizerState, stack.low,
                                   kSpareStackBytes);
  swapcontext(&caller, &callee);
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(sanitizerState, nullptr, nullptr);
  startingSwitch = nullptr;
  currentStack() = own;
  if (call.error)
    std::rethrow_exception(call.error);
}

} // namespace hetero::runtime
