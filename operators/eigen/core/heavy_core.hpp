#pragma once

#include <functional>

#include <weir/operators/eigen/core/entry_table.hpp>
#include <weir/operators/eigen/intake/name_store.hpp>
#include <weir/operators/eigen/summary/weighing.hpp>

namespace weir {

/// The entries that are kept exactly: all of them while they fit, and then the heaviest. What it
/// lets go is handed on, so the kept and the spilled part always add up to the whole matrix.
class HeavyCore {
 public:
  using Spill = std::function<void(const HalfEntries&)>;

  struct Sizes {
    std::size_t entry_bytes;
    std::size_t mass_cells;
    std::size_t name_bytes;
    bool complex;
  };

  HeavyCore(const Sizes& sizes, Spill spill);

  /// It changes `half`. `names` has two for each entry, or none.
  void add(HalfEntryList& half, std::span<const std::string_view> names = {});

  /// For entries that came without their names: `each_name` goes through all names, by key.
  using TakeName = std::function<void(std::uint64_t, std::string_view)>;
  void name_rows(const std::function<void(const TakeName&)>& each_name);

  [[nodiscard]] HalfEntries kept() const { return table_.view(); }
  [[nodiscard]] const RowMasses& masses() const { return masses_; }
  [[nodiscard]] const NameStore& names() const { return names_; }
  [[nodiscard]] bool spilled() const { return evictions_ > 0; }

  /// The magnitude of a spilled entry, averaged by mass.
  [[nodiscard]] double typical_spill() const {
    return spilled_mass_ > 0 ? spilled_squares_ / spilled_mass_ : 0;
  }

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot);

 private:
  void admit_in_turn(const HalfEntries& half, std::span<const std::uint32_t> heavy,
                     std::span<const std::string_view> names);
  template <typename NameOf>
  void admit(const HalfEntries& half, std::size_t at, const NameOf& name_of);
  void evict();

  EntryTable table_;
  RowMasses masses_;
  NameStore names_;
  std::size_t name_bytes_;
  Spill spill_;
  std::uint32_t threshold_ = 0;  // The priority below which an entry goes straight to the sketch.
  std::uint64_t evictions_ = 0;
  double spilled_mass_ = 0;
  double spilled_squares_ = 0;
  HalfEntryList leaving_;
  Weighing weighing_;
};

/// Appends kept entries and their names to a store, with ids in place of their keys.
void store_core(const HalfEntries& kept, const NameStore& names, const HalfRule& rule, Keys keys,
                EntryStore& store);

}  // namespace weir
