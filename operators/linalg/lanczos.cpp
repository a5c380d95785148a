#include <algorithm>
#include <numeric>
#include <optional>

#include <Spectra/SymEigsSolver.h>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {
namespace {

constexpr Index always_dense = 200;
constexpr Index largest_dense = 4000;
// Spectra's tolerance is relative to each eigenvalue, which an eigenvalue of zero would never meet.
constexpr double shift = 0x1p-10;

Index basis_size(Index count) { return std::max(2 * count + 1, count + 14); }

Vector times_i(const VectorIn& x) {
  Vector turned(x.size());
  turned << -x.tail(x.size() / 2), x.head(x.size() / 2);
  return turned;
}

struct Operation {
  using Scalar = double;

  [[nodiscard]] Index rows() const { return size; }
  [[nodiscard]] Index cols() const { return size; }
  void perform_op(const double* x, double* y) const {
    Eigen::Map<Vector>{y, size} = times(Eigen::Map<const Vector>{x, size});
  }

  Index size;
  std::function<Vector(const VectorIn&)> times;
};

class Search {
 public:
  Search(const Hermitian& matrix, const LanczosOptions& options)
      : matrix_{matrix}, options_{options}, count_{std::min(options.count, matrix.order)} {
    found_.vectors.resize(matrix.size(), 0);
  }

  Spectrum run() && {
    if (count_ == 0) return std::move(found_);
    if (matrix_.size() <= std::max(always_dense, matrix_.planes * basis_size(count_))) {
      solve_dense();
    } else if (estimate_norm(); norm_ == 0) {
      accept(Matrix::Identity(matrix_.size(), count_));
    } else {
      iterate();
    }
    return std::move(found_);
  }

 private:
  void solve_dense() {
    const Index size = matrix_.size();
    Matrix dense(size, size);
    for (Index at = 0; at < size; ++at) dense.col(at) = matrix_.times(Vector::Unit(size, at));
    if (!dense.allFinite()) throw InputError{"the matrix's values overflow when they are added up"};
    const Vector values = diagonalize(dense);
    found_ = {.vectors = Matrix(size, 0)};
    for (const Index at : by_merit(values)) {
      if (found_.values.size() < count_) accept(dense.col(at));
    }
  }

  void estimate_norm() {
    Vector x = random_vector(matrix_.size(), Random{0}).normalized();
    for (int step = 0; step < 4; ++step) {
      x = matrix_.times(x);
      norm_ = x.stableNorm();
      if (!std::isfinite(norm_))
        throw InputError{"the matrix's values overflow when they are added up"};
      if (norm_ == 0) return;
      x /= norm_;
    }
  }

  void iterate() {
    const auto size = to_size(matrix_.size());
    const bool dense_fits =
        matrix_.size() <= largest_dense && 3 * size * size * sizeof(double) <= options_.dense_bytes;
    // Complex vectors come in pairs, x and ix, of which one run may or may not find both.
    while (found_.values.size() < count_) {
      const Index before = found_.values.size();
      if (const auto vectors = search(count_ - before, tolerance_)) accept(*vectors);
      if (found_.values.size() > before) continue;
      if (dense_fits) {
        solve_dense();
        return;
      }
      found_.converged = false;
      if (tolerance_ > 1e3) throw Error{"the eigensolver did not converge"};
      tolerance_ = std::max(10 * tolerance_, std::sqrt(tolerance_));
    }
    while (options_.find_repeats && find_repeat()) {
    }
  }

  /// Returns whether a copy of an eigenvalue has pushed the last one out.
  bool find_repeat() {
    const double last = merit(found_.values(count_ - 1), options_.which);
    const double resolution = 100 * tolerance_ * norm_;
    double gap = 0;
    for (const double value : found_.values) {
      if (merit(value, options_.which) - last > resolution)
        gap = merit(value, options_.which) - last;
    }
    if (gap == 0) return false;
    // A copy would stand that far above the rest, so a loose search is enough to show it.
    const auto probe = search(1, std::clamp(gap / (std::abs(last) + gap + shift * norm_) / 30,
                                            tolerance_, std::max(tolerance_, 1e-3)));
    if (probe &&
        merit(probe->col(0).dot(matrix_.times(probe->col(0))), options_.which) <= last + resolution)
      return false;
    const auto copy = search(1, tolerance_);
    if (!copy) {
      found_.converged = false;
      return false;
    }
    accept(*copy);
    return merit(found_.values(count_ - 1), options_.which) > last ||
           merit(copy->col(0).dot(matrix_.times(copy->col(0))), options_.which) > last + resolution;
  }

