#pragma once

#include <functional>

#include <weir/operators/eigen/entry_table.hpp>
#include <weir/operators/eigen/name_store.hpp>
#include <weir/operators/eigen/row_masses.hpp>

namespace weir {

/// The entries that are kept exactly: all of them while they fit, and then the heaviest. What it
/// lets go is handed on, so the kept and the spilled part always add up to the whole matrix.
class HeavyCore {
 public:
  using Spill = std::function<void(const HalfEntries&)>;

  struct Sizes {
    std::size_t entry_bytes;
    std::size_t mass_bytes;
    std::size_t name_bytes;
    bool complex;
  };

  HeavyCore(const Sizes& sizes, Spill spill);

  /// Adds what `fill` writes to `half` and `names`, which it does while the last batch is spilled.
  /// `names` has two for each entry, or none. Leaves another list in the place of `half`.
  void add(
      HalfEntryList& half, const std::vector<std::string_view>& names = {},
      const std::function<void()>& fill = [] {});

  /// The light entries of a batch are spilled while the next batch is weighed. This spills them
  /// now, which changes no result.
  void flush();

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
  [[nodiscard]] std::size_t weigh(const HalfEntries& half);
  template <typename NameOf>
  void admit(const HalfEntries& half, std::size_t at, const NameOf& name_of);
  void evict();
  void count_spilled(const HalfEntries& half);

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
  Buffer<std::uint32_t> entering_;
};

}  // namespace weir
