#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include <weir/operators/eigen/intake/hermitian_parts.hpp>
#include <weir/operators/eigen/summary/listing_size.hpp>
#include <weir/operators/eigen/summary/summary.hpp>
#include <weir/operators/store/dense_sum.hpp>
#include <weir/operators/store/entry_store.hpp>
#include <weir/operators/store/known_names.hpp>

namespace weir {

/// What an EigenSketch holds, for its solvers. The matrix is whole in the store for as long as that
/// has room, and in the summary after that.
struct EigenState {
  /// Where new entries go.
  enum class Intake : std::uint8_t { store, store_and_proposer, summary };

  explicit EigenState(const EigenOptions& chosen, bool of_dilation = false);

  /// It leaves room for a summary to be filled while the store is still there.
  static std::size_t store_bytes_without_scratch(const MemoryPlan& plan) { return plan.state / 2; }
  static bool can_sum(const MemoryPlan& plan, std::uint64_t order, bool complex);

  [[nodiscard]] bool is_empty() const {
    return !started || (entries + subtracted == 0 && order == 0);
  }
  [[nodiscard]] HalfRule rule() const { return rule(complex); }
  [[nodiscard]] HalfRule rule(bool with_imaginary) const {
    HalfRule own = parts.rule(with_imaginary);
    own.dilated = dilated;
    return own;
  }

  /// Whether the store is so large that a proposal may save much time.
  [[nodiscard]] bool worth_proposing() const;

  /// A small summary of all that is in the store. The caller has it until it gives it back.
  [[nodiscard]] std::unique_ptr<Summary> take_proposer() const;
  void keep_proposer(std::unique_ptr<Summary> summary) const;
  [[nodiscard]] std::size_t proposer_bytes() const;

  /// Readies an empty store for a dense matrix with those ids.
  void expect_dense(std::uint64_t first, std::uint64_t size);

  /// For a state that has no summary, or is complex already.
  void make_complex();

  void add_to_store(const Block& block);

  /// Moves all that the store has into a summary of that shape.
  void give_up_store(const EigenShape& shape);

  /// Gives the store up if it is full. With the method `exact`, that is left to require_room().
  void make_room();
  void require_room() const;

  EigenOptions options;
  MemoryPlan plan;
  HermitianParts parts;
  /// The store has the entries of any matrix A, and the summary those of [0 A; Aᵀ 0].
  bool dilated;
  bool started = false;
  bool dense = false;
  std::atomic<bool> complex = false;
  std::uint64_t entries = 0;
  std::uint64_t subtracted = 0;  ///< Entries of the states that were taken away.
  ListingSize listing;
  /// The ids that exist even without an entry, from the sizes that inputs declare.
  std::uint64_t first_id = 0;
  std::uint64_t order = 0;
  std::uint64_t largest_id = 0;  ///< Tracked for the linear locators only.

  std::shared_ptr<Scratch> scratch;
  std::optional<EntryStore> store;
  std::optional<DenseSum> dense_sum;  ///< If set, it has all the blocks of the store.
  KnownNames known_names;
  std::unique_ptr<Summary> summary;
  std::string scratch_failure;  ///< Why scratch could not take the store, if that happened.

  /// It follows from the store alone, so it is not saved, and solvers may use it up.
  mutable std::unique_ptr<Summary> proposer;
  mutable std::mutex proposer_mutex;  ///< Several threads may solve one const sketch.
  mutable std::atomic<Intake> intake = Intake::store;

  std::shared_ptr<const Schema> admitted;
};

}  // namespace weir
