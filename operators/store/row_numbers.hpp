#pragma once

#include <weir/operators/store/entry_store.hpp>

namespace weir {

/// The ids that occur in a store, and the number of each.
struct RowIds {
  Chunk ids;      ///< Rising, as std::uint64_t.
  Chunk numbers;  ///< As std::uint32_t.

  [[nodiscard]] std::size_t size() const { return ids.size() / sizeof(std::uint64_t); }
};

/// Which ids of the entries are meant.
enum class Ends : std::uint8_t { both, rows, columns };

/// Numbers the rows of a square matrix, or one side of any, from 0: by falling degree, so that the
/// coordinates that a product needs most share the cache, and by id among similar degrees, which
/// keeps a mesh's neighbours together. Neither the ids nor their table has to fit in memory.
class RowNumbers {
 public:
  static constexpr std::uint64_t most_rows = std::uint64_t{1} << 31U;

  RowNumbers(const EntryStore& store, Workspace workspace, Ends ends = Ends::both);

  [[nodiscard]] const RowIds& rows() const { return rows_; }

  /// The memory that is given back with this object.
  [[nodiscard]] std::size_t table_bytes() const { return by_id_.size() + slots_.size(); }

  /// Drops the order by degree. It must come before prepare().
  void number_by_id() const;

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

  /// Calls `visit(fields)` with an array of the members of Entry that are meant.
  template <typename Visit>
  void with_ends(const Visit& visit) const;
  [[nodiscard]] std::size_t table_share() const;
  void count_by_table(Census& census);
  void count_by_sorting(Census& census) const;
  void fill_slots(std::size_t first, std::size_t count);
  [[nodiscard]] std::size_t home(std::uint64_t id) const;
  [[nodiscard]] std::uint32_t find(std::uint64_t id) const;
  void list_endpoints(std::size_t ids_at_once);

  const EntryStore& store_;
  Workspace workspace_;
  Ends ends_;
  EntryStore::IdBounds bounds_;
  RowIds rows_;
  // One of these three is in use.
  Chunk by_id_;      // If ids lie close together: the number of each, from the lowest id on.
  Chunk slots_;      // If they fit in memory: a hash table.
  Chunk endpoints_;  // Or else the numbers of each entry, in the order of the store.
};

}  // namespace weir
