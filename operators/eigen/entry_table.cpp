#include <algorithm>

#include <weir/operators/eigen/entry_table.hpp>

namespace weir {

EntryTable::EntryTable(std::size_t bytes, bool complex)
    : entries_{std::min(bytes / bytes_per_entry(complex), std::size_t{1} << 30U)},
      imaginary_{complex ? capacity() : 0},
      index_{2 * capacity()},
      place_mask_{static_cast<std::uint32_t>(std::bit_ceil(capacity() + 1) - 1)},
      slots_{std::min<std::size_t>(4096, index_.size())} {}

void EntryTable::reindex() {
  std::fill_n(index_.data(), slots_, 0);
  if (2 * size_ > slots_) slots_ = std::min(4 * slots_, index_.size());
  for (std::size_t at = 0; at < size_; ++at) {
    if (at + prefetch_lead < size_) prefetch(entries_[at + prefetch_lead]);
    std::uint32_t tag = 0;
    const std::size_t slot = find(entries_[at], tag);
    index_[slot] = tag | static_cast<std::uint32_t>(at + 1);
  }
}

void EntryTable::scale(double factor) {
  for (std::size_t at = 0; at < size_; ++at) {
    entries_[at].value *= factor;
    if (!imaginary_.empty()) imaginary_[at] *= factor;
  }
}

}  // namespace weir
