#pragma once

#include <memory>

#include <weir/operators/analysis.hpp>

namespace weir {

class Block;
class ExactSolve;
struct EigenState;

/// A symmetric or Hermitian matrix of any order, from its entries in any order.
class EigenSketch final : public StagedSketch {
 public:
  static constexpr const char* kind = "eigs";
  static const Kind& description();

  explicit EigenSketch(const EigenOptions& options = {});
  explicit EigenSketch(std::unique_ptr<EigenState> state);
  EigenSketch(EigenSketch&&) noexcept;
  EigenSketch& operator=(EigenSketch&&) noexcept;
  ~EigenSketch() override;

  static EigenSketch restore(const Snapshot& snapshot, const ScratchOptions& scratch = {});

  void prepare(const Batch& batch, std::any& work) const override;
  void admit(const Batch& batch, std::any& work) override;
  void apply(const Batch& batch, std::any& work) override;
  [[nodiscard]] Demand demand() const override;
  [[nodiscard]] Snapshot snapshot() const override;
  void each_part(const std::function<void(const Snapshot&)>& take) const override;
  void fade(double factor) override;
  [[nodiscard]] std::size_t memory() const override;

  /// Takes the data behind `other` away. It needs a fully linear sketch: the method `sketch` with
  /// the locator `bits` or `scan`.
  void subtract(const Snapshot& other);

  /// For ids that come without their names. Only the store keeps them.
  void add_names(const Block& names);

  [[nodiscard]] const EigenOptions& options() const;
  [[nodiscard]] const EigenState& state() const { return *state_; }

 private:
  void merge_sums(const Snapshot& other) override;
  void combine(const Snapshot& other, double factor);

  std::unique_ptr<EigenState> state_;
};

Eigenpairs top_eigenpairs(const EigenSketch& sketch, const PairOptions& options = {});

/// The same with another solver for the store. If that runs out of room, the sketch answers.
Eigenpairs solve_with(const EigenSketch& sketch, const PairOptions& options,
                      const std::function<void(ExactSolve&, Eigenpairs&)>& solve_store);

/// For a Recipe.
std::unique_ptr<Analysis> analysis_of(const EigenOptions& options, const PairOptions& solving = {});

/// The size of the store in a snapshot, or 0 if it has none.
std::uint64_t stored_bytes(const Snapshot& snapshot);

/// Whether that store would have to be given up in that budget, without scratch.
bool needs_scratch(const Snapshot& snapshot, std::size_t memory);

/// Throws at once what top_eigenpairs() would throw for its options or for a matrix that is empty
/// or not Hermitian. With `partial`, it can be asked before the pass.
void require_solvable(const EigenSketch& sketch, const PairOptions& options);

}  // namespace weir
