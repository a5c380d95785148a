#include <algorithm>

#include <weir/operators/eigen/intake/half_entries.hpp>

namespace weir {

void HalfEntryList::read(const Batch& batch, const HalfRule& rule, Keys keys,
                         std::span<std::string_view> names) {
  entries.resize(batch.entries.size());
  std::ranges::copy(batch.entries, entries.data());
  imaginary.clear();
  if (batch.schema->complex) imaginary = batch.imaginary;
  halve(batch.schema->symmetry, rule, keys, names);
}

void HalfEntryList::read(const Block& block, const HalfRule& rule, Keys keys) {
  block.decode(*this);
  halve(block.header().symmetry, rule, keys, {});
}

void HalfEntryList::halve(Symmetry symmetry, const HalfRule& rule, Keys keys,
                          std::span<std::string_view> names) {
  if (rule.dilated) {
    for (Entry& entry : entries) entry = {2 * entry.row, 2 * entry.column + 1, entry.value};
    symmetry = Symmetry::edge_list;
  }
  rule.apply(*this, symmetry);
  for (std::size_t at = 0; at < std::max(imaginary.size(), names.size() / 2); ++at) {
    if (keys.key(entries[at].row) >= keys.key(entries[at].column)) continue;
    if (complex_) imaginary[at] = -imaginary[at];
    if (!names.empty()) std::swap(names[2 * at], names[2 * at + 1]);
  }
  for (Entry& entry : entries) {
    const std::uint64_t row = keys.key(entry.row);
    const std::uint64_t column = keys.key(entry.column);
    entry.row = std::max(row, column);
    entry.column = row ^ column ^ entry.row;
  }
}

}  // namespace weir
