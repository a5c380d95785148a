#pragma once

#include <cstddef>

#include <weir/engine/batch.hpp>

// Vectorised readers for the plain, common spelling of numbers. Each stops before the first thing
// that it does not know and near the end of the text, and leaves that to the careful parser. What
// they do read is correctly rounded.
namespace weir {

struct NumberSyntax {
  char separator = ' ';
  char point = '.';
};

/// Reads up to `most` lines of two ids and, if `weighted`, a value. Returns how many.
std::size_t scan_entries(const char*& text, const char* end, NumberSyntax syntax, bool weighted,
                         Entry* out, std::size_t most);

/// Reads up to `most` fields of rows that have `width` of them, starting at field `column` of a
/// row. Returns how many.
std::size_t scan_fields(const char*& text, const char* end, NumberSyntax syntax, std::size_t column,
                        std::size_t width, double* out, std::size_t most);

}  // namespace weir
