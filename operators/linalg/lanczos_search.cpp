#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include <weir/operators/linalg/krylov.hpp>
#include <weir/operators/linalg/lanczos_search.hpp>
#include <weir/operators/linalg/witness.hpp>

namespace weir {
namespace {

// True residuals may exceed those of the recurrence by this share of it.
constexpr double residual_drift = 1e-13;
// For an estimate, tolerances are relative to no less than this share of it.
constexpr double least_size = 0x1p-10;
constexpr double rough_tolerance = 0.04;
// Up to this overlap the projected matrix is right to working precision (Simon, 1984).
constexpr double semi_orthogonal = 1e-8;
// An overlap w of the basis adds up to w ‖A‖ to a residual. Its bound, which is far above the true
// overlap, may use up this share of it.
constexpr double overlap_share = 0.5;
// The overlap of a search that only has to tell whether an eigenvalue is there.
constexpr double probing_overlap = 1e-3;
// Locking rough pairs may lower a missed eigenvalue by this share of its lead over the last value.
constexpr double probing_loss = 0.2;
// The columns that the search for repeats needs beside the locked ones.
constexpr Index probing_room = 10;
// A larger projected matrix is solved only when the basis is full.
constexpr Index cheap_projection = 96;
// An eigenvalue is an outlier if it is that many times the size of those after it.
constexpr double outlier_ratio = 3;
constexpr Index most_outliers = 4;

/// Lanczos with thick restarts (Wu and Simon, 2000). The first columns of the basis hold the pairs
/// that were found, and a later search keeps at right angles to them.
class Search {
 public:
  /// `careful` orthogonalises in every step.
  Search(const LongHermitian& matrix, const LanczosOptions& options, const Workspace& workspace,
         bool careful)
      : length_{matrix.order * matrix.planes},
        options_{options},
        careful_{careful},
        krylov_{matrix, options.basis_size() + 1, workspace, options.keep_free},
        basis_{krylov_.basis} {}

  /// Gives nothing if the true residuals turn out larger than the recurrence had promised.
  std::optional<LongSpectrum> run() && {
    const Index count = options_.count;
    krylov_.start(0, true);
    const Ritz first = iterate(count, std::nullopt);
    converged_ = first.converged;
    values_ = first.values;
    residuals_ = first.residuals;
    lock(options_.find_repeats && !interrupted_ ? count_worth_locking() : count);
    basis_.mix(0, first.vectors.leftCols(locked()));
    while (options_.find_repeats && !interrupted_ && add_repeat()) {
    }
    if (exact() && !interrupted_ && !measure_pairs()) return std::nullopt;
    return LongSpectrum{.values = krylov_.scale() * values_.head(count),
                        .residuals = krylov_.scale() * residuals_.head(count),
                        .vectors = std::move(basis_).release(count),
                        .converged = converged_ && !interrupted_,
                        .interrupted = interrupted_,
                        .resolution = least_resolution * krylov_.norm * krylov_.scale()};
  }

 private:
  struct Ritz {
    Vector values;  // By falling sort key.
    Matrix vectors;
    Vector residuals;
    bool converged = false;
  };

  /// A missed copy of a repeated eigenvalue matters if its sort key is above `last`. It is then at
  /// least `least`.
  struct Stakes {
    double last;
    double least;
  };

  [[nodiscard]] Index locked() const { return values_.size(); }
  [[nodiscard]] double worth(double value) const { return sort_key(value, options_.which); }

  void lock(Index count) {
    values_.conservativeResize(count);
    residuals_.conservativeResize(count);
  }

  /// Whether the pairs are the answer itself, and not the makings of an estimate.
  [[nodiscard]] bool exact() const { return options_.find_repeats && options_.rough == 0; }

  [[nodiscard]] double allowed_residual(double value, bool rough = false) const {
    const double tolerance = std::max(options_.tolerance, rough ? rough_tolerance : 0);
    const double least = exact() ? least_resolution : tolerance * least_size;
    return std::max(tolerance * std::abs(value), least * krylov_.norm);
  }

  /// Solving the projected matrix takes about size³ operations, which should not outweigh the
  /// steps.
  [[nodiscard]] bool worth_a_look(Index size, Index room) const {
    return room <= cheap_projection && size % (1 + size * size * size / (2 * length_)) == 0;
  }

