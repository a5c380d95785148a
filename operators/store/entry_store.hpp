#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <weir/engine/snapshot.hpp>
#include <weir/engine/workspace.hpp>
#include <weir/operators/store/block.hpp>

namespace weir {

/// All the entries that were read, as they were listed, and the names of their ids. It only grows
/// at its end: in memory while it fits, and in scratch after that.
class EntryStore {
 public:
  struct IdBounds {
    void include(std::uint64_t low, std::uint64_t high) {
      lowest = std::min(lowest, low);
      highest = std::max(highest, high);
    }

    std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t highest = 0;
  };

  struct Totals {
    std::uint64_t entries = 0;
    std::uint64_t entries_in_runs = 0;
    std::uint64_t names = 0;
    std::uint64_t name_bytes = 0;
    std::uint64_t bytes = 0;
    IdBounds ids;  ///< Of rows and columns alike.
    IdBounds rows;
    IdBounds columns;
    /// All entries are in blocks of rows, which come by rising id.
    bool rising_rows = true;
    /// If the last block is partial, its highest column.
    std::optional<std::uint64_t> open_row_end;
  };

  /// What all the entries of an unweighted graph have in common.
  struct Uniform {
    double value;
    Symmetry symmetry;

    bool operator==(const Uniform&) const = default;
  };

  /// A block, and the number of entries before it.
  using Visit = std::function<void(const Block&, std::uint64_t first_entry)>;

  /// `scratch` may be null.
  EntryStore(std::size_t memory, std::shared_ptr<Scratch> scratch);

  /// It always takes the block, even if that makes it full().
  void append(const Block& block);

  /// Takes whole blocks as they lie in memory. Their values may go on changing, so it must not be
  /// able to move them to scratch.
  void adopt(const Chunk& blocks);

  /// Runs `appending`. If that throws, the store is left as it was.
  void all_or_nothing(const std::function<void()>& appending);

  /// It has outgrown its memory, and scratch cannot take the rest.
  [[nodiscard]] bool full() const { return outgrown_ && (!scratch_ || !failure_.empty()); }

  /// Why scratch took no more, if that happened.
  [[nodiscard]] const std::string& scratch_failure() const { return failure_; }

  /// For a solver that needs little memory: that many bytes stay there, and only the rest moves.
  void keep_in_memory(std::size_t bytes) {
    memory_ = bytes;
    moves_all_ = false;
  }

  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] std::optional<Uniform> uniform() const { return mixed_ ? std::nullopt : uniform_; }
  [[nodiscard]] std::size_t resident_bytes() const;

  /// A sweep uses no more lanes than this.
  [[nodiscard]] std::size_t segment_count() const { return sealed_.size() + (filled_ > 0 ? 1 : 0); }

  /// Visits the blocks in order, on this thread.
  void each_block(const Visit& visit) const;

  /// The same for the blocks of one segment.
  void each_block_of(std::size_t segment, const Visit& visit) const;
  [[nodiscard]] std::vector<std::size_t> segments_with_partial_rows() const;

  /// The same for all of them, while it lets go of them. Nothing else may be done with the store
  /// afterwards.
  void drain(const Visit& visit) &&;

  /// Shares the blocks out over the workspace's lanes, in a way that depends on nothing else.
  /// `begin_task(lane)` returns the visitor for a stretch of them, which may hold its buffers.
  void sweep(const Workspace& workspace,
             const std::function<Visit(std::size_t lane)>& begin_task) const;

  /// The same for decoded entries, which the visitor may change.
  void sweep_entries(const Workspace& workspace,
                     const std::function<void(std::size_t lane, EntryList&, Symmetry,
                                              std::uint64_t first_entry)>& visit) const;

  /// Multiplies all values so far.
  void scale(double factor);

  void save(Snapshot& snapshot) const;

  /// Whether save() wrote to that snapshot.
  static bool saved_in(const Snapshot& snapshot);

  /// Checks and visits the blocks that save() wrote. Either all are `tables`, or none.
  static void each_saved_block(const Snapshot& snapshot,
                               const std::function<void(const Block&)>& visit, bool tables = false);

  /// Moves the blocks out of a snapshot, and hands them over in snapshots of a few each.
  static void each_saved_part(Snapshot whole, const Snapshot& blank,
                              const std::function<void(const Snapshot&)>& take);

 private:
  /// Whole blocks of one weight.
  struct Segment {
    Chunk bytes;
    double weight;
    std::uint64_t first_entry;
    Chunk whole{};  // The memory that `bytes` lies in, if it has the full size.
    bool has_partial_rows = false;
  };

  void count(const Block& block);
  void seal();
  void move_to_scratch();
  void finish_write();
  [[nodiscard]] Segment segment(std::size_t at) const;
  static void read_segment(const Segment& segment, Buffer<std::byte>& buffer, const Visit& visit);

  std::size_t memory_;
  std::size_t segment_bytes_;
  std::shared_ptr<Scratch> scratch_;
  Totals totals_;
  std::optional<Uniform> uniform_;
  bool mixed_ = false;
  std::shared_ptr<const void> identity_ = std::make_shared<char>();

  std::vector<Segment> sealed_;
  Segment tail_{};  // The one being filled.
  std::size_t filled_ = 0;
  std::size_t sealed_memory_ = 0;
  bool outgrown_ = false;
  bool moves_all_ = true;
  std::size_t kept_memory_ = 0;  // Of the segments that were passed over.

  std::shared_ptr<ScratchFile> file_;
  std::string failure_;
  std::size_t written_ = 0;  // The sealed segments before this one have their last place.
  // The next one is written while the pass goes on. It is read from memory until that is done.
  std::future<Chunk> writing_;
};

}  // namespace weir
