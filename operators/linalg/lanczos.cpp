#include <algorithm>
#include <cmath>
#include <numeric>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/basis.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {
namespace {

constexpr Index always_dense = 200;
constexpr Index largest_dense = 4000;
// Tolerances are relative to each eigenvalue, but to no less than this share of the largest.
constexpr double least_size = 0x1p-10;
constexpr double rough_tolerance = 0.04;

Index basis_size(Index count) { return std::max(2 * count + 1, count + 14); }

[[noreturn]] void overflow() {
  throw InputError{"the matrix's values overflow when they are added up"};
}

std::vector<Index> by_merit(const Vector& values, Which which) {
  std::vector<Index> order(to_size(values.size()));
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](Index at) { return merit(values(at), which); });
  return order;
}

/// Replaces the values and residuals by those that the vectors really have.
void measure_pairs(const Hermitian& matrix, Spectrum& spectrum) {
  Vector image(matrix.size());
  for (Index at = 0; at < spectrum.vectors.cols(); ++at) {
    auto x = spectrum.vectors.col(at);
    x.normalize();
    matrix.multiply(x, image);
    spectrum.values(at) = x.dot(image);
    image -= spectrum.values(at) * x;
    spectrum.residuals(at) = image.stableNorm();
  }
}

Spectrum solve_dense(const Hermitian& matrix, Index count, Which which) {
  const Index size = matrix.size();
  Matrix dense(size, size);
  for (Index at = 0; at < size; ++at) matrix.multiply(Vector::Unit(size, at), dense.col(at));
  if (!dense.allFinite()) overflow();
  Spectrum found{Vector(count), Matrix(size, count), Vector(count)};
  Index taken = 0;
  for (const Index at : by_merit(diagonalize(dense), which)) {
    if (taken == count) break;
    // A complex vector x comes a second time, as ix.
    Vector x = dense.col(at);
    project_out(found.vectors.leftCols(taken), matrix.planes, x);
    if (!(x.norm() > 0.05)) continue;
    project_out(found.vectors.leftCols(taken), matrix.planes, x);
    found.vectors.col(taken++) = x.normalized();
  }
  measure_pairs(matrix, found);
  return found;
}

/// Lanczos with thick restarts (Wu and Simon). The first columns of the basis hold the pairs that
/// were found, and a later search keeps at right angles to them.
class Search {
 public:
  Search(const Hermitian& matrix, const LanczosOptions& options)
      : matrix_{matrix},
        options_{options},
        basis_{matrix.order, matrix.planes, basis_size(options.count) + 1} {}

  Spectrum run() && {
    const Index sharp = options_.count - options_.rough;
    Spectrum found = iterate(0, options_.count, [&](Index at, double) {
      return at < sharp ? options_.tolerance : std::max(options_.tolerance, rough_tolerance);
    });
    while (options_.find_repeats && add_repeat(found, sharp)) {
    }
    found.vectors = std::move(basis_.vectors);
    found.vectors.conservativeResize(Eigen::NoChange, options_.count);
    found.values *= scale_;
    found.residuals *= scale_;
    if (options_.tolerance < 1e-8) measure_pairs(matrix_, found);
    return found;
  }

 private:
  using Tolerance = std::function<double(Index, double)>;

  /// Leaves the leading `count` pairs beside the first `locked` columns in the columns after those.
  Spectrum iterate(Index locked, Index count, const Tolerance& tolerance) {
    const Index room = basis_.vectors.cols() - 1 - locked;
    Matrix projected = Matrix::Zero(room + 1, room + 1);
    start_afresh(locked);
    for (Index size = 1, products = 1;; ++size, ++products) {
      const double length =
          extend(locked + size, std::min<Index>(size, 2), projected(size - 1, size - 1));
      projected(size - 1, size) = length;
      // Only a full basis has had the chance to see an eigenvalue that the start barely touched.
      const bool worth_a_look =
          size == room || (products > room && room <= 64) || (length == 0 && size >= count);
      if (!worth_a_look) continue;

      Spectrum ritz = ritz_pairs(projected.topLeftCorner(size, size), length);
      for (Index at = 0; at < count; ++at)
        ritz.converged &=
            ritz.residuals(at) <= tolerance(at, ritz.values(at)) * size_of(ritz.values(at));
      if (ritz.converged || products >= std::max(options_.patience, 8 * count)) {
        basis_.mix(locked, ritz.vectors.leftCols(count));
        return {ritz.values.head(count), {}, ritz.residuals.head(count), ritz.converged};
      }
      if (size < room) continue;
      size = (count + room) / 2;
      basis_.mix(locked, ritz.vectors.leftCols(size));
      basis_.vectors.col(locked + size) = basis_.vectors.col(locked + room);
      projected.setZero();
      projected.diagonal().head(size) = ritz.values.head(size);
      projected.col(size).head(size) = length * ritz.vectors.row(room - 1).head(size);
    }
  }

  Spectrum ritz_pairs(Matrix projected, double length) {
    const Vector values = diagonalize(projected);
    norm_ = std::max(norm_, values.cwiseAbs().maxCoeff());
    const std::vector<Index> order = by_merit(values, options_.which);
    Spectrum ritz{values(order), projected(Eigen::seqN(0, values.size()), order), {}};
    ritz.residuals = length * ritz.vectors.row(values.size() - 1).cwiseAbs();
    return ritz;
  }

