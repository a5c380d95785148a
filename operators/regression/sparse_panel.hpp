#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weir {

/// Rows of the model that are mostly zero. Each starts with the ones, and may repeat a slot.
struct SparsePanel {
  struct Term {
    std::uint32_t slot;
    double value;
  };

  [[nodiscard]] std::span<const Term> row(std::size_t at) const {
    return {terms.data() + (at == 0 ? 0 : ends[at - 1]), terms.data() + ends[at]};
  }

  std::vector<Term> terms;
  std::vector<std::size_t> ends;
};

}  // namespace weir
