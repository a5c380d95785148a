#pragma once

#include <span>
#include <vector>

#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/linalg/lanczos.hpp>

// What every solver shares in turning vectors into an answer.
namespace weir {

/// While solvers work on a list of pairs, `ids` holds keys.
using Pairs = std::vector<Eigenpair>;

/// As in Eigenpairs.
struct Verdicts {
  Pairs pairs{};
  double noise_floor = 0;

  /// Makes one of the pairs unresolved, and raises the floor over its eigenvalue.
  void withdraw(Eigenpair& pair);
};

/// Solvers look this far past the pairs that are wanted, to see what lies near them.
inline constexpr std::size_t spare_pairs = 4;

/// An estimate is reported only if its error is at most this share of it.
inline constexpr double widest_error = 0.2;

/// The same for a solve that ran out of products, whose residuals say nothing about ranks.
inline constexpr double widest_stalled_error = 0.01;

/// Coordinates below the solvers' tolerance are their own rounding.
inline constexpr double negligible_weight = 1e-10;

/// An id, a string and a weight, in vectors that grow.
inline constexpr std::size_t bytes_per_listed_coordinate = 80;

/// The `sparsity` largest coordinates of a vector, after scaling it to unit length.
Eigenpair sparse_pair(Status status, double value, double error,
                      std::span<const std::uint64_t> keys, const VectorIn& vector,
                      std::size_t sparsity);

/// The status, value and error of pair `at` of a matrix that is known to within `error`. It has
/// `status` if the solve has `converged`, and is otherwise reported up to the `widest` error.
Eigenpair judge_residual(const Vector& values, double residual, Index at, Status status,
                         bool converged, double error, double widest);

/// The same for a pair that bring_to_own_precision() has seen.
Eigenpair judge_precision(double value, double error, bool precise);

/// Pairs whose intervals overlap may be mixtures of each other's eigenvectors. Such a cluster has
/// as many eigenvalues within the norm of all its residuals (Kahan), and that is the error of each.
Vector cluster_errors(const LongSpectrum& spectrum);

/// The status, value and error of each pair of a spectrum that was computed from all the data.
Pairs judge_spectrum(const LongSpectrum& spectrum, Status status = Status::exact);

/// Notes for an exact solve that fell short.
inline constexpr const char* lanczos_gave_up =
    "Lanczos gave up on a tight cluster of eigenvalues; a larger tolerance may converge";
inline constexpr const char* too_small_beside_largest =
    "some values are too small beside the largest to be found exactly";
inline constexpr const char* solve_was_interrupted =
    "the solve was interrupted, so larger eigenvalues may be missing from these";
inline const std::string from_the_sketch = ", so the answer is from the sketch";

/// Makes the pairs unresolved whose errors swamp them. Returns the size that they may have.
double withdraw_swamped(Pairs& pairs);

/// Marks the exact pairs that share their eigenvalue with another in the list.
void mark_repeats(Pairs& pairs);

/// The first `options.count` pairs of a spectrum that was computed from all the data.
Pairs exact_pairs(const Spectrum& spectrum, std::span<const std::uint64_t> keys,
                  const PairOptions& options, Status status = Status::exact, double error = 0);

/// Gives each pair its place in the list as its rank.
void number_pairs(Pairs& pairs);

/// Makes the estimates that miss a given tolerance unresolved.
void hold_to_tolerance(Verdicts& verdicts, const PairOptions& options);

/// `memory` is a budget that resolves every pair by the same method, or 0.
void advise(Eigenpairs& result, const ExactNeeds& needs, std::size_t memory);

/// Whether `a` reports more pairs than `b`, or as many with more ranks, or with errors that are
/// less than `allowance` times as large.
bool better_supported(const Verdicts& a, const Verdicts& b, double allowance = 1);

}  // namespace weir
