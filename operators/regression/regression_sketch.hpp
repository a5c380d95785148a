#pragma once

#include <memory>

#include <weir/operators/analysis.hpp>

namespace weir {

struct RegressionState;

/// A least-squares problem, from its rows or from entries in any order.
class RegressionSketch final : public StagedSketch {
 public:
  static constexpr const char* kind = "regress";
  static const Kind& description();

  explicit RegressionSketch(RegressionOptions options = {});
  RegressionSketch(RegressionSketch&&) noexcept;
  RegressionSketch& operator=(RegressionSketch&&) noexcept;
  ~RegressionSketch() override;

  static RegressionSketch restore(const Snapshot& snapshot, const ScratchOptions& scratch = {});

  void prepare(const Batch& batch, std::any& work) const override;
  void admit(const Batch& batch, std::any& work) override;
  void apply(const Batch& batch, std::any& work) override;
  [[nodiscard]] Demand demand() const override;
  [[nodiscard]] Snapshot snapshot() const override;
  void fade(double factor) override;
  [[nodiscard]] std::size_t memory() const override;

  /// Takes the rows of a file of entries that has not ended for whole. A solve does that to a copy.
  void sum_waiting_rows();

  [[nodiscard]] const RegressionOptions& options() const;
  [[nodiscard]] const RegressionState& state() const { return *state_; }

 private:
  void merge_sums(const Snapshot& saved) override;

  std::unique_ptr<RegressionState> state_;
};

Fit least_squares(const RegressionSketch& sketch, const FitOptions& options = {});

/// For a Recipe.
std::unique_ptr<Analysis> analysis_of(const RegressionOptions& options,
                                      const FitOptions& solving = {});

/// Replaces rows by their fitted values, in one column "fitted". A missing value gives a missing
/// result, and a level that the fit has not seen is an error. A row that breaks the relation of an
/// aliased column has no result either; `not_estimable` is called for each, from any thread.
Operator predictor(const RegressionSketch& sketch, const Fit& fit,
                   std::function<void()> not_estimable = {});

/// Solves, and gives the predictor(). A fit with absorbed effects needs this, since a Fit lacks
/// them. A row of a group that the fit has not seen is not estimable.
Operator fitted_values(const RegressionSketch& sketch, const FitOptions& options = {},
                       std::function<void()> not_estimable = {});

/// What predictor() reads: the features alone.
Demand prediction_demand(const RegressionSketch& sketch);

}  // namespace weir
