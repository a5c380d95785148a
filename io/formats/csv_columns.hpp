#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <weir/io/formats/csv_sniff.hpp>

namespace weir {

/// Whether some dialect reads the cell as a number, a truth value or a date.
bool may_be_value(std::string_view cell);

bool mostly_text(std::span<const std::string_view> cells);

/// Whether each column is text, where the options or earlier data say so. Throws an OptionError if
/// `categorical` names a column that is not `used`.
std::vector<std::optional<bool>> settled_types(std::span<const Column> columns,
                                               const std::vector<bool>& used,
                                               const ReadOptions& options, const Demand& demand);

/// Whether sample cells are levels. Throws an InputError if they seem to be values that cannot be
/// read, such as "$5".
bool holds_levels(const Column& column, std::span<const std::string_view> cells);

/// For a column of values on its own: sets its origin and rounding, and gives its dialect.
Dialect describe_values(Column& column, std::span<const std::string_view> cells,
                        const ReadOptions& options);

struct CellPlace {
  std::size_t record;
  std::size_t column;
};

/// The finite value of a cell that is not missing, or else a RecordError.
double require_value(std::string_view cell, const Column& column, const Dialect& dialect,
                     CellPlace place);

/// Settles the decimal point, the order of dates and each column's type from sample cells,
/// of which none is missing. They lie in a copy of the window's text, which starts at `copy`.
void type_columns(TableShape& shape, const std::vector<std::vector<std::string_view>>& cells,
                  const char* copy, const Opening& opening);

/// Makes text of a column of Demand::ids that has been found to be numeric.
void keep_spelling(Column& column, const Dialect& dialect);

}  // namespace weir
