#pragma once

#include <cstdint>
#include <vector>

#include <weir/engine/buffer.hpp>

namespace weir {

/// Rows that are mostly zero. A row may repeat a slot, whose values then add up.
struct SparsePanel {
  [[nodiscard]] std::size_t rows() const { return ends.size(); }
  [[nodiscard]] std::size_t begin_of(std::size_t row) const { return row == 0 ? 0 : ends[row - 1]; }

  void push(std::uint32_t slot, double value) {
    slots.push_back(slot);
    values.push_back(value);
  }

  void end_row() { ends.push_back(static_cast<std::uint32_t>(slots.size())); }

  void clear() {
    slots.clear();
    values.clear();
    ends.clear();
  }

  Buffer<std::uint32_t> slots;
  Buffer<double> values;
  std::vector<std::uint32_t> ends;
};

}  // namespace weir
