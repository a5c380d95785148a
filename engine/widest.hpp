#pragma once

namespace weir {

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2,fma,bmi2"), gnu::flatten]] void run_with_avx2(const Loop& loop) {
  loop();
}
#endif

/// Runs a plain loop that the compiler can vectorise, compiled for AVX2 and FMA where the
/// processor has them. Nothing is contracted or reordered, so the result is the same either way.
template <typename Loop>
void run_widest(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    run_with_avx2(loop);
    return;
  }
#endif
  loop();
}

}  // namespace weir
