#pragma once

#include <span>
#include <string_view>

#include <weir/io/formats/format.hpp>

// An SVD takes both a table of numbers and a list of rows, columns and values.
namespace weir {

/// Whether delimited text is such a list. Throws an InputError if it could be either.
bool lists_entries(Opening& opening);

/// The same from the names of the columns, if there are any, and from whether the first two hold
/// only names or whole numbers.
bool lists_entries(std::span<const std::string_view> header, std::size_t width,
                   bool begins_with_ids, bool ends_in_timestamps = false);

}  // namespace weir
