#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <weir/engine/batch.hpp>

namespace weir {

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
};

/// How much of one input is in the sketches.
struct InputRecord {
  std::string name;       ///< An absolute path, "-" or an address.
  bool file = false;      ///< Only a file can be read again.
  std::string reading{};  ///< The options that it was read with.
  std::uint64_t file_size = 0;
  std::uint64_t modified = 0;
  std::uint64_t head_digest = 0;  ///< Of the first records; it recognises a copy.
  std::uint32_t part = 0;         ///< Which share of the file, if it was divided.
  std::uint32_t parts = 1;
  std::uint64_t bytes = 0;   ///< After decompression, header included.
  std::uint64_t digest = 0;  ///< Of those bytes.
  std::uint64_t lines = 0;
  std::uint64_t records = 0;
  std::uint64_t entries = 0;
  std::uint64_t declared_entries = 0;  ///< Of a divided file, to be checked once its shares meet.
  bool finished = false;
  bool torn = false;          ///< It stopped inside a block, so it cannot go on.
  std::uint64_t cut_off = 0;  ///< Producers that broke off or were cut off.
  std::uint64_t skipped_lines = 0;
  LineMarks line_marks{};
  Triangle triangle = Triangle::unknown;
  /// If set, it is in no sketch yet, and the counts above leave it out.
  std::shared_ptr<const LastLine> last_line{};

  [[nodiscard]] bool is_empty() const { return records == 0 && !last_line; }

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

  /// Whether an earlier pass has listed a file of that name.
  [[nodiscard]] bool had(const std::string& name) const;

  /// The place of an earlier pass's record of a file that passes the test. Only one caller gets it.
  std::optional<std::size_t> claim(const std::string& name, const Test& test);
  std::optional<std::size_t> claim_any(const Test& test);

  std::size_t add(const InputRecord& fresh);

  [[nodiscard]] InputRecord at(std::size_t place) const;
  /// A record without a name is struck off.
  void set(std::size_t place, const InputRecord& record);
  [[nodiscard]] std::vector<InputRecord> records() const;

  /// For progress: bytes as stored, before decompression.
  std::atomic<std::uint64_t> bytes_read = 0;

 private:
  bool try_claim(std::size_t place, const Test& test);

  mutable std::mutex mutex_;
  std::vector<InputRecord> records_;
  std::vector<bool> claimed_;  // For each earlier record.
  std::unordered_multimap<std::size_t, std::size_t>
      places_;  // Of earlier files, by a hash of the name.
};

/// Whether every input was read to its end.
bool complete(const std::vector<InputRecord>& records);

/// Appends `more`, or throws an InputError if the two share data.
void add_disjoint(std::vector<InputRecord>& records, const std::vector<InputRecord>& more);

/// Takes out the inputs that `less` shares with `records`; the others count as taken off.
void remove_shared(std::vector<InputRecord>& records, const std::vector<InputRecord>& less);

/// Joins the shares of each divided file into one record, and checks what no share could alone.
void join_shares(std::vector<InputRecord>& records);

}  // namespace weir
