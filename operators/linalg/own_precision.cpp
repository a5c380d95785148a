#include <algorithm>
#include <cmath>
#include <limits>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/own_precision.hpp>

// Let the diagonal D ≤ 1 scale each row that is heavier than a cap down to that cap. A - λ is
// congruent to DAD - λD², so an eigenpair (μ, y) of DAD gives x = Dy and λ = μ / ‖x‖², with the
// same rank and a relative error of at most 1 - ‖x‖². That loss falls as the cap rises, while the
// rounding rises with it. For each swamped pair a cap is sought that keeps both small.
namespace weir {
namespace {

constexpr double solver_rounding = 32 * std::numeric_limits<double>::epsilon();
constexpr double widest_precise_error = 1e-6;
// As shares of the rows that a vector touches: the rounding of a zero, and the residual that
// proves one.
constexpr double zero_rounding = 1e-13;
constexpr double zero_residual = 1e-10;
// The loss is about |λ| / cap and the rounding 10⁻¹⁴ cap / |λ|, which balance here.
constexpr double cap_over_value = 1e7;
constexpr double least_useful_range = 100;
constexpr int most_caps = 24;
constexpr std::uint64_t probes_of_rows = 4;
// Each step halves the exponent by which a row is too heavy.
constexpr int most_scaling_steps = 14;
constexpr std::size_t piece_values = 16384;

/// About ‖(|A| |x|)‖, from the product with x under random signs.
double size_of_touched_rows(const LongHermitian& matrix, const Chunk& x,
                            const Workspace& workspace) {
  Shelf shelf{workspace, 0};
  const auto make = [&] {
    return matrix.takes_scratch ? shelf.make(x.size()) : workspace.allocate(x.size());
  };
  const Chunk scrambled = make();
  const Chunk image = make();
  const std::size_t size = x.size() / sizeof(double);
  std::vector<double> piece;
  for (std::size_t first = 0; first < size; first += piece_values) {
    piece.resize(std::min(piece_values, size - first));
    x.read(first, std::span{piece});
    as_vector(std::span{piece}).array() *= random_vector(std::ssize(piece), Random{first}).array();
    scrambled.write(first, std::span{piece});
  }
  matrix.multiply(scrambled, image);
  double length = 0;
  for (std::size_t first = 0; first < size; first += piece_values) {
    piece.resize(std::min(piece_values, size - first));
    image.read(first, std::span{piece});
    length = std::hypot(length, as_vector(std::span{piece}).stableNorm());
  }
  return length;
}

/// DAD, in memory.
class CappedMatrix {
 public:
  CappedMatrix(const LongHermitian& matrix, const Workspace& workspace)
      : matrix_{matrix},
        lease_{workspace.lease(temporaries * vector_bytes())},
        x_{workspace.allocate(vector_bytes())},
        y_{workspace.allocate(vector_bytes())},
        scales_{Vector::Ones(matrix.order * matrix.planes)} {
    measure_rows();
  }

  [[nodiscard]] double heaviest_row() const { return row_sizes_.maxCoeff(); }

  /// Of those that are not zero.
  [[nodiscard]] double lightest_row() const {
    return (row_sizes_.array() > 0).select(row_sizes_, heaviest_row()).minCoeff();
  }

  /// Ruiz's equilibration, for the heavy rows only.
  void set_cap(double cap) {
    for (int step = 0; step < most_scaling_steps; ++step) {
      const Vector before = scales_;
      scales_ = (scales_.array() * (cap / row_sizes_.array()).sqrt()).min(1);
      measure_rows();
      if ((scales_.array() / before.array()).log().abs().maxCoeff() < std::log(1.2)) break;
    }
  }

  [[nodiscard]] LongHermitian product() {
    const auto multiply = [this](const Chunk& x, const Chunk& y) {
      x.read(0, x_.as<double>());
      multiply_held();
      y.write(0, y_.as<double>());
    };
    return {matrix_.order, matrix_.planes, multiply, true};
  }

  /// Turns y into the unit vector along Dy, and returns ‖Dy‖².
  double scale_back(const Chunk& vector) {
    vector.read(0, x_.as<double>());
    auto x = as_vector(x_.as<double>());
    x.array() *= scales_.array();
    const double length = x.stableNorm();
    x /= length;
    vector.write(0, x_.as<double>());
    return square(length);
  }

 private:
  static constexpr std::size_t temporaries = 4;

  [[nodiscard]] std::size_t vector_bytes() const {
    return to_size(matrix_.order * matrix_.planes) * sizeof(double);
  }

  void multiply_held() {
    as_vector(x_.as<double>()).array() *= scales_.array();
    matrix_.multiply(x_, y_);
    as_vector(y_.as<double>()).array() *= scales_.array();
  }

  /// For a random g, (Ag)ᵢ is about as large as row i is long.
  void measure_rows() {
    row_sizes_ = Vector::Zero(scales_.size());
    for (std::uint64_t probe = 0; probe < probes_of_rows; ++probe) {
      as_vector(x_.as<double>()) = random_vector(scales_.size(), Random{probe});
      multiply_held();
      row_sizes_ = row_sizes_.cwiseMax(as_vector(y_.as<double>()).cwiseAbs());
    }
    if (matrix_.planes == 1) return;
    const Index order = matrix_.order;
    row_sizes_.head(order) = row_sizes_.head(order).cwiseMax(row_sizes_.tail(order));
    row_sizes_.tail(order) = row_sizes_.head(order);
  }

