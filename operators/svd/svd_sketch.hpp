#pragma once

#include <memory>

#include <weir/operators/analysis.hpp>

namespace weir {

/// The fields are those of EigenOptions.
struct SvdOptions {
  std::size_t memory = default_memory;
  EigenMethod method = EigenMethod::automatic;
  Locator locator = Locator::energy;
  std::uint64_t seed = default_seed;
  ScratchOptions scratch{};
};

Fields fields(SvdOptions& options);

struct SvdState;

/// A real matrix of any shape. Entries add up, in any order, and rows are stacked.
class SvdSketch final : public StagedSketch {
 public:
  static constexpr const char* kind = "svd";
  static const Kind& description();

  explicit SvdSketch(const SvdOptions& options = {});
  SvdSketch(SvdSketch&&) noexcept;
  SvdSketch& operator=(SvdSketch&&) noexcept;
  ~SvdSketch() override;

  static SvdSketch restore(const Snapshot& snapshot, const ScratchOptions& scratch = {});

  void prepare(const Batch& batch, std::any& work) const override;
  void admit(const Batch& batch, std::any& work) override;
  void apply(const Batch& batch, std::any& work) override;
  [[nodiscard]] Demand demand() const override;
  [[nodiscard]] Snapshot snapshot() const override;
  void each_part(const std::function<void(const Snapshot&)>& take) const override;
  void fade(double factor) override;
  [[nodiscard]] std::size_t memory() const override;

  [[nodiscard]] const SvdOptions& options() const;
  [[nodiscard]] const SvdState& state() const { return *state_; }

 private:
  void merge_sums(const Snapshot& other) override;

  std::unique_ptr<SvdState> state_;
};

/// PairOptions::whole_vectors gives those of both sides.
Triplets top_triplets(const SvdSketch& sketch, const PairOptions& options = {});

/// For a Recipe.
std::unique_ptr<Analysis> analysis_of(const SvdOptions& options, const PairOptions& solving = {});

}  // namespace weir
