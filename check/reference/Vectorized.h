// Runs a hot loop with wider vectors than the build may assume.

#ifndef HETERO_CHECK_REFERENCE_VECTORIZED_H
#define HETERO_CHECK_REFERENCE_VECTORIZED_H

namespace hetero::reference {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] void withAvx2(Loop loop) {
  loop();
}
#endif

/// Only what is inlined into `loop` gains.
template <typename Loop>
void vectorized(const Loop &loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    withAvx2(loop);
    return;
  }
#endif
  loop();
}

} // namespace hetero::reference

#endif // HETERO_CHECK_REFERENCE_VECTORIZED_H
