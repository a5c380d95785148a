#include <algorithm>
#include <cmath>
#include <optional>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/capped_matrix.hpp>
#include <weir/operators/linalg/own_precision.hpp>

// Let the diagonal D ≤ 1 scale each row that is heavier than a cap down to that cap. A - λ is
// congruent to DAD - λD², so an eigenpair (μ, y) of DAD gives x = Dy and λ = μ / ‖x‖², with a
// relative error of about 1 - ‖x‖². That loss falls as the cap rises, while the rounding rises with
// it. For each swamped pair a cap is sought that keeps both small.
//
// This fails where heavy entries cancel, as those of a stiff spring do: D then draws an eigenvalue
// of the heavy rows towards zero, past the others. So each value is confirmed with its rank.
namespace weir {
namespace {

constexpr double widest_precise_error = 1e-6;
// Lanczos stops at its resolution, and may by then have passed over eigenvalues that lie closer
// together than that. A value keeps its rank only if the resolution is below this share of it.
constexpr double widest_ranked_resolution = 1e-3;
// The rounding of a zero, as a share of the entries that its vector touches.
constexpr double zero_rounding = 1e-13;
// The loss is at worst about |λ| / cap and the rounding 10⁻¹⁴ cap / |λ|, which balance here.
constexpr double cap_over_value = 1e7;
constexpr double least_useful_range = 100;
// A cap this far above the rows that it spares leaves room for their eigenvalues.
constexpr double cap_over_spared_rows = 8;
constexpr double narrowest_bisection = 4;
// The loss is known to first order only, so it gets a margin, and a large one is not relied on.
constexpr double loss_margin = 2;
constexpr double widest_scaled_error = 0.01;
// With less of ‖y‖² than this left in Dy, the pair is one of the scaled rows.
constexpr double least_kept = 0.5;
constexpr int most_caps_without_gain = 24;
constexpr int most_caps_for_a_pair = 12;
constexpr std::uint64_t probes_of_entries = 2;
constexpr std::size_t piece_values = 16384;

/// About |x|ᵀ |A| |x|, from products with x under random signs. A change of ε in each entry moves
/// the eigenvalue of x by ε times that.
double size_of_touched_entries(const LongHermitian& matrix, const Chunk& x,
                               const Workspace& workspace) {
  Shelf shelf{workspace, 0};
  const auto make = [&] {
    return matrix.takes_scratch ? shelf.make(x.size()) : workspace.allocate(x.size());
  };
  const Chunk scrambled = make();
  const Chunk image = make();
  const std::size_t size = x.size() / sizeof(double);
  const auto piece_of = [&](const Chunk& whole, std::size_t first) {
    Vector piece(std::min(piece_values, size - first));
    whole.read(first, std::span{piece.data(), to_size(piece.size())});
    return piece;
  };
  double largest = 0;
  for (std::uint64_t probe = 0; probe < probes_of_entries; ++probe) {
    for (std::size_t first = 0; first < size; first += piece_values) {
      Vector piece = piece_of(x, first);
      piece.array() *= random_vector(piece.size(), Random{first + probe}).array();
      scrambled.write(first, std::span{piece.data(), to_size(piece.size())});
    }
    matrix.multiply(scrambled, image);
    double sum = 0;
    for (std::size_t first = 0; first < size; first += piece_values)
      sum += piece_of(x, first).cwiseAbs().dot(piece_of(image, first).cwiseAbs());
    largest = std::max(largest, sum);
  }
  return largest;
}

/// A vector may touch no entry, as in a row of zeros or on one side of a bipartite graph. It is
/// then judged by l² / h, which is what the lightest row keeps if the heaviest is eliminated.
double least_entry_size(const CappedMatrix& capped) {
  const double lightest = capped.lightest_row();
  return lightest > 0 ? lightest * (lightest / capped.heaviest_row()) : 0;
}

/// How far the eigenvalue of that rank may be from the value that was found for it.
double solver_error(const LongSpectrum& found, Index at) {
  const double size = std::abs(found.values(at));
  const bool ranked = found.resolution <= widest_ranked_resolution * size;
  return found.residuals(at) + found.resolution + (ranked ? 0 : size);
}

/// A pair of DAD, as one of A.
struct ScaledBack {
  double value;
  double kept;  ///< ‖Dy‖²
  double rounding;
  double loss;
  bool zero;
};

class PrecisionSearch {
 public:
  PrecisionSearch(const LongHermitian& matrix, const LanczosOptions& options,
                  const Workspace& workspace, LongSpectrum& found)
      : matrix_{matrix}, options_{options}, workspace_{workspace}, best_{found} {
    options_.own_precision = false;
    best_.has_unlisted_twin.resize(to_size(count()));
    for (Index at = 0; at < count(); ++at) {
      best_.residuals(at) = solver_error(found, at);
      best_.precise.push_back(is_small(best_.residuals(at), best_.values(at)));
    }
  }