  [[nodiscard]] double size_of(double value) const {
    return std::max(std::abs(value), least_size * norm_);
  }

  /// Makes column `at` of the product with the one before, which lies mostly along the `recent`
  /// ones. Returns the length that was new, or 0 if the columns so far are a closed space.
  double extend(Index at, Index recent, double& diagonal) {
    auto image = basis_.vectors.col(at);
    matrix_.multiply(basis_.vectors.col(at - 1), image);
    if (scale_ == 0) scale_ = std::max(image.stableNorm(), std::numeric_limits<double>::min());
    // Sums of squares would overflow or vanish for very large or small values.
    basis_.scale(at, 1 / scale_);
    const Matrix along = basis_.products(at - recent, recent, at);
    if (!std::isfinite(scale_) || !along.allFinite()) overflow();
    diagonal = along(recent - 1, 0);
    norm_ = std::max(norm_, std::sqrt(along(recent, 0)));
    basis_.subtract(at - recent, along.topRows(recent), at);
    const double length = orthogonalize(at);
    if (length <= 1e-15 * norm_) {
      start_afresh(at);
      return 0;
    }
    basis_.scale(at, 1 / length);
    return length;
  }

  void start_afresh(Index at) {
    basis_.vectors.col(at) = random_vector(matrix_.size(), Random{++starts_});
    basis_.scale(at, 1 / orthogonalize(at));
  }

  double orthogonalize(Index at) {
    const double negligible = std::clamp(1e-3 * options_.tolerance, 1e-14, 1e-8);
    for (;;) {
      const Matrix along = basis_.products(0, at, at);
      const double before = std::sqrt(along(at, 0));
      if (along.topRows(at).norm() <= negligible * before) return before;
      const double after = basis_.subtract(0, along.topRows(at), at);
      if (after > 0.7 * before || after <= 1e-15 * norm_) return after;
    }
  }

  /// One Krylov space holds only one vector of each eigenvalue. Returns whether a search beside
  /// the pairs has found another that belongs among the first `sharp`.
  bool add_repeat(Spectrum& found, Index sharp) {
    const auto worth = [&](double value) { return merit(value, options_.which); };
    const double last = worth(found.values(sharp - 1));
    const double resolution = std::max(1e-13 * norm_, 2 * found.residuals.head(sharp).maxCoeff());
    double gap = 0;
    for (const double value : found.values) {
      if (worth(value) - last > resolution) gap = worth(value) - last;
    }
    if (gap == 0) return false;
    const Index count = options_.count;
    const Spectrum other = iterate(count, 1, [&](Index, double value) {
      if (worth(value) > last + resolution) return options_.tolerance;
      // A copy would stand that far above this value, so a loose search is enough to show it.
      return std::max(options_.tolerance,
                      std::min((last + gap - worth(value)) / size_of(value) / 30, rough_tolerance));
    });
    found.converged &= other.converged;
    if (worth(other.values(0)) <= last + resolution) return false;
    Index at = count - 1;
    basis_.vectors.col(at) = basis_.vectors.col(count);
    for (; at > 0 && worth(other.values(0)) > worth(found.values(at - 1)); --at) {
      basis_.vectors.col(at).swap(basis_.vectors.col(at - 1));
      found.values(at) = found.values(at - 1);
      found.residuals(at) = found.residuals(at - 1);
    }
    found.values(at) = other.values(0);
    found.residuals(at) = other.residuals(0);
    return true;
  }

  const Hermitian& matrix_;
  const LanczosOptions& options_;
  Basis basis_;
  double scale_ = 0;  // What the matrix is divided by.
  double norm_ = 0;   // After that, from below.
  std::uint64_t starts_ = 0;
};

}  // namespace

Spectrum extreme_eigenpairs(const Hermitian& matrix, const LanczosOptions& options) {
  if (options.count == 0 ||
      matrix.size() <= std::max(always_dense, matrix.planes * basis_size(options.count)))
    return solve_dense(matrix, std::min(options.count, matrix.order), options.which);
  Spectrum found = Search{matrix, options}.run();
  const bool dense_fits =
      matrix.size() <= largest_dense &&
      3 * to_size(matrix.size() * matrix.size()) * sizeof(double) <= options.dense_bytes;
  return found.converged || !dense_fits ? std::move(found)
                                        : solve_dense(matrix, options.count, options.which);
}

// The basis, and a few temporaries of the search and of the product.
Index lanczos_vectors(Index count) { return basis_size(count) + 5; }

void project_out(const MatrixIn& basis, Index planes, Vector& x) {
  const Index order = x.size() / 2;
  for (const auto& column : basis.colwise()) {
    x -= column.dot(x) * column;
    if (planes == 1) continue;
    const double turned =
        column.head(order).dot(x.tail(order)) - column.tail(order).dot(x.head(order));
    x.head(order) += turned * column.tail(order);
    x.tail(order) -= turned * column.head(order);
  }
}

Vector random_vector(Index size, Random random) {
  return Vector::NullaryExpr(
      size, [&](Index at) { return (random.uniform(to_size(at)) - 0.5) * std::sqrt(12.0); });
}

}  // namespace weir
