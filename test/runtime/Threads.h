// Running part of a test in a forked child, or on a thread with a small stack.

#ifndef HETERO_TEST_RUNTIME_THREADS_H
#define HETERO_TEST_RUNTIME_THREADS_H

#include "test/runtime/Support.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hetero::test {

/// Gives the child's status, which is 0 if its expectations held.
inline int inChild(const std::function<void()> &body) {
  std::fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    body();
    // This thread's objects are destroyed, but the drivers' handlers, which
    // are not written for a child, do not run.
    std::atexit([] { _exit(testing::Test::HasFailure() ? 1 : 0); });
    std::exit(1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

inline void onSmallStack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{64} << 10), 0);
  auto start = [](void *body) -> void * {
    (*static_cast<std::function<void()> *>(body))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

} // namespace hetero::test

#endif // HETERO_TEST_RUNTIME_THREADS_H
