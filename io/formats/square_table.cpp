#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/io/formats/csv_sniff.hpp>
#include <weir/io/formats/edge_roles.hpp>
#include <weir/io/formats/square_table.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/io/vertex_names.hpp>

namespace weir {
namespace {

using Line = std::vector<std::string_view>;
using Lines = std::span<const Line>;

constexpr std::size_t widest_edge = 4;
constexpr double printed_rounding = 1e-6;

std::optional<double> either_number(std::string_view field) {
  const auto value = parse_number(field);
  return value ? value : parse_number(field, ',');
}

bool is_number(std::string_view field) { return either_number(field).has_value(); }

/// Whether all rows have `width` fields, which are numbers from the `first` on.
bool hold_numbers(Lines rows, std::size_t width, std::size_t first) {
  return !rows.empty() && std::ranges::all_of(rows, [&](const Line& row) {
    return row.size() == width && std::ranges::all_of(std::span{row}.subspan(first), is_number);
  });
}

bool starts_symmetric(Lines rows) {
  if (std::ranges::any_of(rows, [&](const Line& row) { return row.size() < rows.size(); }))
    return false;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double below = either_number(rows[i][j]).value_or(0);
      if (std::abs(below - either_number(rows[j][i]).value_or(0)) >
          printed_rounding * std::abs(below))
        return false;
    }
  }
  return rows.size() > 1;
}

