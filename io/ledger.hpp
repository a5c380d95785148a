#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <weir/engine/batch.hpp>

namespace weir {

/// The digests that an input has had at places that follow from its content alone. So those of a
/// log begin with those of each of its earlier stages.
using Milestones = std::vector<std::uint32_t>;

/// Short hashes of some of an input's first lines, or 0.
using LineMarks = std::array<std::uint16_t, 8>;

/// On which side of the diagonal the entries of a symmetric file have been.
enum class Triangle : std::uint8_t { unknown, lower, upper };

inline constexpr const char* both_triangles =
    "the banner promises one triangle, but there are entries on both sides of the diagonal; if the "
    "whole matrix is listed, the banner must say 'general'";

/// A file's last line that lacks its line break, and so may be only half written.
struct LastLine {
  std::shared_ptr<const Batch> batch;
  std::uint64_t bytes = 0;
  std::uint64_t digest = 0;  ///< Of the file up to its end.
  /// The filter of its pass has seen it, and may have left the batch empty.
  bool filtered = false;
};

/// How much of one input is in the sketches.
struct InputRecord {
  /// What one process has read of a divided file.
  struct Share {
    std::uint64_t end = 0;
    std::uint64_t digest = 0;  ///< Of the header, and of the bytes from the share before to `end`.
  };

  std::string name;       ///< An absolute path, "-" or an address.
  bool file = false;      ///< Only a file can be read again.
  std::string reading{};  ///< The options that it was read with.
  std::uint64_t file_size = 0;
  std::uint64_t modified = 0;
  std::uint64_t head_digest = 0;  ///< Of the first records; it recognises a copy.
  std::uint64_t identity = 0;     ///< As in Schema.
  std::uint32_t part = 0;         ///< Which share of the file, if it was divided.
  std::uint32_t parts = 1;
  std::uint64_t bytes = 0;   ///< After decompression, header included.
  std::uint64_t digest = 0;  ///< Of those bytes.
  std::uint64_t lines = 0;
  std::uint64_t records = 0;
  std::uint64_t entries = 0;
  std::uint64_t declared_entries = 0;  ///< Of a divided file, to be checked once its shares meet.
  bool finished = false;
  bool torn = false;          ///< It stopped inside a block or has gaps, so it cannot go on.
  std::uint64_t cut_off = 0;  ///< Producers that broke off or were cut off.
  std::uint64_t skipped_lines = 0;
  LineMarks line_marks{};
  Triangle triangle = Triangle::unknown;
  /// If set, it is in no sketch yet, and the counts above leave it out.
  std::shared_ptr<const LastLine> last_line{};
  Milestones milestones{};  ///< Of a divided file, those of its first share.
  /// No one has seen all bytes of a divided file in order, so these stand in for `digest`.
  std::vector<Share> shares{};
  /// A first pass has listed it and not begun it. Such a pass counts copies too.
  bool counts_apart = false;

  [[nodiscard]] bool is_empty() const { return records == 0 && !last_line; }

  /// With the last line.
  [[nodiscard]] std::uint64_t whole_bytes() const {
    return bytes + (last_line ? last_line->bytes : 0);
  }
  [[nodiscard]] std::uint64_t whole_digest() const {
    return last_line ? last_line->digest : digest;
  }

  /// For a last line that has now gone into the sketches.
  void count_last_line();
};

/// The account of a pass, and of the passes that it continues.
class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(std::vector<InputRecord> earlier) { begin_pass(std::move(earlier)); }

  void begin_pass(std::vector<InputRecord> earlier);

  /// Leaves the ledger empty.
  [[nodiscard]] std::vector<InputRecord> end_pass();

  using Test = std::function<bool(const InputRecord&)>;

  /// Whether this pass goes on from an earlier one.
  [[nodiscard]] bool resumes() const;

  /// Whether an earlier pass has listed a file of that name.
  [[nodiscard]] bool had(const std::string& name) const;

  /// The place of an earlier pass's record of a file that passes the test. Only one caller gets it.
  std::optional<std::size_t> claim(const std::string& name, const Test& test);

  struct Found {
    std::size_t place;
    bool earlier;  ///< It is of an earlier pass.
    bool claimed;  ///< An input of this pass has it.
  };

  /// Those that pass the test among the earlier records, and among the files that this pass has
  /// begun with that first line. The longest comes first.
  [[nodiscard]] std::vector<Found> find(std::uint64_t first_line, const Test& test) const;

  /// Claims the record for a file that is about to be read.
  void begin_file(std::size_t place, std::uint64_t first_line);
  [[nodiscard]] bool has_begun(std::uint64_t first_line) const;

  /// Waits until the records of the begun files are final. Returns false if it is to `give_up`.
  bool await_files(const std::function<bool()>& give_up) const;

  std::size_t add(const InputRecord& fresh);

  [[nodiscard]] InputRecord at(std::size_t place) const;
  /// A record without a name is struck off.
  void set(std::size_t place, const InputRecord& record);
  [[nodiscard]] std::vector<InputRecord> records() const;

  /// For progress: bytes as stored, before decompression.
  std::atomic<std::uint64_t> bytes_read = 0;

 private:
  mutable std::mutex mutex_;
  std::vector<InputRecord> records_;
  std::vector<bool> claimed_;  // For each earlier record.
  std::unordered_multimap<std::size_t, std::size_t>
      places_;  // Of earlier files, by a hash of the name.
  std::unordered_multimap<std::uint64_t, std::size_t> begun_;  // By a hash of the first line.
  std::unordered_set<std::size_t> unfinished_;                 // Of those.
  mutable std::condition_variable finished_;
};

/// Throws if a pass cannot go on from that record.
void require_resumable(const InputRecord& record);

/// Whether every input was read to its end.
bool complete(const std::vector<InputRecord>& records);

/// Appends `more`, or throws an InputError if the two share data.
void add_disjoint(std::vector<InputRecord>& records, const std::vector<InputRecord>& more);

/// Takes out the inputs that `less` shares with `records`; the others count as taken off.
void remove_shared(std::vector<InputRecord>& records, const std::vector<InputRecord>& less);

/// Joins the shares of each divided file into one record, and checks what no share could alone.
void join_shares(std::vector<InputRecord>& records);

}  // namespace weir