  void run() {
    accept_zeros(0);
    if (std::ranges::count(best_.precise, false) == 0) return;
    CappedMatrix capped{matrix_, workspace_};
    accept_zeros(least_entry_size(capped));
    const double heaviest = capped.heaviest_row();
    if (heaviest <= least_useful_range * capped.lightest_row()) return;
    fit_basis();
    for (Index at = 0; at < count(); ++at) seek_cap(capped, at, heaviest);
  }

  /// Callers rank the pairs by their values, so one that is not precise must not pass one that is.
  void keep_order() {
    for (Index at = 0; at < count(); ++at) {
      if (best_.precise[to_size(at)]) continue;
      for (Index other = 0; other < count(); ++other) {
        const double lead = sort_key(best_.values(at), options_.which) -
                            sort_key(best_.values(other), options_.which);
        if (!best_.precise[to_size(other)] || (at < other ? lead >= 0 : lead <= 0)) continue;
        best_.residuals(at) += std::abs(best_.values(at) - best_.values(other));
        best_.values(at) = best_.values(other);
      }
    }
  }

 private:
  [[nodiscard]] Index count() const { return best_.values.size(); }

  [[nodiscard]] bool is_small(double error, double value) const {
    return value != 0 &&
           error <= std::max(widest_precise_error, 4 * options_.tolerance) * std::abs(value);
  }

  [[nodiscard]] bool is_zero(const LongHermitian& matrix, double value, double error,
                             const Chunk& vector, double least_size) const {
    if (std::abs(value) > error) return false;
    const double size = std::max(least_size, size_of_touched_entries(matrix, vector, workspace_));
    return std::abs(value) <= zero_rounding * size && error <= widest_precise_error * size;
  }

  void accept_zeros(double least_size) {
    for (Index at = 0; at < count(); ++at) {
      if (best_.precise[to_size(at)] || !is_zero(matrix_, best_.values(at), best_.residuals(at),
                                                 best_.vectors[to_size(at)], least_size))
        continue;
      best_.values(at) = 0;
      best_.precise[to_size(at)] = true;
    }
  }

  /// The pairs that were found have taken some of the room that the first basis had.
  void fit_basis() {
    const std::size_t bytes = to_size(options_.basis + 1) * best_.vectors.front().size();
    if (bytes + options_.keep_free > workspace_.free()) options_.basis = 0;
  }

  /// Lowers the cap while rounding is the larger error, and bisects once the loss has been.
  void seek_cap(CappedMatrix& capped, Index at, double too_high) {
    double too_low = 0;
    double largest_value = std::abs(best_.values(at)) + best_.residuals(at);
    for (int caps = 0; caps < most_caps_for_a_pair; ++caps) {
      if (best_.precise[to_size(at)] || too_high <= narrowest_bisection * too_low ||
          ++caps_without_gain_ > most_caps_without_gain)
        return;
      const double cap = too_low > 0 ? std::sqrt(too_low) * std::sqrt(too_high)
                                     : lower_cap(capped, largest_value, too_high);
      if (!(cap > 0)) return;
      capped.set_cap(cap);
      const std::optional<ScaledBack> pair = try_cap(capped, at);
      const bool clear = pair && pair->rounding < std::abs(pair->value);
      if (clear && (pair->loss > pair->rounding || is_small(pair->rounding, pair->value))) {
        too_low = cap;
      } else {
        too_high = cap;
      }
      if (pair) largest_value = std::min(largest_value, std::abs(pair->value) + pair->rounding);
    }
  }

  /// Rows that are held by a penalty lose next to nothing under any cap. So the cap goes down to
  /// the rows that it would spare anyway, where Lanczos converges as if there were no others.
  static double lower_cap(const CappedMatrix& capped, double largest_value, double too_high) {
    const double cap = std::min(cap_over_value * largest_value, too_high / least_useful_range);
    const double spared = capped.heaviest_below(cap);
    return spared > 0 ? std::min(cap, cap_over_spared_rows * spared) : cap;
  }

  [[nodiscard]] LongSpectrum solve(const LongHermitian& matrix, Index wanted, Which which) const {
    LanczosOptions options = options_;
    options.count = wanted;
    options.which = which;
    LongSpectrum found = extreme_eigenpairs(matrix, options, workspace_);
    if (found.interrupted) throw Interrupted{};
    return found;
  }

