#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <weir/engine/workspace.hpp>

namespace weir {

/// Sorted by key and then by the bits of the value, so that no order of arrival shows.
struct alignas(16) KeyedValue {
  double value;
  std::uint64_t key;
};

inline std::uint64_t key_of(std::uint64_t key) { return key; }
inline std::uint64_t key_of(const KeyedValue& record) { return record.key; }

/// Sorts any number of keys or KeyedValues in bounded memory.
///
/// Records are put away in runs, each ordered by the leading bits of its keys. Then neighbouring
/// buckets that fit in memory together are gathered from all runs, and sorted there. A bucket that
/// is too large for that goes through the same steps again.
template <typename Record>
class Sorter {
 public:
  /// Sorted records, in one of up to `most_slots` slots. The slots of a round are worked on side by
  /// side.
  using Work = std::function<void(std::size_t slot, std::span<const Record>)>;
  /// Called for each slot of a round afterwards, in the order of their keys. The records
  /// last until then.
  using Commit = std::function<void(std::size_t slot)>;

  static constexpr std::size_t most_slots = 16;

  struct Keys {
    std::uint64_t lowest;
    std::uint64_t highest;
  };

  /// The records stay in memory if about `expected` of them leave `keep_free` bytes there.
  Sorter(Workspace workspace, Keys keys, std::uint64_t expected, std::size_t keep_free);

  [[nodiscard]] std::size_t buffer_bytes() const { return buffer_bytes_; }

  /// Each of the workspace's lanes may be used by one thread at a time.
  void add(std::size_t lane, std::span<const Record> records);

  /// Puts away the records that still wait in buffers, which takes room. drain() does so too.
  void flush();

  /// Equal keys come in one piece, unless they alone are too many. The caller may use as much
  /// memory for a slot as its records take.
  void drain(const Work& work, const Commit& commit) &&;

 private:
  struct SortedRun {
    Chunk records;
    std::vector<std::uint32_t> starts;  // Of each bucket, and the end.
  };

  struct Lane {
    Shelf shelf;
    Buffer<Record> waiting{};
    std::vector<SortedRun> runs{};
  };

  /// Buckets `first` to `last` - 1.
  struct Group {
    std::size_t first;
    std::size_t last;
    std::uint64_t records;
  };

  Sorter(const Sorter& parent, Keys keys, std::uint64_t expected);
  void plan_buckets(std::uint64_t expected, std::size_t keep_free);
  void put_away(Lane& lane) const;
  [[nodiscard]] std::vector<Group> groups() const;
  [[nodiscard]] std::vector<Chunk> slices(const Group& group) const;
  void sort_groups(std::span<const Group> groups, const Work& work, const Commit& commit);
  void split(const Group& group, const Work& work, const Commit& commit);

  Workspace workspace_;
  Keys keys_;
  std::size_t buffer_bytes_;
  Workspace::Lease buffers_;
  std::size_t slots_;
  std::size_t run_records_ = 0;
  unsigned shift_ = 0;
  std::size_t buckets_ = 0;
  std::vector<Lane> lanes_;
  Buffer<Record> gathered_;
};

extern template class Sorter<std::uint64_t>;
extern template class Sorter<KeyedValue>;

}  // namespace weir