  /// Goes on from the column after the locked ones until `count` pairs have converged. With
  /// `stakes`, it ends as soon as it can tell whether any eigenvalue is above the last.
  Ritz iterate(Index count, std::optional<Stakes> stakes) {
    const Index room = basis_.capacity() - 1 - locked();
    Matrix projected = Matrix::Zero(room + 1, room + 1);
    std::optional<Witness> witness;
    if (stakes) witness.emplace(stakes->least, options_.which, room + 1);
    guide(0, stakes.has_value());
    for (Index size = 1, products = 1, recent = 1;; ++size, ++products) {
      const auto [diagonal, length] =
          krylov_.extend(locked() + size, recent, projected.col(size - 1).head(size - 1).norm());
      projected(size - 1, size - 1) = diagonal;
      projected(size - 1, size) = length;
      recent = 2;
      if (witness) witness->extend(projected.col(size - 1).head(size), length);
      interrupted_ = options_.watch && !options_.watch(++products_, settled_);
      if (interrupted_ && size < count) throw Interrupted{};
      if (size < count ||
          !(size == room || worth_a_look(size, room) || length == 0 || interrupted_))
        continue;

      Ritz ritz = ritz_pairs(projected.topLeftCorner(size, size), length);
      // A few steps cannot have seen an eigenvalue that the start barely touched.
      ritz.converged = count_converged(ritz, count) == count &&
                       (products >= std::min(room, usual_basis(count)) || length == 0);
      if (stakes)
        ritz.converged |=
            worth(ritz.values(0)) > stakes->last || witness->chance(length_) < missing_chance();
      if (ritz.converged || interrupted_ || products >= std::max(options_.max_products, 8 * count))
        return ritz;

      // A restart drops the far end of the spectrum, but that comes back.
      far_end_ = std::max(far_end_, -worth(ritz.values(size - 1)));
      // A restart makes columns of new outliers. Unless the basis is full, it drops nothing.
      const Index outliers = locked() == 0 ? count_outliers(ritz) : 0;
      if (size == room || outliers > krylov_.guide.outliers) {
        const Index kept = size == room ? (count + room) / 2 : size;
        restart(ritz, kept, length, projected);
        if (witness) witness->restart(ritz.vectors.leftCols(kept));
        if (locked() == 0) krylov_.guide.outliers = outliers;
        size = kept;
        recent = kept + 1;
      }
      if (locked() == 0) note_inner_norm(ritz);
      guide(worth(ritz.values(count - 1)), stakes.has_value());
    }
  }

  void restart(const Ritz& ritz, Index kept, double length, Matrix& projected) {
    const Index size = ritz.values.size();
    basis_.mix(locked(), ritz.vectors.leftCols(kept));
    basis_.swap(locked() + kept, locked() + size);
    projected.setZero();
    projected.diagonal().head(kept) = ritz.values.head(kept);
    projected.col(kept).head(kept) = length * ritz.vectors.row(size - 1).head(kept);
  }

  Ritz ritz_pairs(Matrix projected, double length) {
    const Vector values = diagonalize(projected);
    krylov_.norm = std::max(krylov_.norm, values.cwiseAbs().maxCoeff());
    const std::vector<Index> order = by_merit(values, options_.which);
    Ritz ritz{values(order), projected(Eigen::seqN(0, values.size()), order), {}};
    ritz.residuals = length * ritz.vectors.row(values.size() - 1).cwiseAbs();
    return ritz;
  }

  Index count_converged(const Ritz& ritz, Index count) {
    Index done = 0;
    for (Index at = 0; at < count; ++at) {
      const bool rough = locked() == 0 && at >= count - options_.rough;
      done += ritz.residuals(at) <= allowed_residual(ritz.values(at), rough) ? 1 : 0;
    }
    if (locked() == 0) settled_ = done;
    return done;
  }

  /// A dominant eigenvector creeps back into the basis far faster than the others do, as the first
  /// of a graph does. Taking it off in every step spares most readings of the whole basis.
  [[nodiscard]] Index count_outliers(const Ritz& ritz) const {
    Index outliers = 0;
    const Index size = ritz.values.size();
    for (Index at = 0; at < std::min(most_outliers, size - 2); ++at) {
      if (careful_ || ritz.residuals(at) > residual_drift * krylov_.norm) break;
      if (std::abs(ritz.values(at)) > outlier_ratio * norm_after(ritz, at + 1)) outliers = at + 1;
    }
    return outliers;
  }

  /// The largest size of an eigenvalue beside the first `skipped`, as far as it has shown.
  [[nodiscard]] double norm_after(const Ritz& ritz, Index skipped) const {
    return std::max(far_end_, ritz.values.tail(ritz.values.size() - skipped).cwiseAbs().maxCoeff());
  }

  void note_inner_norm(const Ritz& ritz) {
    Krylov::Guide& known = krylov_.guide;
    known.inner_norm =
        known.outliers == 0 ? 0 : std::max(known.inner_norm, norm_after(ritz, known.outliers));
  }

  /// The sort key of the last wanted pair only grows, so `last` bounds the size of them all.
  void guide(double last, bool probing) {
    Krylov::Guide& known = krylov_.guide;
    const double norm = known.inner_norm > 0 ? known.inner_norm : krylov_.norm;
    const double residual = allowed_residual(std::max(last, 0.0));
    known.allowed_overlap =
        norm > 0 ? std::min(overlap_share * residual / norm, semi_orthogonal) : 0;
    known.leak = residuals_.norm();
    if (probing) {
      // All residuals share one direction, of which a random search has about 1/√n. Should it have
      // more, a locked value comes back as a false alarm, and the exact search clears that.
      known.leak *= std::min(1.0, 4 / std::sqrt(static_cast<double>(length_)));
      known.allowed_overlap = probing_overlap;
    }
    if (careful_) known.allowed_overlap = 0;
  }

