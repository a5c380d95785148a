#include <weir/operators/linalg/double_double.hpp>

namespace weir {
namespace {

// Without the instruction, std::fma is a library call, which is right but ten times slower.
#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_fma(const Loop& loop) {
  loop();
}
#endif

template <typename Loop>
void run_fastest(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") != 0 && __builtin_cpu_supports("fma") != 0) {
    run_with_fma(loop);
    return;
  }
#endif
  loop();
}

}  // namespace

void axpy(std::size_t count, DoubleDouble factor, const DoubleDouble* x, DoubleDouble* y) {
  run_fastest([=] {
    for (std::size_t at = 0; at < count; ++at) y[at] += factor * x[at];
  });
}

void axpy(std::size_t count, double factor, const double* x, DoubleDouble* y) {
  run_fastest([=] {
    for (std::size_t at = 0; at < count; ++at) y[at] += exact_product(factor, x[at]);
  });
}

}  // namespace weir
