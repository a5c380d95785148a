#pragma once

#include <span>
#include <vector>

#include <weir/io/arrow/arrow_records.hpp>

// Which columns of a table are read, and in what order.
namespace weir {

/// With their names only. Throws an InputError if two are the same.
std::vector<Column> all_columns(const ArrowHeading& heading, std::span<const SideColumn> beside);

/// Whether the demand has each of them.
std::vector<bool> choose_columns(const std::vector<Column>& all, const ArrowHeading& heading);

/// The files of a folder are one table, so all get the order of the first.
std::vector<std::size_t> order_of_columns(const std::vector<Column>& all,
                                          const ArrowHeading& heading);

/// Used or not, these may label a row of totals.
std::vector<std::size_t> label_columns(const ArrowHeading& heading, const std::vector<bool>& used);

/// All that arrow_table() will need. Throws an InputError if one cannot be read.
std::vector<std::size_t> table_columns(const ArrowHeading& heading);

}  // namespace weir