  /// The chance that is accepted of missing a copy of a repeated eigenvalue.
  [[nodiscard]] double missing_chance() const {
    return std::clamp(30 * options_.tolerance, 1e-5, 0.03);
  }

  /// A copy matters if it would put some pair outside its error. Nothing is at stake if all wanted
  /// values are the same within theirs.
  [[nodiscard]] std::optional<Stakes> stakes() const {
    const Index sharp = options_.count - options_.rough;
    double last = std::numeric_limits<double>::infinity();
    for (Index at = 0; at < sharp; ++at)
      last = std::min(last, worth(values_(at)) + residuals_(at) + least_resolution * krylov_.norm);
    for (Index at = sharp - 1; at >= 0; --at) {
      if (worth(values_(at)) > last) return Stakes{last, worth(values_(at))};
    }
    return std::nullopt;
  }

  /// Pairs beyond the wanted ones shorten the search for repeats, even if they are rough. A missed
  /// eigenvector of μ has at most r / (μ - θ) along one of value θ and residual r, and so beside
  /// them all it still shows at least μ - Σ r² / (μ - θ).
  [[nodiscard]] Index count_worth_locking() const {
    const std::optional<Stakes> own = stakes();
    Index count = options_.count;
    if (own) {
      for (double loss = 0; count < std::min(locked(), basis_.capacity() - probing_room); ++count) {
        loss += square(residuals_(count)) / (own->least - worth(values_(count)));
        if (!(loss <= probing_loss / 2 * (own->least - own->last))) break;
      }
    }
    return count;
  }

  /// One Krylov space holds only one vector of each eigenvalue. Returns whether a search beside
  /// the pairs has found another that belongs among the wanted ones.
  bool add_repeat() {
    std::optional<Stakes> own = stakes();
    if (!own) return false;
    if (locked() > options_.count) own->least -= probing_loss * (own->least - own->last);
    krylov_.start(locked(), true);
    Ritz other = iterate(1, own);
    if (worth(other.values(0)) > own->last && !interrupted_) {
      // It was only probed for, and beside rough pairs.
      basis_.mix(locked(), other.vectors.leftCols(1));
      basis_.swap(locked(), options_.count);
      lock(options_.count);
      guide(0, false);
      krylov_.start(locked(), false);
      other = iterate(1, std::nullopt);
    }
    converged_ &= other.converged;
    if (worth(other.values(0)) <= own->last || locked() > options_.count) return false;
    basis_.mix(locked(), other.vectors.leftCols(1));
    replace_last(other.values(0), other.residuals(0));
    return true;
  }

  /// Sorts the column after the locked ones in among them.
  void replace_last(double value, double residual) {
    Index at = locked() - 1;
    basis_.swap(at, at + 1);
    for (; at > 0 && worth(value) > worth(values_(at - 1)); --at) {
      basis_.swap(at, at - 1);
      values_(at) = values_(at - 1);
      residuals_(at) = residuals_(at - 1);
    }
    values_(at) = value;
    residuals_(at) = residual;
    krylov_.guide = {};
  }

  /// Replaces the values and residuals by those that the vectors really have. Returns whether those
  /// are what the recurrence had promised.
  bool measure_pairs() {
    bool kept_promise = true;
    for (Index at = 0; at < options_.count; ++at) {
      const auto [value, residual] = krylov_.measure(at, options_.count);
      const double promised = std::max(residuals_(at), allowed_residual(value));
      kept_promise &= residual <= 2 * promised + residual_drift * krylov_.norm;
      values_(at) = value;
      residuals_(at) = residual;
      // What is left to do is only a check, so the pairs stand as they are.
      if (options_.watch && !options_.watch(++products_, settled_)) return true;
    }
    return kept_promise || careful_ || !converged_;
  }

  Index length_;
  const LanczosOptions& options_;
  bool careful_;
  Krylov krylov_;
  Basis& basis_;
  Vector values_;  // Of the locked columns.
  Vector residuals_;
  double far_end_ = 0;  // The largest size of an eigenvalue at the unwanted end.
  Index products_ = 0;
  Index settled_ = 0;
  bool converged_ = false;
  bool interrupted_ = false;
};

}  // namespace

LongSpectrum lanczos_search(const LongHermitian& matrix, const LanczosOptions& options,
                            const Workspace& workspace) {
  if (auto found = Search{matrix, options, workspace, false}.run()) return *std::move(found);
  return Search{matrix, options, workspace, true}.run().value();
}

std::vector<Index> by_merit(const Vector& values, Which which) {
  std::vector<Index> order(to_size(values.size()));
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](Index at) { return sort_key(values(at), which); });
  return order;
}

}  // namespace weir
