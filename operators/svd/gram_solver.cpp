#include <algorithm>
#include <cmath>
#include <limits>

#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/svd/gram_solver.hpp>

// The eigenvalues of AᵀA are known only to ε σ₁², which would swamp any σ below 10⁻⁸ σ₁. So each
// round keeps the pairs that are precise, and the next one works at right angles to them, where
// products are right to ε σ₁ σ. That is the accuracy of a direct SVD.
namespace weir {
namespace {

constexpr double rounding = 32 * std::numeric_limits<double>::epsilon();
constexpr double widest_kept_error = 1e-9;
constexpr double widest_exact_error = 1e-6;
constexpr double loosest_tolerance = 0.01;
// As a share of the columns that a vector touches.
constexpr double zero_rounding = 1e-13;
// Beyond this size the squares of a matrix's values could overflow, and below its inverse vanish.
constexpr double largest_unscaled = 1e50;
constexpr int power_steps = 3;

/// Returns the length that x had beside the others.
double orthonormalize(std::span<const Chunk> others, const Chunk& x) {
  project_out(others, x);
  project_out(others, x);
  const double length = norm(x);
  if (length > 0) scale(x, 1 / length);
  return length;
}

class GramSolver {
 public:
  GramSolver(const RowMatrix& matrix, const PairOptions& options, const Workspace& workspace,
             const Chunk& excluded)
      : matrix_{matrix},
        options_{options},
        workspace_{workspace},
        tolerance_{options.tolerance.value_or(usual_tolerance)} {
    if (excluded.size() > 0) deflated_.push_back(excluded);
    options_.which = Which::largest;
    count_ = std::min({options.count, rows(), columns() - deflated_.size()});
  }

  SingularVectors run() && {
    if (count_ > 0) choose_unit();
    while (pairs().size() < count_ && converged_) {
      const double rest = deflated_.empty() ? largest_ : size_of_rest();
      if (rest > rounding * largest_) {
        run_round(std::clamp(rounding * largest_ / rest, tolerance_,
                             std::max(tolerance_, loosest_tolerance)));
      } else {
        while (pairs().size() < count_) add_null_pair();
      }
    }
    return std::move(*this).conclude();
  }

 private:
  [[nodiscard]] std::size_t rows() const { return matrix_.rows().size; }
  [[nodiscard]] std::size_t columns() const { return matrix_.columns().size; }
  Pairs& pairs() { return found_.verdicts.pairs; }

  [[nodiscard]] Chunk image_of(const Chunk& x) const {
    Chunk image = make_vector(workspace_, rows());
    matrix_.times(x, image);
    return image;
  }

  void choose_unit() {
    const Chunk& along =
        deflated_.empty() ? orthogonal_vector({}, columns(), workspace_) : deflated_.front();
    largest_ = norm(image_of(along));
    const double size =
        deflated_.empty()
            ? largest_
            : std::max(largest_, norm(image_of(orthogonal_vector({}, columns(), workspace_))));
    if (!std::isfinite(size)) throw InputError{"the sums of the values overflow; rescale them"};
    if (size > largest_unscaled || (size > 0 && size < 1 / largest_unscaled)) unit_ = size;
  }

  /// y = P AᵀA P x / unit², where P takes out the deflated vectors.
  void multiply(const Chunk& x, const Chunk& y) {
    if (deflated_.empty() && unit_ == 1) {
      matrix_.gram_times(x, y);
      return;
    }
    if (projected_.size() == 0) projected_ = make_vector(workspace_, columns());
    x.copy_to(projected_);
    project_out(deflated_, projected_);
    if (unit_ != 1) scale(projected_, 1 / unit_);
    matrix_.gram_times(projected_, y);
    project_out(deflated_, y);
    if (unit_ != 1) scale(y, 1 / unit_);
  }

  /// About the largest singular value that is left.
  double size_of_rest() {
    Chunk x = orthogonal_vector(deflated_, columns(), workspace_);
    Chunk y = make_vector(workspace_, columns());
    for (int step = 0; step < power_steps; ++step) {
      multiply(x, y);
      if (orthonormalize(deflated_, y) == 0) break;
      std::swap(x, y);
    }
    return norm(image_of(x));
  }

  void run_round(double tolerance) {
    PairOptions asking = options_;
    asking.count = count_ - pairs().size();
    asking.tolerance = tolerance;
    const LongHermitian gram{to_index(columns()), 1,
                             [this](const Chunk& x, const Chunk& y) { multiply(x, y); }, true};
    LongSpectrum spectrum = exact_spectrum(gram, asking, workspace_, false);
    converged_ = spectrum.converged;
    found_.interrupted = spectrum.interrupted;
    const Vector residuals = converged_ ? cluster_errors(spectrum) : spectrum.residuals;
    const double top = std::max(spectrum.values(0), 0.0);
    largest_ = std::max(largest_, unit_ * std::sqrt(top));

    const std::size_t earlier_pairs = pairs().size();
    const double earlier_leak = leak_;
    for (Index at = 0; at < spectrum.values.size(); ++at) {
      const double value = std::max(spectrum.values(at), 0.0);
      const double error = residuals(at) + rounding * top;
      if (at > 0 && converged_ && error > std::max(widest_kept_error, 4 * tolerance) * value) break;
      // A deflated vector with the residual r raises later eigenvalues by up to r² / λ.
      if (value > 0) leak_ += square(residuals(at)) / value;
      // √(λ + e) - √λ ≤ e / √(λ + e)
      const double whole = error + earlier_leak;
      const double bound = whole > 0 ? unit_ * whole / std::sqrt(value + whole) : 0;
      add_pair(unit_ * std::sqrt(value), bound + rounding * largest_,
               std::exchange(spectrum.vectors[to_size(at)], {}), earlier_pairs);
    }
  }