  /// Keeps each pair that comes out precise, and the `watched` one if it comes out better. Returns
  /// that one, unless the solve has failed.
  std::optional<ScaledBack> try_cap(CappedMatrix& capped, Index watched) {
    const LongSpectrum scaled = solve(capped.product(), count(), options_.which);
    if (!scaled.converged) return std::nullopt;
    std::vector<ScaledBack> pairs;
    for (Index at = 0; at < count(); ++at) {
      const ScaledBack pair = pairs.emplace_back(scale_back(capped, scaled, at));
      if (at < watched || best_.precise[to_size(at)]) continue;
      const double error = pair.zero ? pair.rounding : pair.rounding + pair.loss;
      const bool precise = pair.zero || is_small(error, pair.value);
      const bool better =
          at == watched &&
          error < std::min(best_.residuals(at), widest_scaled_error * std::abs(pair.value));
      const bool agrees = std::abs(pair.value - best_.values(at)) <= error + best_.residuals(at);
      // A zero keeps its rank under any congruence.
      if (!agrees || !(precise || better) || !(pair.zero || confirm_last(capped, pairs))) continue;
      best_.values(at) = pair.zero ? 0 : pair.value;
      best_.residuals(at) = error;
      best_.precise[to_size(at)] = precise;
      best_.has_unlisted_twin[to_size(at)] =
          !scaled.has_unlisted_twin.empty() && scaled.has_unlisted_twin[to_size(at)];
      scaled.vectors[to_size(at)].copy_to(best_.vectors[to_size(at)]);
      if (precise) caps_without_gain_ = 0;
    }
    return pairs[to_size(watched)];
  }

  /// It turns the vector too.
  [[nodiscard]] ScaledBack scale_back(CappedMatrix& capped, const LongSpectrum& scaled,
                                      Index at) const {
    const Chunk& vector = scaled.vectors[to_size(at)];
    const double error = solver_error(scaled, at);
    const bool zero =
        is_zero(capped.product(), scaled.values(at), error, vector, least_entry_size(capped));
    const double kept = capped.scale_back(vector);
    const double value = scaled.values(at) / kept;
    const double loss = loss_margin * std::abs(value) * std::max(1 - kept, 0.0);
    return {value, kept, error / kept, loss, zero};
  }

  /// Whether the last of the pairs has its value and its rank in A.
  bool confirm_last(CappedMatrix& capped, const std::vector<ScaledBack>& pairs) const {
    const ScaledBack& last = pairs.back();
    if (last.kept < least_kept) return false;
    const bool positive = last.value > 0;
    const Which outwards = positive ? Which::largest : Which::smallest;
    const Which inwards = positive ? Which::smallest : Which::largest;
    if (options_.which == inwards) {
      // D moves no eigenvalue away from zero, so any that has passed this one is listed before it.
      const auto is_unmoved = [](const ScaledBack& pair) {
        return 1 - pair.kept <= widest_precise_error;
      };
      if (std::ranges::all_of(pairs, is_unmoved)) return true;
    }
    if (options_.which != Which::magnitude)
      return is_root(capped, last, std::ssize(pairs), options_.which);

    const Index alike = std::ranges::count_if(
        pairs, [&](const ScaledBack& pair) { return (pair.value > 0) == positive; });
    const Index next_unlike = std::ssize(pairs) - alike + 1;
    if (!is_root(capped, last, alike, outwards)) return false;
    // No more eigenvalues may lie beyond -λ than are listed.
    const LongSpectrum beyond = solve(capped.product(-last.value), next_unlike, inwards);
    const Index at = next_unlike - 1;
    return beyond.converged && sort_key(beyond.values(at), inwards) <= last.rounding + last.loss;
  }

  /// By Sylvester's law of inertia, λ has that rank in A just if 0 has it in D (A - λ) D.
  bool is_root(CappedMatrix& capped, const ScaledBack& pair, Index rank, Which which) const {
    const LongSpectrum shifted = solve(capped.product(pair.value), rank, which);
    const Index at = rank - 1;
    return shifted.converged && std::abs(shifted.values(at)) <= pair.rounding + pair.loss &&
           capped.scale_back(shifted.vectors[to_size(at)]) >= least_kept;
  }

  const LongHermitian& matrix_;
  LanczosOptions options_;
  const Workspace& workspace_;
  LongSpectrum& best_;
  int caps_without_gain_ = 0;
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
  search.keep_order();
}

}  // namespace weir
