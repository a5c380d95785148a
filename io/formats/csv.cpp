#include <algorithm>
#include <limits>
#include <unordered_map>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/csv_columns.hpp>
#include <weir/io/formats/csv_sniff.hpp>
#include <weir/io/text/scan.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// Thrown where a column of ids that seemed to hold whole numbers has other text.
struct TextId : std::exception {};

/// How the fields of a row are read.
struct FieldPlan {
  /// From each field on, how many in a row are plain numbers.
  std::vector<std::size_t> runs;
  std::vector<std::uint8_t> is_numeric_id;
};

/// Parses one stretch of rows, field by field.
class RowParser {
 public:
  RowParser(const TableShape& shape, const FieldPlan& plan, std::string_view text, Batch& batch)
      : shape_{shape},
        runs_{plan.runs},
        is_numeric_id_{plan.is_numeric_id},
        text_{text},
        rest_{text},
        batch_{batch},
        kept_{batch.schema->columns.size()} {}

  Extent parse(std::size_t limit) {
    const std::size_t size = rest_.size();
    const std::size_t width = shape_.columns.size();
    // Every field but the last of the text takes a byte for its separator at least.
    batch_.values.resize((size / width + 2) * kept_);
    out_ = batch_.values.data();
    limit = std::min(limit, size);
    while (field_ > 0 || !rest_.empty()) {
      if (rows_ < limit) scan_ids();
      if (scan(limit)) continue;
      if (field_ == 0) {
        skip_other_lines();
        if (rest_.empty() || rows_ == limit) break;
      }
      take_field();
    }
    batch_.values.resize(rows_ * kept_);
    return {size - rest_.size(), rows_ + extra_lines_, skipped_lines_};
  }

 private:
  /// Reads on as long as the fields are ids that are followed by a separator.
  void scan_ids() {
    const char separator = shape_.dialect.separator;
    while (is_numeric_id_[field_] != 0 && field_ + 1 < shape_.columns.size() && separator != ' ') {
      std::string_view after = rest_;
      const std::optional<double> id = take_plain_id(after);
      if (!id || after.size() < 2 || after.front() != separator) return;
      rest_ = after.substr(1);
      *out_++ = *id;
      ++field_;
    }
  }

  /// Returns whether it has read all that it was asked to.
  bool scan(std::size_t limit) {
    const std::size_t width = shape_.columns.size();
    if (runs_[field_] == 0 || rows_ == limit) return false;
    // A table of nothing but plain numbers is scanned across its rows.
    const std::size_t most = runs_[0] == width ? (limit - rows_) * width - field_ : runs_[field_];
    const char* next = rest_.data();
    const std::size_t count =
        scan_fields(next, next + rest_.size(), {shape_.dialect.separator, shape_.dialect.point},
                    field_, width, out_, most);
    rest_.remove_prefix(static_cast<std::size_t>(next - rest_.data()));
    out_ += count;
    field_ += count;
    if (field_ >= width) {
      rows_ += field_ / width;
      field_ %= width;
    }
    return count == most;
  }

  /// Empty rows, comments, and the header where files were joined end to end.
  void skip_other_lines() {
    while (!rest_.empty() && (!is_digit(rest_.front()))) {
      std::string_view after = rest_;
      std::string_view whole = take_line(after);
      if (whole.starts_with(byte_order_mark)) whole.remove_prefix(byte_order_mark.size());
      const std::string_view line = trim(whole);
      const bool header = !line.empty() && line == shape_.header_line;
      if (!header && !is_comment_line(line) && !is_spare_line(whole)) return;
      rest_ = after;
      ++extra_lines_;
      ++skipped_lines_;
    }
  }

  [[nodiscard]] bool has_all_cells(std::string_view line) const {
    const auto separators = std::ranges::count(line, shape_.dialect.separator);
    return static_cast<std::size_t>(separators) + 1 >= shape_.columns.size();
  }

  [[nodiscard]] bool is_comment_line(std::string_view line) const {
    if (!line.starts_with('#') || starts_with_error_cell(line)) return false;
    const char separator = shape_.dialect.separator;
    const std::size_t end = line.find(separator);
    if (separator != ' ' && is_error_cell(line.substr(0, end)) && has_all_cells(line)) return false;
    return runs_[0] > 0 || end == npos;
  }

  /// An empty line, unless it is a row of missing values that has to keep its place.
  [[nodiscard]] bool is_spare_line(std::string_view line) const {
    constexpr char end_of_file = '\x1a';
    const char separator = shape_.dialect.separator;
    const auto filler = [&](char letter) {
      return letter == separator || is_blank(letter) || letter == '\n' || letter == end_of_file;
    };
    if (!std::ranges::all_of(line, filler)) return false;
    return !shape_.keeps_empty_rows || separator == ' ' || !has_all_cells(line) ||
           line.find(end_of_file) != npos;
  }

  void take_field() {
    const std::size_t width = shape_.columns.size();
    const std::size_t at = field_;
    Cell cell = next_cell();
    if (shape_.totals.suspects(cell.text) && shape_.totals.skips(cell.text, line_of(cell), rows_)) {
      skip_row(cell);
      return;
    }
    std::size_t fields = ++field_;
    // Spreadsheets pad rows with empty cells.
    for (Cell last = cell; field_ == width && !last.ends_row; cell.ends_row = last.ends_row) {
      last = next_cell();
      if (!last.text.empty() || fields > width) ++fields;
    }
    if (cell.ends_row && fields != width) {
      throw RecordError{rows_, fmt::format("the row has {} column{} where {} belong", fields,
                                           fields == 1 ? "" : "s", width)};
    }
    if (shape_.used[at]) {
      *out_ = value(at, cell);
      ++out_;
    }
    if (cell.ends_row) {
      field_ = 0;
      ++rows_;
    }
  }

