#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace weir {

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
};

/// The account of a pass, and of the passes that it continues.
class Ledger {
 public:
  Ledger() = default;
  explicit Ledger(std::vector<InputRecord> earlier)
      : records_{std::move(earlier)}, earlier_{records_.size()} {}

  /// The place of an earlier pass's record of this file, which only one caller gets. It is
  /// found by its name or, for a copy, `by_content`.
  std::optional<std::size_t> claim(const InputRecord& fresh, bool by_content);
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
  std::size_t earlier_ = 0;
  std::vector<bool> claimed_;
};

/// Whether every input was read to its end.
bool complete(const std::vector<InputRecord>& records);

/// Appends `more`, or throws an InputError if the two share data.
void add_disjoint(std::vector<InputRecord>& records, const std::vector<InputRecord>& more);

/// Takes out the inputs that `less` shares with `records`; the others count as taken off.
void remove_shared(std::vector<InputRecord>& records, const std::vector<InputRecord>& less);

/// Joins the shares of each divided file into one record, and checks its declared entry count.
void join_shares(std::vector<InputRecord>& records);

}  // namespace weir
