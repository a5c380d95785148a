#pragma once

#include <optional>

#include <weir/operators/eigen/core/heavy_core.hpp>
#include <weir/operators/eigen/sketch/bit_tests.hpp>
#include <weir/operators/eigen/sketch/linear_sketch.hpp>
#include <weir/operators/eigen/summary/census.hpp>
#include <weir/operators/eigen/summary/eigen_shape.hpp>
#include <weir/operators/eigen/summary/heavy_rows.hpp>
#include <weir/operators/store/entry_store.hpp>
#include <weir/operators/store/half_rule.hpp>

namespace weir {

/// A matrix in bounded memory: its MAM* sketch, with either the heavy core or the heavy rows.
class Summary {
 public:
  /// What the shape leaves of `bytes` goes to the core.
  Summary(const EigenShape& chosen, std::size_t bytes, bool with_imaginary, Keys chosen_keys);
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;
  ~Summary() = default;

  /// It may change `half`. `names` has two for each entry, or none.
  void add(HalfEntryList& half, std::span<const std::string_view> names = {});

  /// Adds the entries of a block, without names.
  void add(const Block& block, const HalfRule& rule);

  /// The same for all blocks of a store. Up to `bytes` of them are decoded side by side.
  void add(const EntryStore& store, const HalfRule& rule, std::size_t bytes);

  /// Gives the core the names of its rows, from the blocks of names that `each_block` visits.
  void name_rows(const std::function<void(const EntryStore::Visit&)>& each_block, bool dilated);

  [[nodiscard]] const NameStore& names() const;

  /// Of the kept entries too.
  [[nodiscard]] Census whole_census() const;

  /// An estimate, or 0 without a census.
  [[nodiscard]] double rows_with_entries() const {
    return census ? whole_census().rows.estimate() : 0;
  }

  void scale(double factor);
  void save(Snapshot& snapshot) const;

  /// The snapshot has the same shape. Only the linear parts take a `factor` other than 1.
  void merge(const Snapshot& snapshot, double factor);

  EigenShape shape;
  bool complex;
  Keys keys;
  LinearSketch main;
  /// An independent sketch that no decoder sees, to test what they find.
  std::optional<LinearSketch> check;
  std::optional<BitTests> bits;
  /// If there is one, the sketches hold only what it has let go.
  std::optional<HeavyCore> core;
  std::optional<HeavyRows> rows;
  /// Of the entries in the sketches. A summary that only proposes can do without.
  std::optional<Census> census{std::in_place};

 private:
  void add_to_sketches(const HalfEntries& half);

  HalfEntryList decoded_;
};

}  // namespace weir
