#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
// A longer dictionary is one of ids, whose order cannot matter.
constexpr std::int64_t most_ordered_levels = 10'000;
constexpr std::size_t most_sample_cells = 1000;

/// Some rows of a record batch.
struct RowRange {
  const ArrowArray& array;
  std::size_t first;
  std::size_t count;
  std::vector<bool> skipped{};  // Empty if none is.

  [[nodiscard]] bool is_skipped(std::size_t row) const { return !skipped.empty() && skipped[row]; }
};

class ArrowTable final : public ArrowRecords {
 public:
  ArrowTable(const ArrowOpening& opening, std::span<const SideColumn> beside)
      : columns_{opening.columns},
        beside_{beside.begin(), beside.end()},
        marks_{opening.options.missing},
        totals_{opening.options, opening.demand},
        dialects_(columns_.size()) {
    std::vector<Column> all;
    all.reserve(columns_.size() + beside.size());
    for (const ArrowColumn& column : columns_) all.push_back({column.name});
    for (const SideColumn& column : beside) all.push_back({column.name});
    require_different_names(all);
    const std::vector<bool> used = choose_columns(all, opening);
    const auto settled =
        settled_types(std::span{all}.first(columns_.size()), used, opening.options, opening.demand);

    schema->input = arrow_input_name;
    schema->layout = Layout::table;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (!used[at]) continue;
      if (at < columns_.size()) describe(all[at], at, settled[at], opening);
      schema->columns.push_back(std::move(all[at]));
      sources_.push_back(at);
    }
    if (sources_.empty()) throw InputError{"there are no columns"};
    record_bytes = sources_.size() * sizeof(double);
    for (const std::string& mark : marks_.value_or(std::vector<std::string>{})) {
      if (const auto number = parse_number(mark)) numeric_marks_.push_back(*number);
    }
    for (std::size_t at = 0; at < columns_.size() && !totals_.are_kept(); ++at) {
      if (!columns_[at].is_text()) continue;
      label_columns_.push_back(at);
      for (const std::string_view cell : sample(at, opening.first)) totals_.learn(at, cell);
    }
  }

  void fill(const ArrowArray& array, std::size_t first, std::size_t count,
            Batch& batch) const override {
    const std::size_t width = sources_.size();
    batch.values.resize(count * width);
    RowRange rows{array, first, count};
    // The work goes by column, but the fault to report is the first by row.
    std::optional<RecordError> fault;
    const auto up_to_fault = [&](const auto& step) {
      try {
        step();
      } catch (const RecordError& error) {
        rows.count = error.record();
        fault.emplace(error);
      }
    };
    for (const std::size_t at : label_columns_) up_to_fault([&] { mark_totals(at, rows); });
    for (std::size_t at = 0; at < width; ++at) up_to_fault([&] { load(at, rows, batch); });
    for (std::size_t row = 0; row < rows.skipped.size(); ++row) {
      if (rows.skipped[row]) std::fill_n(batch.values.data() + row * width, width, no_value);
    }
    if (fault) throw RecordError{*fault};
  }

 private:
  static void require_different_names(const std::vector<Column>& all) {
    std::unordered_set<std::string_view> names;
    for (const Column& column : all) {
      if (!names.insert(column.name).second)
        throw InputError{"two columns are called " + quote(column.name)};
    }
  }

  static std::vector<bool> choose_columns(const std::vector<Column>& all,
                                          const ArrowOpening& opening) {
    std::vector<bool> is_data = opening.is_data;
    is_data.resize(all.size(), true);
    const Demand& demand = opening.demand;
    std::vector<bool> used = demand.columns.empty() ? is_data : std::vector<bool>(all.size());
    const ColumnFinder finder{all};
    for (const auto* names : {&demand.columns, &demand.categorical}) {
      for (const std::string& name : *names) used[finder.find(name)] = true;
    }
    const auto last = std::find(is_data.rbegin(), is_data.rend(), true);
    if (demand.last_column && last != is_data.rend())
      used[static_cast<std::size_t>(is_data.rend() - last) - 1] = true;
    return used;
  }

  /// A null is an empty cell.
  [[nodiscard]] std::string_view text_at(std::size_t at, const ArrowArray& array,
                                         std::size_t row) const {
    const std::optional<ArrowColumn::Value> value = columns_[at].at(*array.children[at], row);
    return value ? columns_[at].text(*value) : std::string_view{};
  }

  /// The first cells of a text column that are not missing.
  [[nodiscard]] std::vector<std::string_view> sample(std::size_t at,
                                                     const ArrowArray& array) const {
    std::vector<std::string_view> cells;
    for (std::int64_t row = 0; row < array.length && cells.size() < most_sample_cells; ++row) {
      const std::string_view cell =
          text_at(at, array, static_cast<std::size_t>(array.offset + row));
      if (!is_missing(cell, marks_)) cells.push_back(cell);
    }
    return cells;
  }

  void describe(Column& column, std::size_t at, std::optional<bool> settled,
                const ArrowOpening& opening) {
    const ArrowColumn& source = columns_[at];
    const ArrowArray& first = *opening.first.children[at];
    source.require_readable();
    column.categorical = settled == true || source.has_dictionary();
    if (column.categorical) {
      column.level_order = level_order(source, first);
    } else if (source.is_text()) {
      const std::vector<std::string_view> cells = sample(at, opening.first);
      column.categorical = !settled && (cells.empty() || holds_levels(column, cells));
      if (column.categorical) return;
      if (!settled) refuse_numbers_as_text(column, cells);
      dialects_[at] = describe_values(column, cells, opening.options);
    } else {
      column.rounding = source.rounding();
      std::optional<ArrowColumn::Value> value;
      for (std::int64_t row = 0; row < first.length && !value; ++row)
        value = source.at(first, static_cast<std::size_t>(row));
      if (value) column.origin = source.origin_for(*value);
    }
  }

  /// Unlike a CSV file, a frame could have held them as numbers, so they may be codes.
  static void refuse_numbers_as_text(const Column& column,
                                     std::span<const std::string_view> cells) {
    const auto is_number = [](std::string_view cell) {
      return parse_number(cell, '.') || parse_number(cell, ',');
    };
    const auto number = std::ranges::find_if(cells, is_number);
    if (number == cells.end()) return;
    throw InputError{fmt::format(
        "column {} is text, but holds numbers such as {}; convert it to numbers, or name it in "
        "`categorical` if they are codes",
        quote(column.name), quote(*number))};
  }

  static std::vector<std::string> level_order(const ArrowColumn& source, const ArrowArray& first) {
    const ArrowArray* const dictionary = first.dictionary;
    if (!source.ordered || dictionary == nullptr || dictionary->length > most_ordered_levels ||
        dictionary->null_count > 0)
      return {};
    std::vector<std::string> order;
    order.reserve(static_cast<std::size_t>(dictionary->length));
    for (std::int64_t code = 0; code < dictionary->length; ++code)
      order.push_back(
          source.spelled({dictionary, static_cast<std::size_t>(dictionary->offset + code)}));
    return order;
  }

  void mark_totals(std::size_t at, RowRange& rows) const {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::string_view cell = text_at(at, rows.array, rows.first + row);
      if (!totals_.suspects(cell)) continue;
      std::vector<std::string_view> labels;
      labels.reserve(label_columns_.size());
      for (const std::size_t other : label_columns_)
        labels.push_back(text_at(other, rows.array, rows.first + row));
      if (!totals_.skips(cell, labels, row)) continue;
      rows.skipped.resize(rows.count);
      rows.skipped[row] = true;
    }
  }

  /// Fills one column of the schema.
  void load(std::size_t at, const RowRange& rows, Batch& batch) const {
    const std::size_t width = sources_.size();
    const std::size_t source = sources_[at];
    const Column& column = schema->columns[at];
    double* const out = batch.values.data() + at;
    if (source >= columns_.size()) {
      const std::span values =
          beside_[source - columns_.size()].values.subspan(batch.first_record, rows.count);
      for (std::size_t row = 0; row < rows.count; ++row) out[row * width] = values[row];
    } else if (column.categorical) {
      batch.levels.resize(width);
      load_levels(source, rows, out, batch.levels[at]);
    } else if (columns_[source].is_text()) {
      load_text_values(source, column, rows, out);
    } else {
      columns_[source].load(*rows.array.children[source], rows.first, rows.count, column.origin,
                            out, width);
      for (const double mark : numeric_marks_) {
        for (std::size_t row = 0; row < rows.count; ++row) {
          if (out[row * width] + column.origin == mark) out[row * width] = no_value;
        }
      }
    }
  }

  void load_text_values(std::size_t source, const Column& column, const RowRange& rows,
                        double* out) const {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::string_view cell = text_at(source, rows.array, rows.first + row);
      out[row * sources_.size()] =
          rows.is_skipped(row) || is_missing(cell, marks_)
              ? no_value
              : require_value(cell, column, dialects_[source], {row, source});
    }
  }

  void load_levels(std::size_t source, const RowRange& rows, double* out,
                   std::vector<std::string>& levels) const {
    const ArrowColumn& column = columns_[source];
    std::unordered_map<std::string, double> codes;
    const auto code_of = [&](ArrowColumn::Value value) {
      const auto [found, fresh] = codes.try_emplace(column.spelled(value), no_value);
      if (fresh && !is_missing(found->first, marks_)) {
        found->second = static_cast<double>(levels.size());
        levels.push_back(found->first);
      }
      return found->second;
    };
    for (std::size_t row = 0; row < rows.count; ++row) {
      const auto value = column.at(*rows.array.children[source], rows.first + row);
      out[row * sources_.size()] = value && !rows.is_skipped(row) ? code_of(*value) : no_value;
    }
  }

  std::vector<ArrowColumn> columns_;
  std::vector<SideColumn> beside_;
  std::vector<std::size_t>
      sources_;  // Of each column of the schema: one of the above, in that order.
  MissingMarks marks_;
  std::vector<double> numeric_marks_;
  TotalRows totals_;
  std::vector<std::size_t> label_columns_;  // Used or not, these may label a row of totals.
  std::vector<Dialect> dialects_;           // For the columns that hold values as text.
};

}  // namespace

std::unique_ptr<ArrowRecords> arrow_table(const ArrowOpening& opening,
                                          std::span<const SideColumn> beside) {
  return std::make_unique<ArrowTable>(opening, beside);
}

}  // namespace weir
