#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <weir/engine/snapshot.hpp>

namespace weir {

/// The inputs that list [X y] by its entries. Each has rows of its own.
struct MatrixInputs {
  struct Input {
    std::uint64_t identity;  ///< As in Schema.
    std::uint64_t declared_rows = 0;
    std::uint64_t rows = 0;  ///< Those whose ones are in the sums.
  };

  Input& find(std::uint64_t identity, std::uint64_t declared_rows) {
    auto found = std::ranges::find(inputs.rbegin(), inputs.rend(), identity, &Input::identity);
    Input& input = found == inputs.rend() ? inputs.emplace_back(Input{identity}) : *found;
    input.declared_rows = std::max(input.declared_rows, declared_rows);
    return input;
  }

  [[nodiscard]] bool lack_rows() const {
    return std::ranges::any_of(inputs,
                               [](const Input& input) { return input.rows < input.declared_rows; });
  }

  /// Whether all declare one size, and together list no more targets than that has.
  [[nodiscard]] bool may_be_parts_of_one() const {
    return inputs.size() > 1 && listed_targets <= inputs.front().declared_rows &&
           std::ranges::count(inputs, inputs.front().declared_rows, &Input::declared_rows) ==
               std::ssize(inputs);
  }

  void save(Snapshot& snapshot) const {
    snapshot.own("matrix inputs", inputs);
    snapshot.facts["listed targets"] = listed_targets;
  }

  std::vector<Input> inputs;
  std::uint64_t listed_targets = 0;
};

}  // namespace weir
