#include <algorithm>
#include <cmath>

#include <weir/engine/parallel.hpp>
#include <weir/operators/linalg/packed_hermitian.hpp>
#include <weir/operators/rows/moments.hpp>

namespace weir {

std::size_t PackedHermitian::order_for(double bytes, std::size_t planes) {
  return static_cast<std::size_t>(
             std::sqrt(2 * bytes / static_cast<double>(sizeof(double) * planes))) -
         1;
}

Vector PackedHermitian::times(const VectorIn& x) const {
  const std::size_t strips = std::clamp<std::size_t>(order_ / 256, 1, 32);
  // Strips of equal area.
  const auto edge = [&](std::size_t strip) {
    return static_cast<std::size_t>(
        static_cast<double>(order_) *
        std::sqrt(static_cast<double>(strip) / static_cast<double>(strips)));
  };
  Matrix partial = Matrix::Zero(x.size(), to_index(strips));
  parallel_for(strips, [&](std::size_t strip) {
    for (std::size_t i = edge(strip); i < edge(strip + 1); ++i) {
      for (std::size_t plane = 0; plane < planes_; ++plane) {
        for (std::size_t from = 0; from < planes_; ++from) {
          // (R + iS)(a + ib) = Ra - Sb + i(Rb + Sa), with R symmetric and S skew.
          const double sign = plane == 1 && from == 1 ? -1 : 1;
          const double* const in = x.data() + from * order_;
          double* const out = partial.col(to_index(strip)).data() + (plane ^ from) * order_;
          out[i] += sign * dot(i + 1, row(i, plane), in);
          axpy(i + 1, (plane == 0 ? sign : -sign) * in[i], row(i, plane), out);
        }
      }
    }
  });
  return partial.rowwise().sum();
}

Hermitian PackedHermitian::as_operator() const {
  return {to_index(order_), to_index(planes_),
          [this](const VectorIn& x, VectorOut y) { y = times(x); }};
}

double PackedHermitian::trace() const {
  double sum = 0;
  for (std::size_t i = 0; i < order_; ++i) sum += at(i, i);
  return sum;
}

double PackedHermitian::norm(double offset) const {
  double squares = 0;
  for (std::size_t i = 0; i < order_; ++i) {
    squares += square(at(i, i) - offset);
    for (std::size_t plane = 0; plane < planes_; ++plane)
      squares += 2 * dot(i, row(i, plane), row(i, plane));
  }
  return std::sqrt(squares);
}

Vector PackedHermitian::row_energies(double offset) const {
  Vector energies = Vector::Zero(to_index(order_));
  for (std::size_t i = 0; i < order_; ++i) {
    energies(to_index(i)) += square(at(i, i) - offset);
    for (std::size_t plane = 0; plane < planes_; ++plane) {
      const auto cells = as_vector(std::span{row(i, plane), i});
      energies(to_index(i)) += cells.squaredNorm();
      energies.head(to_index(i)) += cells.cwiseAbs2();
    }
  }
  return energies;
}

// (a + ib)(a + ib)ᴴ = aaᵀ + bbᵀ + i(baᵀ - abᵀ)
void PackedHermitian::add_outer(const VectorIn& x, double factor) {
  const double* const real = x.data();
  const double* const imaginary = x.data() + (planes_ - 1) * order_;
  for (std::size_t i = 0; i < order_; ++i) {
    axpy(i, factor * real[i], real, row(i));
    row(i)[i] += factor * square(real[i]) / 2;
    if (planes_ == 1) continue;
    axpy(i, factor * imaginary[i], imaginary, row(i));
    row(i)[i] += factor * square(imaginary[i]) / 2;
    axpy(i, factor * imaginary[i], real, row(i, 1));
    axpy(i, -factor * real[i], imaginary, row(i, 1));
  }
}

void PackedHermitian::add_squares(const MatrixIn& samples, double factor) {
  Moments{row(0), 0.5}.add_dense(samples, factor);
}

}  // namespace weir
