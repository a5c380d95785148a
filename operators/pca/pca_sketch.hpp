#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/operators/analysis.hpp>
#include <weir/operators/rows/preprocessing.hpp>

namespace weir {

struct PcaOptions {
  std::size_t memory = default_memory;
  EigenMethod method = EigenMethod::automatic;
  bool center = true;
  /// Use the correlation matrix. It needs the rows kept, or the covariance to fit.
  bool scale = false;
  std::vector<std::string> features{};  ///< By default, every numeric column.
  Preprocessing preprocessing{};
  std::uint64_t seed = default_seed;
  /// Use only that many features, of the highest dispersion for their mean.
  std::size_t variable = 0;
  /// Scaled values beyond ± this count as this.
  std::optional<double> clip{};
  /// Keep the rows even where their covariance is smaller, as PairOptions::scores needs.
  bool keep_rows = false;
  bool preview = false;  ///< See Components::preview.
  /// Where the rows go when they outgrow memory. A stream without an end should have none.
  ScratchOptions scratch{};
};

Fields fields(PcaOptions& options);

struct PcaState;

/// The covariance of rows, or of a matrix whose entries come in any order. It is exact while the
/// rows can be kept or the covariance fits, and sketched beyond that.
class PcaSketch final : public StagedSketch {
 public:
  static constexpr const char* kind = "pca";
  static const Kind& description();

  explicit PcaSketch(PcaOptions options = {});
  PcaSketch(PcaSketch&&) noexcept;
  PcaSketch& operator=(PcaSketch&&) noexcept;
  ~PcaSketch() override;

  static PcaSketch restore(const Snapshot& snapshot, const ScratchOptions& scratch = {});

  void prepare(const Batch& batch, std::any& work) const override;
  void admit(const Batch& batch, std::any& work) override;
  void apply(const Batch& batch, std::any& work) override;
  [[nodiscard]] Demand demand() const override;
  [[nodiscard]] Snapshot snapshot() const override;
  void fade(double factor) override;
  [[nodiscard]] std::size_t memory() const override;

  [[nodiscard]] const PcaOptions& options() const;
  [[nodiscard]] const PcaState& state() const { return *state_; }

 private:
  void merge_sums(const Snapshot& saved) override;

  std::unique_ptr<PcaState> state_;
};

Components principal_components(const PcaSketch& sketch, const PairOptions& options = {});

/// Replaces new rows by their scores, in the columns "pc1", "pc2", ... Those of an unresolved
/// component are missing, and the note says so.
Scoring projection(const PcaSketch& sketch, const PairOptions& options = {});

/// For a Recipe.
std::unique_ptr<Analysis> analysis_of(const PcaOptions& options, const PairOptions& solving = {});

}  // namespace weir