  [[nodiscard]] std::vector<std::string_view> line_of(const Cell& cell) const {
    const auto offset = static_cast<std::size_t>(cell.text.data() - text_.data());
    std::string_view rest = text_.substr(text_.rfind('\n', offset) + 1);
    std::vector<std::string_view> cells;
    split_fields(trim(take_line(rest)), shape_.dialect.separator, cells);
    return cells;
  }

  void skip_row(Cell cell) {
    while (!cell.ends_row) cell = next_cell();
    out_ = batch_.values.data() + rows_ * kept_;
    field_ = 0;
    ++extra_lines_;
    ++skipped_lines_;
  }

  Cell next_cell() {
    try {
      return take_cell(rest_, shape_.dialect.separator, extra_lines_);
    } catch (const InputError& error) {
      throw RecordError{rows_, error.what()};
    }
  }

  double value(std::size_t at, const Cell& cell) {
    if (is_numeric_id_[at] != 0) return numeric_id(cell.text);
    return shape_.columns[at].categorical ? level(at, cell) : number(at, cell.text);
  }

  static double numeric_id(std::string_view text) {
    std::string_view rest = text;
    const std::optional<double> id = take_plain_id(rest);
    if (id && rest.empty()) return *id;
    if (is_missing(text)) return missing;
    throw TextId{};
  }

  [[nodiscard]] double number(std::size_t at, std::string_view text) const {
    if (is_missing(text, shape_.missing)) return missing;
    return require_value(text, shape_.columns[at], shape_.dialect, {rows_, at});
  }

  double level(std::size_t at, const Cell& cell) {
    const auto kept = static_cast<std::size_t>(out_ - batch_.values.data()) - rows_ * kept_;
    codes_.resize(shape_.columns.size());
    const auto [found, fresh] = codes_[at].try_emplace(cell.text, missing);
    if (fresh && !is_missing(cell.text, shape_.missing)) {
      batch_.levels.resize(kept_);
      found->second = static_cast<double>(batch_.levels[kept].size());
      batch_.levels[kept].push_back(cell.unescaped());
    }
    return found->second;
  }

  const TableShape& shape_;
  std::span<const std::size_t> runs_;
  std::span<const std::uint8_t> is_numeric_id_;
  std::string_view text_;
  std::string_view rest_;
  Batch& batch_;
  std::size_t kept_;
  double* out_ = nullptr;
  std::size_t field_ = 0;
  std::size_t rows_ = 0;
  std::uint64_t extra_lines_ = 0;
  std::uint64_t skipped_lines_ = 0;
  std::vector<std::unordered_map<std::string_view, double>> codes_;
};

class Csv final : public Format {
 public:
  explicit Csv(TableShape shape) : shape_{std::move(shape)} {
    std::vector<std::size_t> runs(shape_.columns.size() + 1);
    schema->layout = Layout::table;
    if (!shape_.has_rows) schema->typing = Schema::Typing::unknown;
    header_lines = shape_.header_lines;
    divisible = !shape_.has_line_breaks;
    for (std::size_t at = 0; at < shape_.columns.size(); ++at) {
      field_names.push_back(shape_.columns[at].name);
      if (shape_.used[at]) schema->columns.push_back(shape_.columns[at]);
    }
    if (schema->columns.empty()) throw InputError{"it has no columns"};
    for (std::size_t at = shape_.columns.size(); at-- > 0;) {
      const Column& column = shape_.columns[at];
      // The vectorised scan knows only the usual marks of a missing value.
      if (shape_.used[at] && !column.categorical && column.origin == 0 && !shape_.missing)
        runs[at] = runs[at + 1] + 1;
    }
    plan_ = with_text_ids_ = {runs, std::vector<std::uint8_t>(shape_.columns.size())};
    for (const std::size_t at : shape_.numeric_ids) {
      plan_.is_numeric_id[at] = 1;
      schema->columns[find_column(schema->columns, shape_.columns[at].name)].categorical = false;
    }
  }

  [[nodiscard]] std::size_t cut(std::string_view text) const override {
    return whole_rows(text, shape_.dialect.separator);
  }

  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override {
    try {
      done = RowParser{shape_, plan_, text, batch}.parse(limit);
    } catch (const TextId&) {
      const auto with_text = std::make_shared<Schema>(*schema);
      for (const std::size_t at : shape_.numeric_ids)
        with_text->columns[find_column(schema->columns, shape_.columns[at].name)].categorical =
            true;
      batch.schema = with_text;
      batch.levels.clear();
      done = RowParser{shape_, with_text_ids_, text, batch}.parse(limit);
    }
  }

 private:
  TableShape shape_;
  FieldPlan plan_;
  FieldPlan with_text_ids_;
};

}  // namespace

std::unique_ptr<Format> make_csv(TableShape shape) {
  return std::make_unique<Csv>(std::move(shape));
}

std::unique_ptr<Format> open_csv(Opening& opening) { return make_csv(sniff_table(opening)); }

}  // namespace weir
