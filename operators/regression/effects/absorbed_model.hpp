#pragma once

#include <weir/operators/regression/effects/absorption.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {

/// A fit with absorbed effects, as one without an intercept on what they leave of its columns.
class AbsorbedModel {
 public:
  /// It is `thorough` if the effects themselves will be asked for.
  AbsorbedModel(const RegressionState& state, const FitOptions& options, bool thorough);
  AbsorbedModel(const AbsorbedModel&) = delete;
  AbsorbedModel& operator=(const AbsorbedModel&) = delete;
  ~AbsorbedModel() = default;

  [[nodiscard]] const Model& model() const { return model_; }

  /// Its total squares are those that the effects leave.
  Estimate estimate(Fit& fit) const;

  /// For a fit that was summed up as one of model(): counts the effects in, and goes back to the
  /// slots of the state's design.
  void restore_effects(Fit& fit) const;

  /// Replaces the keys of the effects in a ModelFrame without a target. The first then holds the
  /// sum of the effects, and the spare column what they add to the fit's condition.
  Operator effects_operator(const Fit& fit);

 private:
  [[nodiscard]] double centred_squares(Index slot) const;
  [[nodiscard]] double parameters_beside_clusters(double rank) const;

  const RegressionState& state_;
  std::vector<std::uint32_t> slots_;  // Of the state's design.
  Workspace for_errors_;
  Workspace workspace_;
  std::unique_ptr<Absorption> absorption_;
  Design design_;
  Model model_;
};

}  // namespace weir
