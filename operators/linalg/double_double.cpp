#include <weir/engine/widest.hpp>
#include <weir/operators/linalg/double_double.hpp>

namespace weir {

// Without its instruction, std::fma is a library call, which is right but ten times slower.
void axpy(std::size_t count, DoubleDouble factor, const DoubleDouble* x, DoubleDouble* y) {
  run_widest([=] {
    for (std::size_t at = 0; at < count; ++at) y[at] += factor * x[at];
  });
}

void axpy(std::size_t count, double factor, const double* x, DoubleDouble* y) {
  run_widest([=] {
    for (std::size_t at = 0; at < count; ++at) y[at] += exact_product(factor, x[at]);
  });
}

}  // namespace weir
