#pragma once

#include <vector>

#include <weir/operators/eigen/core/entry_table.hpp>
#include <weir/operators/eigen/intake/name_store.hpp>
#include <weir/operators/eigen/summary/row_masses.hpp>

namespace weir {

/// A coordinate that an eigenvector may have, with a measure of how large it may be.
struct Candidate {
  std::uint64_t key;
  double weight;
};

/// Keeps that many, by falling weight.
void keep_heaviest(std::vector<Candidate>& candidates, std::size_t count);

/// The energy locator: a mergeable summary of the heaviest rows. A row gets a counter of its own
/// once its shared cell is heavy enough, and the lightest counters make room.
class HeavyRows {
 public:
  HeavyRows(std::size_t counter_bytes, std::size_t mass_cells, std::size_t name_bytes)
      : table_{counter_bytes, false}, masses_{mass_cells}, name_bytes_{name_bytes} {}

  void add(std::uint64_t key, double mass, std::string_view name = {});

  [[gnu::always_inline]] void prefetch(std::uint64_t key) const {
    __builtin_prefetch(&masses_.cell(key), 1);
    table_.prefetch({key, key, 0});
  }

  /// `names` has two for each entry, or none.
  void add(const HalfEntries& half, std::span<const std::string_view> names);

  [[nodiscard]] std::vector<Candidate> candidates() const;
  [[nodiscard]] const NameStore& names() const { return names_; }

  void scale(double factor);
  void save(Snapshot& snapshot) const;
  void merge(const Snapshot& snapshot);

 private:
  void count(std::uint64_t key, double mass, std::string_view name);
  void evict();

  EntryTable table_;  // A counter is a diagonal entry.
  RowMasses masses_;
  NameStore names_;
  std::size_t name_bytes_;
  double threshold_ = 0;
};

}  // namespace weir
