#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/operators/analysis.hpp>

namespace weir {

struct PcaOptions {
  std::size_t memory = default_memory;
  EigenMethod method = EigenMethod::automatic;
  bool center = true;
  /// Use the correlation matrix. It needs the data or the covariance to fit.
  bool scale = false;
  std::vector<std::string> features{};  ///< By default, every numeric column.
  Preprocessing preprocessing{};
  std::uint64_t seed = default_seed;
};

Fields fields(PcaOptions& options);

struct PcaState;

/// The covariance of rows: exact while the rows or the covariance fit, and sketched beyond that.
class PcaSketch final : public StagedSketch {
 public:
  static constexpr const char* kind = "pca";
  static const Kind& description();

  explicit PcaSketch(PcaOptions options = {});
  PcaSketch(PcaSketch&&) noexcept;
  PcaSketch& operator=(PcaSketch&&) noexcept;
  ~PcaSketch() override;

  static PcaSketch restore(const Snapshot& snapshot);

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

/// For a Recipe.
std::unique_ptr<Analysis> analysis_of(const PcaOptions& options, const PairOptions& solving = {});

}  // namespace weir
