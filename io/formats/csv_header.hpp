#pragma once

#include <weir/io/formats/csv_sample.hpp>

// Tells titles and a header from the rows of a table.
namespace weir {

/// Whether a cell is neither a value nor the mark of a missing one.
bool is_word(const Cell& cell);

/// How many rows stand above the table.
std::size_t count_titles(std::span<const SampleRow> rows, std::size_t width);

/// Whether the first row names the columns. Throws an InputError if it could be either.
bool detect_header(std::span<const SampleRow> rows, std::size_t width, const MissingMarks& marks);

}  // namespace weir
