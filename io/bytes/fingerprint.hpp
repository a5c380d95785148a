#pragma once

#include <algorithm>
#include <vector>

#include <weir/io/bytes/digest.hpp>
#include <weir/io/ledger.hpp>

namespace weir {

/// Whether both have some, and those of one begin with all of the other's.
inline bool share_a_start(const Milestones& a, const Milestones& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a != a.begin() && (in_a == a.end() || in_b == b.end());
}

/// The digest of an input, with its milestones. Their places are part of the state format.
class Fingerprint {
 public:
  void add(std::string_view bytes) {
    for (std::size_t size = to_milestone(bytes); size <= bytes.size(); size = to_milestone(bytes)) {
      take(bytes.substr(0, size));
      bytes.remove_prefix(size);
      milestones_.push_back(static_cast<std::uint32_t>(digest_.value()));
      next_ = record_bytes_ + record_bytes_ / growth_divisor;
    }
    take(bytes);
  }

  /// Milestones begin here, since many inputs have the same header.
  void end_header() { in_records_ = true; }

  [[nodiscard]] Fingerprint copy() const {
    Fingerprint same;
    same.digest_ = digest_.copy();
    same.milestones_ = milestones_;
    same.in_records_ = in_records_;
    same.record_bytes_ = record_bytes_;
    same.next_ = next_;
    return same;
  }

  [[nodiscard]] const Digest& digest() const { return digest_; }
  [[nodiscard]] const Milestones& milestones() const { return milestones_; }

 private:
  // One follows each of the first lines, and then one whenever the records have grown by a quarter.
  static constexpr std::size_t marked_lines = 16;
  static constexpr std::uint64_t growth_divisor = 4;

  /// It is more than the size of `bytes` if they reach none.
  [[nodiscard]] std::size_t to_milestone(std::string_view bytes) const {
    if (!in_records_) return bytes.size() + 1;
    if (milestones_.size() >= marked_lines) return next_ - record_bytes_;
    return std::min(bytes.find('\n'), bytes.size()) + 1;
  }

  void take(std::string_view bytes) {
    digest_.add(bytes);
    if (in_records_) record_bytes_ += bytes.size();
  }

  Digest digest_;
  Milestones milestones_;
  bool in_records_ = false;
  std::uint64_t record_bytes_ = 0;
  std::uint64_t next_ = 0;
};

}  // namespace weir
