#pragma once

#include <weir/engine/number_type.hpp>
#include <weir/io/formats/format.hpp>

namespace weir {

/// A dense matrix of binary numbers, stored row after row.
struct ArrayShape {
  std::uint64_t rows;
  std::uint64_t width;
  NumberType type{};
  bool complex = false;
};

/// Reads it as a table.
std::unique_ptr<Format> array_rows(Opening& opening, const ArrayShape& shape);

/// Reads it as entries, with row and column exchanged if `transposed`.
std::unique_ptr<Format> array_entries(const ArrayShape& shape, bool transposed);

/// Makes the window give a matrix that is stored column by column in row order.
void turn_columns_into_rows(Opening& opening, const ArrayShape& shape);

}  // namespace weir
