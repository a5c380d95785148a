#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/arrow/arrow_records.hpp>
#include <weir/io/arrow/level_codes.hpp>
#include <weir/io/arrow/table_columns.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
// A longer dictionary is one of ids, whose order cannot matter.
constexpr std::int64_t most_ordered_levels = 10'000;
constexpr std::size_t most_sample_cells = 1000;
constexpr std::size_t group_columns = 8;

/// Some rows of a record batch.
struct RowRange {
  const ArrowArray& array;
  std::size_t first;
  std::size_t count;
  std::vector<bool> skipped{};  // Empty if none is.

  [[nodiscard]] bool is_skipped(std::size_t row) const { return !skipped.empty() && skipped[row]; }
};

/// Copies columns of doubles, which need not be aligned, to their places in rows.
void interleave(std::array<const char*, group_columns> from,
                std::array<std::size_t, group_columns> to, std::size_t rows, double* out,
                std::size_t width) {
  constexpr std::size_t line_values = 8;
  constexpr std::size_t bytes_ahead = 512;
  for (std::size_t row = 0; row < rows; ++row) {
    // Another core has written them, and the processor follows only so many streams by itself.
    __builtin_prefetch(from[row % line_values] + row * sizeof(double) + bytes_ahead);
    for (std::size_t at = 0; at < group_columns; ++at)
      std::memcpy(out + row * width + to[at], from[at] + row * sizeof(double), sizeof(double));
  }
}

std::vector<bool> named_among(std::span<const Column> columns,
                              const std::vector<std::string>& names) {
  std::vector<bool> is_named(columns.size());
  for (const std::string& name : names) is_named[find_column(columns, name)] = true;
  return is_named;
}

