#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include <weir/engine/batch.hpp>

namespace weir {

/// The position of a column. Letter case is ignored unless it tells two columns apart. Throws an
/// InputError that suggests the nearest name if there is no such column.
std::size_t find_column(std::span<const Column> columns, std::string_view name);

/// The place of the name that `name` is most likely a misspelling of.
std::size_t nearest_name(std::span<const std::string_view> names, std::string_view name);

/// "x1", "x2", ...: the columns of a table without a header.
std::vector<Column> numbered_columns(std::size_t count);

std::string numbered_column(std::size_t position);

/// The id behind the name of a feature of sparse rows. Throws an InputError unless it is one.
std::uint64_t feature_id(std::string_view name);

/// Finds many columns of a wide table as find_column does, but in constant time each.
class ColumnFinder {
 public:
  explicit ColumnFinder(std::span<const Column> columns);

  [[nodiscard]] std::size_t find(std::string_view name) const;

  /// Throws an InputError unless the column is there, and is text or numeric as `categorical` says.
  [[nodiscard]] std::size_t find(std::string_view name, bool categorical) const;

 private:
  std::span<const Column> columns_;
  std::unordered_map<std::string_view, std::size_t> places_;
};

/// Text in Unicode's composed form, so that an é of one code point and one of two are the same.
/// Bytes that are not UTF-8 stay as they are.
std::string composed(std::string_view text);

std::string lowercase(std::string_view text);

/// Users' text for a message: in quotes, short, and without control characters.
std::string quote(std::string_view text);

}  // namespace weir
