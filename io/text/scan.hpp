#pragma once

#include <cstddef>
#include <optional>

#include <weir/engine/batch.hpp>

// Vectorised readers for the plain, common spelling of numbers. Each stops before the first thing
// that it does not know and near the end of the text, and leaves that to the careful parser. What
// they do read is correctly rounded.
namespace weir {

struct NumberSyntax {
  char separator = ' ';
  char point = '.';
};

struct EntryFields {
  std::size_t values;  ///< After the two ids: none, a real one, or a real and an imaginary part.
  Entry* entries;
  double* imaginary = nullptr;
};

/// Reads up to `most` lines of one entry each. Returns how many.
std::size_t scan_entries(const char*& text, const char* end, NumberSyntax syntax, EntryFields out,
                         std::size_t most);

/// Reads up to `most` fields of rows that have `width` of them, starting at field `column` of a
/// row. A missing value is NaN. Returns how many.
std::size_t scan_fields(const char*& text, const char* end, NumberSyntax syntax, std::size_t column,
                        std::size_t width, double* out, std::size_t most);

/// How many bytes at the front are whole CSV rows, or nothing if a quote opens elsewhere than at
/// the very start of a cell.
std::optional<std::size_t> scan_whole_rows(std::string_view text, char separator);

}  // namespace weir
