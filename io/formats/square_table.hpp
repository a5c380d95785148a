#pragma once

#include <optional>
#include <span>
#include <vector>

#include <weir/io/formats/format.hpp>

// A dense matrix that was saved as a table, such as a correlation matrix.
namespace weir {

struct SquareShape {
  bool header = false;
  bool row_labels = false;
};

/// From the fields of the first lines. Gives nothing for an edge list, and throws an InputError if
/// they could be either.
std::optional<SquareShape> find_square(std::span<const std::vector<std::string_view>> rows,
                                       const ReadOptions& options);

std::unique_ptr<Format> open_square_table(Opening& opening, SquareShape square);

}  // namespace weir