class ArrowTable final : public ArrowRecords {
 public:
  /// Columns of ids that hold integers come as numbers, unless `ids_as_text`.
  ArrowTable(const ArrowOpening& opening, std::span<const SideColumn> beside, bool ids_as_text)
      : columns_{opening.columns},
        beside_{beside.begin(), beside.end()},
        marks_{opening.options.missing},
        totals_{opening.options, opening.demand},
        dialects_(columns_.size()) {
    std::vector<Column> all = all_columns(opening, beside);
    const std::vector<bool> used = choose_columns(all, opening);
    const auto settled =
        settled_types(std::span{all}.first(columns_.size()), used, opening.options, opening.demand);

    const std::vector<bool> is_id =
        ids_as_text ? std::vector<bool>(all.size()) : integer_ids(all, settled, opening.demand);
    const std::vector<bool> is_spelled = named_among(all, opening.demand.ids);
    if (opening.first.length == 0) schema->typing = Schema::Typing::unknown;
    schema->layout = Layout::table;
    for (const std::size_t at : order_of_columns(all, opening)) {
      if (!used[at]) continue;
      if (is_id[at]) id_columns_.push_back(sources_.size());
      if (at < columns_.size() && !is_id[at]) describe(all[at], at, settled[at], opening);
      if (at < columns_.size() && !is_id[at] &&
          (is_spelled[at] || (opening.options.keeps_digits && columns_[at].has_long_digits())))
        keep_spelling(all[at], dialects_[at]);
      record_bytes += sizeof(double) + (all[at].categorical ? sizeof(std::string) : 0);
      const bool is_number =
          at < columns_.size() && !all[at].categorical && !columns_[at].is_text();
      (is_number ? number_columns_ : other_columns_).push_back(sources_.size());
      schema->columns.push_back(std::move(all[at]));
      sources_.push_back(at);
    }
    if (sources_.empty()) throw InputError{"there are no columns that can be read"};
    for (const std::string& mark : marks_.value_or(std::vector<std::string>{})) {
      if (const auto number = parse_number(mark)) numeric_marks_.push_back(*number);
    }
    if (!id_columns_.empty()) {
      with_text_ids_ = std::make_unique<ArrowTable>(opening, beside, true);
      record_bytes = with_text_ids_->record_bytes;
    }
    if (opening.first.length > 0) {
      for (const std::size_t at : opening.data_columns()) field_names.push_back(columns_[at].name);
    }
    label_columns_ = label_columns(opening, used);
    needed = sources_;
    for (const std::size_t at : label_columns_) {
      needed.push_back(at);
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
    load_numbers(rows, batch);
    if (!has_exact_ids(batch)) {
      batch.schema = with_text_ids_->schema;
      with_text_ids_->fill(array, first, count, batch);
      return;
    }
    for (const std::size_t at : other_columns_) up_to_fault([&] { load(at, rows, batch); });
    for (std::size_t row = 0; row < rows.skipped.size(); ++row) {
      if (rows.skipped[row]) std::fill_n(batch.values.data() + row * width, width, no_value);
    }
    if (fault) throw RecordError{*fault};
  }

 private:
  [[nodiscard]] std::vector<bool> integer_ids(const std::vector<Column>& all,
                                              std::span<const std::optional<bool>> settled,
                                              const Demand& demand) const {
    std::vector<bool> is_id(all.size());
    for (const std::string& name : demand.ids) {
      const std::size_t at = find_column(all, name);
      // One whose values are needed too may have been declared to be a factor.
      const bool is_factor = std::ranges::count(demand.valued_ids, name) > 0 &&
                             at < columns_.size() &&
                             (settled[at] == true || columns_[at].categorical == true);
      is_id[at] = at < columns_.size() && columns_[at].is_integer() && !marks_ && !is_factor;
    }
    return is_id;
  }

  [[nodiscard]] bool has_exact_ids(const Batch& batch) const {
    for (const std::size_t column : id_columns_) {
      for (std::size_t at = column; at < batch.values.size(); at += sources_.size()) {
        if (batch.values[at] < 0 || batch.values[at] >= 0x1p53) return false;
      }
    }
    return true;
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
    column.instants = source.is_instant();
    column.categorical = settled == true || source.categorical == true;
    if (!settled) settled = source.categorical;
    if (column.categorical) {
      column.level_order = level_order(source, first);
    } else if (source.is_text()) {
      const std::vector<std::string_view> cells = sample(at, opening.first);
      column.categorical = !settled && (cells.empty() || holds_levels(column, cells));
      if (column.categorical) return;
      if (!settled) doubt_numbers_as_text(column, cells, opening);
      dialects_[at] = describe_values(column, cells, opening.options);
    } else {
      column.rounding = source.rounding();
      column.origin = source.origin_for(first);
      // The files of a folder are one table, and a weir stream has one origin for each column.
      if (column.origin != 0 && opening.file && opening.file->in_folder) {
        const std::vector<Column>& known = opening.demand.known_columns;
        const auto found = std::ranges::find(known, column.name, &Column::name);
        if (found != known.end() && found->origin != 0) column.origin = found->origin;
      }
    }
  }

  /// Unlike a CSV file, the table could have held them as numbers, so they may be codes.
  static void doubt_numbers_as_text(const Column& column, std::span<const std::string_view> cells,
                                    const ArrowHeading& heading) {
    const auto is_number = [](std::string_view cell) {
      return parse_number(cell, '.') || parse_number(cell, ',');
    };
    const auto number = std::ranges::find_if(cells, is_number);
    if (number == cells.end()) return;
    if (heading.file) {
      heading.options.notice(fmt::format(
          "{}: column {} is text, but is read as numbers such as {}; name it in `categorical` if "
          "they are codes",
          heading.input, quote(column.name), quote(*number)));
      return;
    }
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

  /// Filling whole lines of the cache takes half the time that one column after the other would.
  void load_numbers(const RowRange& rows, Batch& batch) const {
    const std::size_t width = sources_.size();
    const std::size_t grouped = number_columns_.size() / group_columns * group_columns;
    Buffer<double> converted;
    for (std::size_t first = 0; first < grouped; first += group_columns) {
      std::array<const char*, group_columns> from{};
      std::array<std::size_t, group_columns> to{};
      for (std::size_t at = 0; at < group_columns; ++at) {
        to[at] = number_columns_[first + at];
        const std::size_t source = sources_[to[at]];
        from[at] = columns_[source].doubles(*rows.array.children[source], rows.first);
        if (from[at] != nullptr && numeric_marks_.empty()) continue;
        converted.resize(group_columns * rows.count);
        double* const values = converted.data() + at * rows.count;
        load_number_column(to[at], rows, values, 1);
        from[at] = reinterpret_cast<const char*>(values);
      }
      interleave(from, to, rows.count, batch.values.data(), width);
    }
    for (const std::size_t at : std::span{number_columns_}.subspan(grouped))
      load_number_column(at, rows, batch.values.data() + at, width);
  }

  void load_number_column(std::size_t at, const RowRange& rows, double* out,
                          std::size_t stride) const {
    const std::size_t source = sources_[at];
    const double origin = schema->columns[at].origin;
    columns_[source].load(*rows.array.children[source], rows.first, rows.count, origin, out,
                          stride);
    for (const double mark : numeric_marks_) {
      for (std::size_t row = 0; row < rows.count; ++row) {
        if (out[row * stride] + origin == mark) out[row * stride] = no_value;
      }
    }
  }

  /// Fills one of the other columns of the schema.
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
    } else {
      load_text_values(source, column, rows, out);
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
    LevelCodes seen{rows.count};
    std::vector<double> codes;  // Of the values that were seen. A mark of a missing one has none.
    const auto code_of = [&](ArrowColumn::Value value) {
      const std::size_t number = seen.number(column.identity(value));
      if (number == codes.size()) {
        std::string level = column.spelled(value);
        const bool missing = is_missing(level, marks_);
        codes.push_back(missing ? no_value : static_cast<double>(levels.size()));
        if (!missing) levels.push_back(std::move(level));
      }
      return codes[number];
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
  std::vector<std::size_t> number_columns_;  // Places in the schema, of those stored as numbers.
  std::vector<std::size_t> other_columns_;
  std::vector<std::size_t> id_columns_;
  std::unique_ptr<const ArrowTable> with_text_ids_;  // For a batch with other ids than those.
  MissingMarks marks_;
  std::vector<double> numeric_marks_;
  TotalRows totals_;
  std::vector<std::size_t> label_columns_;
  std::vector<Dialect> dialects_;  // For the columns that hold values as text.
};

}  // namespace

std::unique_ptr<ArrowRecords> arrow_table(const ArrowOpening& opening,
                                          std::span<const SideColumn> beside) {
  return std::make_unique<ArrowTable>(opening, beside, false);
}

}  // namespace weir
