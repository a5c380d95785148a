#include <cmath>

#include <weir/operators/linalg/capped_matrix.hpp>

namespace weir {
namespace {

// The scales, the two lists of sizes, and the copies that a step of scaling makes.
constexpr std::size_t own_vectors = 5;
constexpr std::uint64_t probes_of_rows = 4;
// Each step halves the exponent by which a row is too heavy.
constexpr int most_scaling_steps = 14;
constexpr double settled_scaling = 1.2;

}  // namespace

CappedMatrix::CappedMatrix(const LongHermitian& matrix, const Workspace& workspace)
    : matrix_{matrix},
      lease_{workspace.lease(own_vectors * vector_bytes())},
      x_{workspace.allocate(vector_bytes())},
      y_{workspace.allocate(vector_bytes())},
      scales_{Vector::Ones(matrix.order * matrix.planes)} {
  measure_rows();
  unscaled_sizes_ = row_sizes_;
}

double CappedMatrix::lightest_row() const {
  return (row_sizes_.array() > 0).select(row_sizes_, heaviest_row()).minCoeff();
}

double CappedMatrix::heaviest_below(double limit) const {
  return (unscaled_sizes_.array() < limit).select(unscaled_sizes_, 0).maxCoeff();
}

// Ruiz's equilibration, for the heavy rows only. It starts afresh, or a row that a lower cap has
// scaled might stay so.
void CappedMatrix::set_cap(double cap) {
  scales_.setOnes();
  row_sizes_ = unscaled_sizes_;
  for (int step = 0; step < most_scaling_steps; ++step) {
    const Vector before = scales_;
    scales_ = (scales_.array() * std::sqrt(cap) / row_sizes_.array().sqrt()).min(1);
    measure_rows();
    if ((scales_.array() / before.array()).log().abs().maxCoeff() < std::log(settled_scaling))
      break;
  }
}

LongHermitian CappedMatrix::product(double shift) {
  const auto multiply = [this, shift](const Chunk& x, const Chunk& y) {
    x.read(0, x_.as<double>());
    multiply_held(shift);
    y.write(0, y_.as<double>());
  };
  return {matrix_.order, matrix_.planes, multiply, true};
}

double CappedMatrix::scale_back(const Chunk& vector) {
  vector.read(0, x_.as<double>());
  auto x = as_vector(x_.as<double>());
  x.array() *= scales_.array();
  const double length = x.stableNorm();
  x /= length;
  vector.write(0, x_.as<double>());
  return square(length);
}

std::size_t CappedMatrix::vector_bytes() const {
  return to_size(matrix_.order * matrix_.planes) * sizeof(double);
}

void CappedMatrix::multiply_held(double shift) {
  auto x = as_vector(x_.as<double>());
  auto y = as_vector(y_.as<double>());
  x.array() *= scales_.array();
  matrix_.multiply(x_, y_);
  y = scales_.cwiseProduct(y - shift * x);
}

// For a random g, (Ag)ᵢ is about as large as row i is long.
void CappedMatrix::measure_rows() {
  row_sizes_ = Vector::Zero(scales_.size());
  for (std::uint64_t probe = 0; probe < probes_of_rows; ++probe) {
    as_vector(x_.as<double>()) = random_vector(scales_.size(), Random{probe});
    multiply_held(0);
    row_sizes_ = row_sizes_.cwiseMax(as_vector(y_.as<double>()).cwiseAbs());
  }
  if (matrix_.planes == 1) return;
  const Index order = matrix_.order;
  row_sizes_.head(order) = row_sizes_.head(order).cwiseMax(row_sizes_.tail(order));
  row_sizes_.tail(order) = row_sizes_.head(order);
}

}  // namespace weir
