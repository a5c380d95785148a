#include <bit>
#include <cmath>

#include <weir/engine/error.hpp>
#include <weir/operators/store/tile_layout.hpp>

namespace weir {
namespace {

constexpr std::uint64_t least_parallel_entries = 32768;
constexpr std::size_t least_groups = 4;
constexpr std::size_t most_groups = 64;
// More groups allow more threads, but each coordinate is fetched once for each group.
constexpr std::size_t rows_per_group = 1U << 19U;
constexpr double entries_per_group_pair = 1U << 21U;

}  // namespace

TileLayout::TileLayout(std::size_t rows, std::uint64_t entries, std::size_t planes,
                       std::size_t bytes)
    : rows_{rows} {
  const std::size_t rows_in_memory = bytes / (2 * planes * sizeof(double));
  if (rows > rows_in_memory) {
    const std::size_t stripe = std::bit_floor(rows_in_memory / 2);
    if (stripe < std::size_t{1} << slab_bits)
      throw BudgetError{"the memory budget is too small for a product of that order"};
    stripe_bits_ = static_cast<unsigned>(std::countr_zero(stripe));
    stripes_ = pieces_in(rows, stripe);
  }
  if (entries >= least_parallel_entries) {
    const double by_entries = std::sqrt(static_cast<double>(entries) / entries_per_group_pair) /
                              static_cast<double>(stripes_);
    const std::size_t wanted =
        std::max(stripe_size(0) / rows_per_group, static_cast<std::size_t>(by_entries));
    group_bits_ = static_cast<unsigned>(
        std::countr_zero(std::bit_floor(std::clamp(wanted, least_groups, most_groups))));
  }
  slabs_ =
      std::max<std::size_t>(pieces_in(pieces_in(stripe_size(0), groups()), 1U << slab_bits), 1);
  if (tiles() >> 31U != 0)
    throw BudgetError{"the memory budget is too small for a product of that order"};
}

TileLayout::Tile TileLayout::tile_of(std::uint64_t key) const {
  const std::uint64_t tile = key >> 33U;
  const std::uint64_t own_task = tile / (slabs_ * slabs_);
  const std::uint64_t column_slab = tile / slabs_ % slabs_;
  const std::uint64_t row_slab = tile % slabs_;
  // The pair of stripe s with itself has the number s (s + 3) / 2.
  const std::uint64_t stripe_pair = own_task >> (2 * group_bits_);
  const auto stripe =
      static_cast<std::uint64_t>(std::sqrt(2.0 * static_cast<double>(stripe_pair) + 2.25) - 1.25);
  const std::uint64_t group = own_task & (groups() - 1);
  return {static_cast<std::uint32_t>(own_task), static_cast<std::uint16_t>(row_slab),
          static_cast<std::uint16_t>(column_slab),
          own_task == task(stripe, stripe, group, group) && row_slab == column_slab};
}

}  // namespace weir
