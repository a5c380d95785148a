#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/engine/sketch.hpp>
#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/linear_scores.hpp>
#include <weir/operators/pca/preprocessing.hpp>

namespace weir {

struct PcaOptions {
  std::size_t memory = default_memory;
  EigenMethod method = EigenMethod::automatic;
  bool center = true;
  /// Use the correlation matrix. It needs the data or the covariance to fit.
  bool scale = false;
  std::vector<std::string> features{};  ///< By default, every numeric column.
  /// Recorded only: add its operators() to the graph.
  Preprocessing preprocessing{};
  std::uint64_t seed = default_seed;
};

/// The eigenpairs of the covariance, whose divisor is n - 1.
struct Components : Eigenpairs {
  std::uint64_t rows = 0;
  std::uint64_t dropped_rows = 0;
  double total_variance = 0;
  std::vector<std::string> ignored_columns{};  ///< Text columns of a table.
  /// For score_rows(): the sparse components that were resolved, as "pc1", "pc2", ...
  LinearScores scores{};
};

struct PcaState;

/// The covariance of rows: exact while the rows or the covariance fit, and sketched beyond that.
class PcaSketch final : public Sketch {
 public:
  static constexpr const char* kind = "pca";

  explicit PcaSketch(PcaOptions options = {});
  PcaSketch(PcaSketch&&) noexcept;
  PcaSketch& operator=(PcaSketch&&) noexcept;
  ~PcaSketch() override;

  static PcaOptions options_of(const Snapshot& snapshot);
  static PcaSketch restore(const Snapshot& snapshot);

  void update(const Batch& batch) override;
  [[nodiscard]] Demand demand() const override;
  [[nodiscard]] Snapshot snapshot() const override;
  void merge(const Snapshot& saved) override;
  void fade(double factor) override;
  [[nodiscard]] std::size_t memory() const override;

  [[nodiscard]] const PcaOptions& options() const;
  [[nodiscard]] const PcaState& state() const { return *state_; }

 private:
  std::unique_ptr<PcaState> state_;
};

Components principal_components(const PcaSketch& sketch, const PairOptions& options = {});

}  // namespace weir
