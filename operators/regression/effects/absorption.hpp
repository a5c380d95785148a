#pragma once

#include <weir/operators/regression/regression_state.hpp>

namespace weir {

/// How the columns spread between groups, from their means.
struct BetweenGroups {
  explicit BetweenGroups(Index columns = 0)
      : sums{Vector::Zero(columns)}, squares{Vector::Zero(columns)} {}

  template <typename Means>
  void add(double group_weight, const Means& means) {
    weight += group_weight;
    sums += group_weight * means;
    squares += group_weight * means.cwiseAbs2();
  }

  void add(const BetweenGroups& other) {
    weight += other.weight;
    sums += other.sums;
    squares += other.squares;
  }

  double weight = 0;
  Vector sums;
  Vector squares;
};

/// Takes effects out of some slots of the design, of which the first two are the ones and the
/// target. By Frisch, Waugh and Lovell, what is left of them gives the other coefficients.
class Absorption {
 public:
  /// Is told a group of an effect, and what it adds to each of two combinations of the slots.
  using TakeEffect = std::function<void(std::size_t effect, double key, const Eigen::Vector2d&)>;

  virtual ~Absorption() = default;

  /// Over what is left of the rows. Only rows that were kept can be gone through.
  [[nodiscard]] virtual Sweep sweep() const = 0;

  /// Whether each group of an effect lies within one of another grouping.
  [[nodiscard]] virtual bool is_nested(std::size_t effect, std::size_t grouping) const = 0;

  /// `combinations` has a column for each. A group may be told more than once. The effects of the
  /// ones add up to 1 for just those combinations of groups whose sum the rows determine.
  virtual void each_effect(const Matrix& combinations, const TakeEffect& take) = 0;

  Gram within;
  /// The squares of each slot within the groups of one effect, and its spread between them.
  Vector squares_within_one;
  BetweenGroups between;
  std::uint64_t rows = 0;
  std::uint64_t singletons = 0;
  std::vector<std::uint64_t> groups;  ///< Of each effect.
  std::size_t iterations = 0;
};

/// From the means of the groups of one effect.
std::unique_ptr<Absorption> absorb_summed(const RegressionState& state,
                                          std::span<const std::uint32_t> slots,
                                          const Workspace& workspace);

/// From the kept rows. It is `thorough` if the effects themselves will be asked for.
std::unique_ptr<Absorption> absorb_kept(const RegressionState& state,
                                        std::span<const std::uint32_t> slots,
                                        const Workspace& workspace, bool thorough);

}  // namespace weir