  /// The leading vectors beside those found, which are moved to the far end of the spectrum.
  std::optional<Matrix> search(Index count, double tolerance) {
    const bool magnitude = options_.which == Which::magnitude;
    const double factor = (options_.which == Which::smallest ? -1 : 1) / norm_;
    Operation operation{matrix_.size(), [&](const VectorIn& x) {
                          if (found_.values.size() == 0)
                            return Vector{factor * matrix_.times(x) + (magnitude ? 0 : shift) * x};
                          Vector beside = x;
                          project_out(found_.vectors, matrix_.planes, beside);
                          Vector y = factor * matrix_.times(beside);
                          project_out(found_.vectors, matrix_.planes, y);
                          if (!magnitude) y += shift * beside - 4 * (x - beside);
                          return y;
                        }};
    Vector start = random_vector(matrix_.size(), Random{++searches_});
    project_out(found_.vectors, matrix_.planes, start);
    // Spectra starts from the operator times this vector, and would divide by a norm of zero.
    if (operation.times(start).norm() <= 1e-14 * start.norm()) return Matrix{start.normalized()};

    const Index basis = basis_size(count);
    Spectra::SymEigsSolver<Operation> solver{operation, count, basis};
    solver.init(start.data());
    solver.compute(magnitude ? Spectra::SortRule::LargestMagn : Spectra::SortRule::LargestAlge,
                   options_.patience / (basis - count) + 1, tolerance);
    if (solver.info() != Spectra::CompInfo::Successful) return std::nullopt;
    return solver.eigenvectors();
  }

  void accept(const MatrixIn& vectors) {
    for (Index at = 0; at < vectors.cols(); ++at) {
      Vector x = vectors.col(at);
      project_out(found_.vectors, matrix_.planes, x);
      if (!(x.norm() > 0.05)) continue;
      project_out(found_.vectors, matrix_.planes, x);
      x.normalize();
      const Vector image = matrix_.times(x);
      insert(x, x.dot(image), (image - x.dot(image) * x).stableNorm());
    }
  }

  void insert(const Vector& x, double value, double residual) {
    Index at = found_.values.size();
    if (at < count_) {
      found_.values.conservativeResize(at + 1);
      found_.residuals.conservativeResize(at + 1);
      found_.vectors.conservativeResize(Eigen::NoChange, at + 1);
    }
    for (; at > 0 && merit(value, options_.which) > merit(found_.values(at - 1), options_.which);
         --at) {
      if (at == count_) continue;
      found_.values(at) = found_.values(at - 1);
      found_.residuals(at) = found_.residuals(at - 1);
      found_.vectors.col(at) = found_.vectors.col(at - 1);
    }
    if (at == count_) return;
    found_.values(at) = value;
    found_.residuals(at) = residual;
    found_.vectors.col(at) = x;
  }

  [[nodiscard]] std::vector<Index> by_merit(const Vector& values) const {
    std::vector<Index> order(to_size(values.size()));
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](Index at) { return merit(values(at), options_.which); });
    return order;
  }

  const Hermitian& matrix_;
  const LanczosOptions& options_;
  Index count_;
  double tolerance_ = options_.tolerance;
  double norm_ = 0;
  std::uint64_t searches_ = 0;
  Spectrum found_;
};

}  // namespace

Spectrum extreme_eigenpairs(const Hermitian& matrix, const LanczosOptions& options) {
  return Search{matrix, options}.run();
}

// The basis, the part of it that a restart copies, the vectors found, and a few temporaries.
Index lanczos_vectors(Index count) {
  return basis_size(count) + (basis_size(count) + count) / 2 + count + 9;
}

void project_out(const MatrixIn& basis, Index planes, Vector& x) {
  for (Index at = 0; at < basis.cols(); ++at) {
    x -= basis.col(at).dot(x) * basis.col(at);
    if (planes == 1) continue;
    const Vector turned = times_i(basis.col(at));
    x -= turned.dot(x) * turned;
  }
}

Vector random_vector(Index size, Random random) {
  return Vector::NullaryExpr(
      size, [&](Index at) { return (random.uniform(to_size(at)) - 0.5) * std::sqrt(12.0); });
}

}  // namespace weir
