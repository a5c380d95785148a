#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {

/// A feature's value x counts as clip((x - centre) factor) - offset.
struct Scaling {
  [[nodiscard]] double before_offset(double x, double clip) const {
    return std::clamp((x - centre) * factor, -clip, clip);
  }

  double centre = 0;
  double factor = 1;
  double offset = 0;
};

/// What a solver finds. All vectors over the features follow `ids`.
struct Axes {
  Verdicts verdicts;  ///< Without coordinates.
  Chunk ids{};        ///< Rising. For a table, they are the places of its columns.
  std::vector<WholeVectors::Column> columns{};
  Chunk scalings{};  ///< For values from which the state's shifts have been taken.
  double total_variance = 0;

  /// y = C x. A sketch has none, and gives only an estimate of xᵀC x.
  std::function<void(const Chunk& x, const Chunk& y)> covariance{};
  std::function<double(const Chunk& x)> variance{};
  /// Of all samples along a direction, if they are kept.
  std::function<Chunk(const Chunk& direction)> scores{};

  std::size_t sketch_rows = 0;
  bool interrupted = false;
  std::string note{};
};

/// How finely the features were stored, by id.
struct Resolution {
  std::function<double(std::uint64_t)> shift;
  /// As Column::rounding. It is 0 for a feature whose shift came off before any rounding.
  std::function<double(std::uint64_t)> rounding;

  /// What gives a feature unit variance, if its shifted values have that mean. One that is
  /// constant has no correlation with anything, and gets 0.
  [[nodiscard]] double unit_factor(std::uint64_t id, double mean, double variance) const;
};

/// Throws an InputError if the squares of the values have left the range of a double.
class RangeCheck {
 public:
  void add(double variance, double sum);
  void conclude(bool scaled) const;

 private:
  double largest_ = 0;
  bool vanished_ = false;
};

/// The verdicts and the columns, from a covariance whose diagonal is `variances`.
Axes exact_axes(const LongHermitian& covariance, const Vector& variances,
                const PairOptions& options, const Workspace& workspace);

/// The same matrix, for chunks in memory.
LongHermitian in_chunks(Hermitian matrix);

/// For each pair, a unit direction with at most `sparsity` coordinates, and the variance along it.
std::pair<Pairs, std::vector<WholeVectors::Column>> sparse_directions(const Axes& axes,
                                                                      const PairOptions& options,
                                                                      const Workspace& workspace);

}  // namespace weir