  /// u = A v / σ magnifies what v has of the vectors of earlier rounds, so that is taken out.
  void add_pair(double value, double error, Chunk right, std::size_t earlier_pairs) {
    const std::size_t excluded = deflated_.size() - pairs().size();
    if (excluded + earlier_pairs > 0 &&
        orthonormalize(std::span{deflated_}.first(excluded + earlier_pairs), right) < 0.5)
      right = orthogonal_vector(deflated_, columns(), workspace_);
    Chunk left = image_of(right);
    const bool precise = error <= std::max(widest_exact_error, 4 * tolerance_) * value;
    const std::span others{found_.over_rows.data(), precise ? earlier_pairs : pairs().size()};
    // The image of a null vector is rounding, which may lie wholly among the others.
    if (orthonormalize(others, left) == 0 || (!precise && orthonormalize(others, left) < 0.5))
      left = orthogonal_vector(found_.over_rows, rows(), workspace_);
    pairs().push_back(judge_precision(value, error, precise && converged_));
    if (!precise && converged_ && is_zero(value, right))
      pairs().back() = judge_precision(0, value + error, true);
    found_.over_rows.push_back(left);
    found_.over_columns.push_back(right);
    deflated_.push_back(right);
  }

  void add_null_pair() {
    const Chunk right = orthogonal_vector(deflated_, columns(), workspace_);
    const double value = norm(image_of(right));
    pairs().push_back(judge_precision(0, value + rounding * largest_, is_zero(value, right)));
    found_.over_rows.push_back(orthogonal_vector(found_.over_rows, rows(), workspace_));
    found_.over_columns.push_back(right);
    deflated_.push_back(right);
  }

  /// Within the rounding of the columns that the vector touches, which random signs measure.
  bool is_zero(double value, const Chunk& right) {
    const Chunk scrambled = make_vector(workspace_, columns());
    fill(scrambled, Random{pairs().size()});
    change_beside(right, scrambled,
                  [](const VectorIn& x, VectorOut signs) { signs.array() *= x.array(); });
    return value <= zero_rounding * std::max(norm(image_of(scrambled)), lightest_column());
  }

  /// About the length of the shortest column that is not zero.
  double lightest_column() {
    if (lightest_) return *lightest_;
    const Chunk probe = make_vector(workspace_, rows());
    const Chunk sizes = make_vector(workspace_, columns());
    const Chunk other = make_vector(workspace_, columns());
    fill(probe, Random{0});
    matrix_.transposed_times(probe, sizes);
    fill(probe, Random{1});
    matrix_.transposed_times(probe, other);
    double least = largest_;
    change_beside(other, sizes, [&](const VectorIn& second, const VectorOut& first) {
      const Vector size = first.cwiseAbs() + second.cwiseAbs();
      least = std::min(least, (size.array() > 0).select(size, least).minCoeff());
    });
    return *(lightest_ = least);
  }

  SingularVectors conclude() && {
    Verdicts& verdicts = found_.verdicts;
    if (converged_) number_pairs(pairs());
    for (std::size_t at = 0; at < pairs().size(); ++at) {
      Eigenpair& pair = pairs()[at];
      if (pair.status == Status::exact) continue;
      found_.note = converged_ ? too_small_beside_largest : lanczos_gave_up;
      const double widest = converged_ || found_.interrupted ? widest_error : widest_stalled_error;
      if (pair.value_error <= widest * pair.value) continue;
      verdicts.withdraw(pair);
      found_.over_rows[at] = found_.over_columns[at] = {};
    }
    if (!converged_) verdicts.noise_floor = std::numeric_limits<double>::infinity();
    return std::move(found_);
  }

  const RowMatrix& matrix_;
  PairOptions options_;
  const Workspace& workspace_;
  double tolerance_;
  std::size_t count_;
  SingularVectors found_;
  std::vector<Chunk> deflated_;
  Chunk projected_;
  double unit_ = 1;
  double largest_ = 0;  // ‖A‖, from below.
  double leak_ = 0;
  std::optional<double> lightest_;
  bool converged_ = true;
};

}  // namespace

Chunk orthogonal_vector(std::span<const Chunk> others, std::size_t length,
                        const Workspace& workspace) {
  constexpr std::uint64_t salt = 0x5ca1ab1e;
  Chunk x = make_vector(workspace, length);
  fill(x, Random{salt + others.size()});
  orthonormalize(others, x);
  return x;
}

SingularVectors top_singular_vectors(const RowMatrix& matrix, const PairOptions& options,
                                     const Workspace& workspace, const Chunk& excluded) {
  return GramSolver{matrix, options, workspace, excluded}.run();
}

}  // namespace weir
