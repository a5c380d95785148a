#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <weir/io/formats/csv_sniff.hpp>

namespace weir {

/// Whether some dialect reads the cell as a number, a truth value or a date.
bool may_be_value(std::string_view cell);

bool mostly_text(std::span<const std::string_view> cells);

/// Settles the decimal point, the order of dates and each column's type from sample cells,
/// of which none is missing. They lie in a copy of the window's text, which starts at `copy`.
void type_columns(TableShape& shape, const std::vector<std::vector<std::string_view>>& cells,
                  const char* copy, const Opening& opening);

}  // namespace weir
