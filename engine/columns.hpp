#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <weir/engine/batch.hpp>

namespace weir {

/// The position of a column. Letter case is ignored unless it tells two columns apart. Throws an
/// InputError that suggests the nearest name if there is no such column.
std::size_t find_column(std::span<const Column> columns, std::string_view name);

/// "x1", "x2", ...: the columns of a table without a header.
std::vector<Column> numbered_columns(std::size_t count);

std::string numbered_column(std::size_t position);

std::string lowercase(std::string_view text);

/// Users' text for a message: in quotes, short, and without control characters.
std::string quote(std::string_view text);

}  // namespace weir
