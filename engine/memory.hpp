#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace weir {

inline namespace literals {
constexpr std::size_t operator""_KiB(unsigned long long count) { return count << 10U; }
constexpr std::size_t operator""_MiB(unsigned long long count) { return count << 20U; }
constexpr std::size_t operator""_GiB(unsigned long long count) { return count << 30U; }
}  // namespace literals

inline constexpr std::size_t default_memory = 512_MiB;
inline constexpr std::size_t least_memory = 48_MiB;

/// How one budget is shared out over a whole process. Every share follows from the budget alone,
/// so that sketches made on unlike machines have the same shape.
struct MemoryPlan {
  /// A batch may take this many times the bytes that it was parsed from.
  static constexpr std::size_t expansion = 8;

  /// `live` sets room aside for a second copy of the state, to be solved while the pass goes on.
  explicit MemoryPlan(std::size_t total = default_memory, bool live = false);

  std::size_t budget;
  std::size_t pool;  ///< All buffers in flight.
  /// What the pool grows by where there are threads to use it. Only a large budget has any.
  std::size_t pool_for_threads = 0;
  std::size_t chunk;           ///< Input bytes per batch.
  std::size_t longest_record;  ///< A longer line or row is refused.
  std::size_t working;         ///< One copy of the state together with its solver.
  std::size_t state;           ///< What a sketch takes when it picks its own size.
  std::size_t workspace;       ///< What is left for the solver of such a sketch.
  std::size_t window;          ///< Decompressors and reader buffers.

  /// Throws a BudgetError that names a sufficient budget unless `bytes` fit the working share.
  void require(std::size_t bytes, std::string_view what) const;

  /// A round budget whose `share` is at least `bytes`.
  [[nodiscard]] std::size_t budget_for(std::size_t MemoryPlan::* share, double bytes) const;

  /// The same budget for a state that is never held twice, and so can have most of it.
  [[nodiscard]] MemoryPlan for_one_copy() const;

  /// Makes the window smaller if the states take more than their usual share.
  void make_room_for(std::size_t state_bytes);

  /// The least budget that `suffices`, in steps of a quarter or less, or 0 if none does.
  static std::size_t least_budget(const std::function<bool(const MemoryPlan&)>& suffices);

 private:
  bool live_;
};

std::size_t physical_memory();

/// Reads "512M", "1.5G" or "64MiB". Units are powers of 1024.
std::size_t parse_bytes(std::string_view text);

/// The inverse of parse_bytes, to three or four digits.
std::string format_bytes(std::size_t bytes);

}  // namespace weir