  const LongHermitian& matrix_;
  Workspace::Lease lease_;
  Chunk x_;
  Chunk y_;
  Vector scales_;
  Vector row_sizes_;
};

class PrecisionSearch {
 public:
  PrecisionSearch(const LongHermitian& matrix, const LanczosOptions& options,
                  const Workspace& workspace, LongSpectrum& found)
      : matrix_{matrix}, options_{options}, workspace_{workspace}, first_{found}, best_{found} {
    options_.own_precision = false;
    options_.basis = 0;
    first_.vectors.clear();
    best_.residuals.array() += solver_rounding * found.values.cwiseAbs().maxCoeff();
    for (Index at = 0; at < count(); ++at)
      best_.precise.push_back(is_small(best_.residuals(at), best_.values(at)));
  }

  void run() {
    accept_zeros(0);
    if (std::ranges::count(best_.precise, false) == 0) return;
    CappedMatrix capped{matrix_, workspace_};
    accept_zeros(capped.lightest_row());
    const double heaviest = capped.heaviest_row();
    if (heaviest <= least_useful_range * capped.lightest_row()) return;
    for (Index at = 0; at < count(); ++at) seek_cap(capped, at, heaviest);
  }

 private:
  [[nodiscard]] Index count() const { return best_.values.size(); }

  [[nodiscard]] bool is_small(double error, double value) const {
    return value != 0 &&
           error <= std::max(widest_precise_error, 4 * options_.tolerance) * std::abs(value);
  }

  /// A vector that lies in rows of zeros is judged by the lightest of the others.
  [[nodiscard]] bool is_zero(const LongHermitian& matrix, double value, double residual,
                             const Chunk& vector, double lightest_row) const {
    const double rows = std::max(lightest_row, size_of_touched_rows(matrix, vector, workspace_));
    return std::abs(value) <= 2 * residual + zero_rounding * rows &&
           residual <= zero_residual * rows;
  }

  void accept_zeros(double lightest_row) {
    for (Index at = 0; at < count(); ++at) {
      if (best_.precise[to_size(at)] || !is_zero(matrix_, first_.values(at), first_.residuals(at),
                                                 best_.vectors[to_size(at)], lightest_row))
        continue;
      best_.residuals(at) += std::abs(std::exchange(best_.values(at), 0));
      best_.precise[to_size(at)] = true;
    }
  }

  /// Lowers the cap while rounding is the larger error, and bisects once the loss has been.
  void seek_cap(CappedMatrix& capped, Index at, double too_high) {
    double too_low = 0;
    while (!best_.precise[to_size(at)] && too_high > 10 * too_low && ++caps_ <= most_caps) {
      const double largest_value = std::abs(best_.values(at)) + best_.residuals(at);
      const double cap =
          too_low > 0 ? std::sqrt(too_low) * std::sqrt(too_high)
                      : std::min(cap_over_value * largest_value, too_high / least_useful_range);
      if (!(cap > 0)) return;
      capped.set_cap(cap);
      if (try_cap(capped, at)) {
        too_low = cap;
      } else {
        too_high = cap;
      }
    }
  }

  /// Keeps each pair that comes out better. Returns whether the loss outweighs the rounding in
  /// the `watched` one.
  bool try_cap(CappedMatrix& capped, Index watched) {
    const LongHermitian product = capped.product();
    const LongSpectrum scaled = extreme_eigenpairs(product, options_, workspace_);
    if (scaled.interrupted) throw Interrupted{};
    if (!scaled.converged) return false;
    bool too_low = false;
    for (Index at = watched; at < count(); ++at) {
      if (best_.precise[to_size(at)]) continue;
      const Chunk& vector = scaled.vectors[to_size(at)];
      const bool zero =
          is_zero(product, scaled.values(at), scaled.residuals(at), vector, capped.lightest_row());
      const double kept = capped.scale_back(vector);
      const double value = scaled.values(at) / kept;
      const double rounding =
          (scaled.residuals(at) + solver_rounding * capped.heaviest_row()) / kept;
      const double loss = std::abs(value) * std::max(1 - kept, 0.0);
      if (at == watched) too_low = loss > rounding || kept < 0.5;

      // A zero keeps its rank under any congruence. Another pair must agree with what is known.
      const double error = zero ? rounding + std::abs(value) : rounding + loss;
      const bool agrees = std::abs(value - best_.values(at)) <= error + best_.residuals(at);
      if (!agrees || !(zero || (kept >= 0.5 && error < best_.residuals(at)))) continue;
      best_.values(at) = zero ? 0 : value;
      best_.residuals(at) = error;
      best_.precise[to_size(at)] = zero || is_small(error, value);
      vector.copy_to(best_.vectors[to_size(at)]);
    }
    return too_low;
  }

  const LongHermitian& matrix_;
  LanczosOptions options_;
  const Workspace& workspace_;
  LongSpectrum first_;  // As Lanczos gave it, without the vectors.
  LongSpectrum& best_;
  int caps_ = 0;
};

}  // namespace

void bring_to_own_precision(const LongHermitian& matrix, const LanczosOptions& options,
                            const Workspace& workspace, LongSpectrum& found) {
  if (found.values.size() == 0) return;
  PrecisionSearch search{matrix, options, workspace, found};
  try {
    search.run();
  } catch (const BudgetError&) {  // The pairs that are not precise yet stay so.
  } catch (const Interrupted&) {  // Likewise.
  }
}

}  // namespace weir