/// R makes the columns "2019" and "b c" into "X2019" and "b.c", but leaves the labels of rows
/// alone.
std::string as_r_name(std::string_view label) {
  const auto is_letter = [](unsigned char byte) {
    return byte >= 0x80 || ((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z');
  };
  std::string name{label};
  if (name.empty() || (!is_letter(name.front()) && name.front() != '.')) name.insert(0, 1, 'X');
  std::ranges::replace_if(
      name, [&](char mark) { return !is_letter(mark) && !is_digit(mark) && mark != '_'; }, '.');
  return name;
}

/// The top row may have a cell in the corner, which R leaves out.
bool labels_match(const Line& top, Lines body, std::size_t width) {
  if (is_number(top.front()) || body.size() >= width || !hold_numbers(body, width, 1)) return false;
  const std::set<std::string_view> names{top.end() - static_cast<std::ptrdiff_t>(width - 1),
                                         top.end()};
  return std::ranges::all_of(body, [&](const Line& row) {
    return names.contains(row.front()) || names.contains(as_r_name(row.front()));
  });
}

/// pandas calls unnamed columns 0, 1, 2, ...
bool counts_up(const Line& row) {
  for (std::size_t at = 0; at < row.size(); ++at) {
    if (row[at] != std::to_string(at)) return false;
  }
  return true;
}

bool is_matrix(Lines body, std::size_t width, bool could_be_wide_edges) {
  if (body.size() > width || !hold_numbers(body, width, 0)) return false;
  if (width > widest_edge) return !could_be_wide_edges || starts_symmetric(body);
  if (body.size() < width) return false;
  const auto joins_ids = [](const Line& row) { return parse_id(row[0]) && parse_id(row[1]); };
  if (!std::ranges::all_of(body, joins_ids)) return true;
  if (width == 2 || !starts_symmetric(body)) return false;
  throw InputError{
      "it could be a list of edges or a square matrix; use `format=edges` or `format=square`"};
}

/// Whether a matrix follows row labels that are not the names of its columns, such as R's 1, 2, 3.
bool is_matrix_after_labels(Lines body, std::size_t width) {
  if (!hold_numbers(body, width, 1)) return false;
  std::vector<Line> cells;
  for (const Line& row : body) cells.emplace_back(row.begin() + 1, row.end());
  return starts_symmetric(cells) && is_matrix(cells, width - 1, true);
}

/// Whether a top row of numbers names the columns, as pandas' 0, 1, 2 or years do.
bool numbers_name_columns(const Line& top, Lines below, std::size_t width) {
  if (!counts_up(top)) {
    return width > 2 && below.size() == width && hold_numbers(below, width, 0) &&
           starts_symmetric(below);
  }
  if (width <= widest_edge) return below.size() == width;
  return starts_symmetric(below.first(std::min(below.size(), width)));
}

std::unique_ptr<Format> labelled_rows(TableShape shape, bool row_labels) {
  if (row_labels) shape.used.front() = shape.columns.front().categorical = true;
  return make_csv(std::move(shape));
}

/// Gives the cells of a file's table as entries.
class SquareTable final : public Format {
 public:
  SquareTable(TableShape shape, SquareShape square)
      : rows_{labelled_rows(std::move(shape), square.row_labels)},
        cells_{rows_->schema, square, *schema} {
    header_lines = rows_->header_lines;
    divisible = false;
    kind = FileFormat::square;
  }

  [[nodiscard]] std::size_t cut(std::string_view text) const override { return rows_->cut(text); }
  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override { return chunk / growth; }
  [[nodiscard]] std::size_t weight(std::size_t bytes) const override { return bytes * growth; }

  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override {
    Batch table{.schema = rows_->schema};
    std::optional<RecordError> fault;
    try {
      rows_->parse(text, limit / cells_.order(), table, done);
    } catch (const RecordError& error) {
      table.truncate(error.record());
      fault.emplace(error.record() * cells_.order(), error.what());
    }
    cells_.append(table, batch);
    if (fault) throw RecordError{*fault};
  }

  void settle(Batch& batch, const Tally& before) override { cells_.settle(batch, before.entries); }
  void finish(Batch& /*batch*/, const Tally& total) override { cells_.require_all(total.entries); }

 private:
  // An entry with its names, against a cell of a table.
  static constexpr std::size_t growth = 4;

  std::unique_ptr<Format> rows_;
  SquareCells cells_;
};

}  // namespace

SquareCells::SquareCells(std::shared_ptr<const Schema> table, SquareShape shape, Schema& entries)
    : table_{std::move(table)} {
  for (const Column& column : std::span{table_->columns}.subspan(shape.row_labels ? 1 : 0)) {
    if (column.categorical) throw InputError{"the matrix has text in column " + quote(column.name)};
    if (shape.matched) places_[column.name] = order();
    std::string_view name = column.name;
    const std::uint64_t id = shape.header ? vertex_id(name) : order() + 1;
    vertices_.push_back({id, shape.header ? name : "", column.origin});
    named_ |= !vertices_.back().name.empty();
    entries.rounding = std::max(entries.rounding, column.rounding);
  }
  if (vertices_.empty()) throw InputError{"the matrix has no columns"};
  entries.named = named_;
  if (shape.header) return;
  entries.dense = true;
  entries.rows = entries.width = order();
  entries.first_id = 1;
}

void SquareCells::append(const Batch& table, Batch& batch) const {
  for (std::size_t row = 0; row < table.records(); ++row) append_row(table, row, batch);
}

void SquareCells::append_row(const Batch& table, std::size_t row, Batch& batch) const {
  const std::size_t width = table_->columns.size();
  const std::span cells = table.table().subspan(row * width, width);
  if (!all_finite(cells.last(places_.empty() ? order() : width)))
    throw RecordError{row * order(), "a cell of the matrix is empty, missing or infinite"};
  std::size_t place = 0;
  if (!places_.empty()) {
    const std::string& label = table.levels.front()[static_cast<std::size_t>(cells.front())];
    auto found = places_.find(label);
    if (found == places_.end()) found = places_.find(as_r_name(label));
    if (found == places_.end())
      throw RecordError{row * order(), "no column is called " + quote(label)};
    place = found->second;
  }
  const std::span values = cells.last(order());
  for (std::size_t at = 0; at < order(); ++at) {
    batch.entries.push_back({place, vertices_[at].id, values[at] + vertices_[at].origin});
    if (named_) batch.names.insert(batch.names.end(), {{}, vertices_[at].name});
  }
}

void SquareCells::settle(Batch& batch, std::uint64_t before) const {
  const std::size_t room = order() * order() - std::min<std::size_t>(before, order() * order());
  for (std::size_t at = 0; at < std::min(room, batch.entries.size()); ++at) {
    Entry& entry = batch.entries[at];
    const Vertex& vertex = vertices_[places_.empty() ? (before + at) / order() : entry.row];
    entry.row = vertex.id;
    if (named_) batch.names[2 * at] = vertex.name;
  }
  if (batch.entries.size() > room)
    throw RecordError{room, fmt::format("a matrix of {} columns has more rows than that", order())};
}

void SquareCells::require_all(std::uint64_t entries) const {
  if (entries == order() * order()) return;
  throw InputError{fmt::format(
      "the table has {} columns and {} rows, so it is neither a square matrix nor an edge list; "
      "take a data matrix to pca",
      order(), entries / order())};
}

std::optional<SquareShape> find_square(Lines rows, const ReadOptions& options) {
  const bool forced = options.format == FileFormat::square;
  const std::size_t width = rows.back().size();
  if (!forced && (options.format == FileFormat::edges || width < 2)) return std::nullopt;
  while (rows.front().size() + 1 < width) rows = rows.subspan(1);  // Titles.
  const Line& top = rows.front();
  const Lines below = rows.subspan(1);
  if (top.empty() || (!forced && (top.size() > width || ends_by_name(top)))) return std::nullopt;
  if (width > 2 && options.header != false) {
    if (labels_match(top, below, width)) return SquareShape{true, true, true};
    const bool unnamed_corner = top.front().empty() || top.size() + 1 == width;
    if (unnamed_corner && (forced ? top.front().empty() : is_matrix_after_labels(below, width)))
      return SquareShape{true, true, false};
  }

  const bool labelled =
      std::ranges::none_of(below,
                           [](const Line& row) { return row.empty() || is_number(row.front()); }) &&
      !below.empty();
  const bool header =
      options.header.value_or(numbers_name_columns(top, below, width) || !is_number(top.back()));
  if (forced) return SquareShape{header, labelled, header && labelled};
  if (labelled) {
    const bool square =
        !header && width > widest_edge && rows.size() < width && hold_numbers(rows, width, 1);
    return square && !options.unweighted ? std::optional{SquareShape{false, true}} : std::nullopt;
  }
  if (!is_matrix(header ? below : rows, width, header || options.unweighted)) return std::nullopt;
  return SquareShape{header, false};
}

std::unique_ptr<Format> open_square_table(Opening& opening, SquareShape square) {
  ReadOptions options = opening.options;
  options.header = square.header;
  options.totals = Totals::keep;
  options.notice = [](const std::string&) {};
  const Demand every_column;
  Opening table{opening.window, options, every_column, opening.name, opening.file};
  return std::make_unique<SquareTable>(sniff_table(table), square);
}

}  // namespace weir
