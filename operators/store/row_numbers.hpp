#pragma once

#include <weir/operators/store/entry_store.hpp>

namespace weir {

/// The ids that occur in a store, and the number of each.
struct RowIds {
  Chunk ids;      ///< Rising, as std::uint64_t.
  Chunk numbers;  ///< As std::uint32_t.

  [[nodiscard]] std::size_t size() const { return ids.size() / sizeof(std::uint64_t); }
};

/// Numbers the rows of a square matrix from 0: by falling degree, so that the coordinates that a
/// product needs most share the cache, and by id among similar degrees, which keeps a mesh's
/// neighbours together. Neither the ids nor their table has to fit in memory.
class RowNumbers {
 public:
  static constexpr std::uint64_t most_rows = std::uint64_t{1} << 31U;

  RowNumbers(const EntryStore& store, Workspace workspace);

  [[nodiscard]] const RowIds& rows() const { return rows_; }

  /// The memory that is given back with this object.
  [[nodiscard]] std::size_t table_bytes() const { return by_id_.size() + slots_.size(); }

  /// Builds what translate() needs.
  void prepare();

  /// Replaces the ids of a decoded block by their numbers.
  void translate(std::span<Entry> entries, std::uint64_t first_entry) const;

 private:
  class Census;

  struct Slot {
    std::uint64_t id;
    std::uint32_t number;
    bool taken;
  };

  void count_by_table(Census& census);
  void count_by_sorting(Census& census) const;
  void fill_slots(std::size_t first, std::size_t count);
  [[nodiscard]] std::size_t home(std::uint64_t id) const;
  [[nodiscard]] std::uint32_t find(std::uint64_t id) const;
  void list_endpoints(std::size_t ids_at_once);

  const EntryStore& store_;
  Workspace workspace_;
  RowIds rows_;
  // One of these three is in use.
  Chunk by_id_;      // If ids lie close together: the number of each, from the lowest id on.
  Chunk slots_;      // If they fit in memory: a hash table.
  Chunk endpoints_;  // Or else the two numbers of each entry, in the order of the store.
};

}  // namespace weir
