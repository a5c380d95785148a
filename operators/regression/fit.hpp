#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include <weir/operators/regression/regression_options.hpp>

namespace weir {

/// Stands for a figure that does not exist, such as the estimate of an aliased column.
inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

struct Coefficient {
  std::string name;
  double estimate = undefined;
  double std_error = undefined;
  double t = undefined;
  double p = undefined;
  double low = undefined;  ///< The ends of the confidence interval.
  double high = undefined;
};

/// An absorbed effect, or a way to cluster.
struct Groups {
  std::string name;
  std::uint64_t count = 0;
};

struct WaldTest {
  std::string hypothesis;
  std::size_t restrictions = 0;
  double f = undefined;
  double p = undefined;
};

struct Level {
  std::size_t rows;
  std::size_t samples;
  double variance;             ///< Of one sample's contribution to the fitted values.
  double cost;                 ///< Floating-point operations to solve one sample.
  double optimal_samples = 0;  ///< For the measured variances, at the same total cost.
};

struct Fit {
  RegressionMethod method = RegressionMethod::exact;
  std::string target{};
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  std::size_t rank = 0;
  std::vector<Coefficient> coefficients{};
  double rss = undefined;
  double r2 = undefined;
  double adjusted_r2 = undefined;
  double residual_std_error = undefined;
  double degrees_of_freedom = undefined;
  double test_degrees_of_freedom = undefined;  ///< Of each t, and the second of F.
  bool centred_r2 = true;  ///< Without an intercept, R² is measured against zero.
  double f = undefined;
  double f_p = undefined;
  double condition_number = undefined;  ///< Of the columns after centring and scaling.
  double critical_t = undefined;        ///< Standard errors to each side of a 95% interval.
  std::size_t clusters = 0;             ///< The fewest of any way to cluster.

  // For the sketches.
  std::size_t partitions = 0;
  std::size_t sketch_rows = 0;
  double divergence = undefined;
  double predicted_excess_loss = undefined;
  std::vector<Level> levels{};
  std::string
      note{};  ///< What the user should know, such as why the method is not the one asked for.

  /// For prediction: the coefficient of each of the design's slots, on shifted columns.
  std::vector<double> slot_coefficients{};
  /// The same for a sum that is within ±1 if the fit can estimate the row. Empty at full rank.
  std::vector<double> slot_condition{};
  bool estimates_unseen = false;  ///< A feature that no row had counts for 0, as with a ridge.

  std::string formula{};
  std::string vcov = "iid";  ///< Or "hc1", "cluster" or "none".
  std::vector<Groups> cluster_ways{};
  double confidence = undefined;
  /// Row by row over the coefficients, with NaN for an aliased one. It may be left empty.
  std::vector<double> covariance{};
  std::vector<WaldTest> tests{};

  std::vector<Groups> effects{};
  std::uint64_t singletons = 0;  ///< Rows that are alone in a group. `rows` lacks them.
  double within_r2 = undefined;

  bool refined = false;  ///< A sketch's answer was brought to the exact one.
  /// The standard errors of a refined fit are still the sketch's. This is their relative error.
  double std_error_accuracy = undefined;
  std::size_t iterations = 0;  ///< Of conjugate gradients.
  std::uint64_t scratch_bytes = 0;
  /// Of a fit that was too wide for a Gram matrix: those of the coefficients after the intercept.
  std::vector<std::uint64_t> feature_ids{};
};

}  // namespace weir
