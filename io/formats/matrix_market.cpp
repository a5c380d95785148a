#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

using Words = std::span<const std::string_view>;

/// What the coordinate and array forms share: values, and a declared number of entries.
class MatrixMarket : public EntryLines {
 public:
  void settle(Batch& batch, const Tally& before) override {
    const std::uint64_t declared = declared_entries.value_or(no_limit);
    if (batch.entries.size() > declared - before.entries) {
      throw RecordError{declared - before.entries,
                        fmt::format("there are more than the {} entries declared", declared)};
    }
  }

  void finish(Batch& /*batch*/, const Tally& total) override {
    if (declared_entries && total.entries != *declared_entries) {
      throw InputError{fmt::format("it ends after {} of the {} entries declared", total.entries,
                                   *declared_entries)};
    }
  }

 protected:
  void append(Entry entry, Words values, Batch& batch) const {
    if (!values.empty()) entry.value = require_point_number(values[0]);
    if (schema->complex) batch.imaginary.push_back(require_point_number(values[1]));
    batch.entries.push_back(entry);
  }

  static void require_fields(Words fields, std::size_t count) {
    if (fields.size() != count) {
      throw InputError{fmt::format("{} fields where {} belong", fields.size(), count)};
    }
  }
};

class Coordinates final : public MatrixMarket {
 public:
  Coordinates(const Schema& declared, std::size_t values, std::string_view first_line)
      : values_{values} {
    *schema = declared;
    scanned_values_ = values;
    if (first_line.find('\t') != std::string_view::npos) syntax_.separator = '\t';
  }

  void settle(Batch& batch, const Tally& before) override {
    std::exception_ptr too_many;
    try {
      MatrixMarket::settle(batch, before);
    } catch (const RecordError& error) {
      batch.truncate(error.record());
      too_many = std::current_exception();
    }
    if (schema->symmetry != Symmetry::general) require_one_triangle(batch.entries);
    if (too_many) std::rethrow_exception(too_many);
  }

 private:
  // Either triangle is taken, but entries in both would be counted twice.
  void require_one_triangle(std::span<const Entry> entries) {
    if (triangle == Triangle::unknown) {
      const auto first =
          std::ranges::find_if(entries, [](const Entry& e) { return e.row != e.column; });
      if (first == entries.end()) return;
      triangle = first->row < first->column ? Triangle::upper : Triangle::lower;
    }
    const auto stray =
        std::ranges::find_if(entries, [upper = triangle == Triangle::upper](const Entry& entry) {
          return upper ? entry.row > entry.column : entry.row < entry.column;
        });
    if (stray != entries.end())
      throw RecordError{static_cast<std::size_t>(stray - entries.begin()), both_triangles};
  }

  void scan(const char*& text, const char* end, std::size_t most, Batch& batch) const override {
    const char* const start = text;
    const std::size_t before = batch.entries.size();
    EntryLines::scan(text, end, most, batch);
    const auto scanned = std::span{batch.entries}.subspan(before);
    const auto outside = std::ranges::find_if(
        scanned, [rows = schema->rows, width = schema->width](const Entry& entry) {
          return entry.row - 1 >= rows || entry.column - 1 >= width;
        });
    if (outside == scanned.end()) return;
    // Stopping short of that entry leaves it to parse_line, which says what is wrong.
    batch.entries.resize(before);
    EntryLines::scan(text = start, end, static_cast<std::size_t>(outside - scanned.begin()), batch);
  }

  static std::uint64_t index(std::string_view field, std::uint64_t size, std::string_view axis) {
    const auto id = parse_id(field);
    if (!id) throw InputError{fmt::format("{} is not a {} index", quote(field), axis)};
    if (*id - 1 >= size) {
      throw InputError{fmt::format("{} index {} is out of the range 1 to {}", axis, *id, size)};
    }
    return *id;
  }

  void parse_line(Words fields, Batch& batch) const override {
    require_fields(fields, 2 + values_);
    append({index(fields[0], schema->rows, "row"), index(fields[1], schema->width, "column"), 1},
           fields.subspan(2), batch);
  }

  std::size_t values_;
};

/// Values column by column; of the lower triangle only, unless the matrix is general.
class Array final : public MatrixMarket {
 public:
  explicit Array(const Schema& declared) {
    *schema = declared;
    schema->dense = true;
    divisible = false;
    next_ = {first_row(1), 1, 0};
  }

  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override { return chunk / 2; }

  void settle(Batch& batch, const Tally& before) override {
    // After a resume, the positions of the entries already taken are still to be passed.
    while (placed_ < before.entries) advance();
    const std::uint64_t room = declared_entries.value_or(0) - before.entries;
    for (std::size_t at = 0; at < batch.entries.size() && at < room; ++at, advance()) {
      batch.entries[at].row = next_.row;
      batch.entries[at].column = next_.column;
    }
    MatrixMarket::settle(batch, before);
  }

 private:
  [[nodiscard]] std::uint64_t first_row(std::uint64_t column) const {
    if (schema->symmetry == Symmetry::general) return 1;
    return schema->symmetry == Symmetry::skew ? column + 1 : column;
  }

  void advance() {
    ++placed_;
    if (++next_.row > schema->rows) next_.row = first_row(++next_.column);
  }

  void scan(const char*& text, const char* end, std::size_t most, Batch& batch) const override {
    const std::size_t parts = schema->complex ? 2 : 1;
    std::array<double, 256> values{};
    for (std::size_t lines = 1; lines > 0; most -= lines) {
      const char* next = text;
      const auto read = [&](std::size_t count) {
        return scan_fields(next = text, end, syntax_, 0, parts, values.data(), count);
      };
      const std::span found =
          std::span{values}.first(read(std::min(most, values.size() / parts) * parts));
      const auto missing =
          std::ranges::find_if(found, [](double value) { return std::isnan(value); });
      lines = static_cast<std::size_t>(missing - found.begin()) / parts;
      if (lines * parts < found.size()) read(lines * parts);
      text = next;
      for (std::size_t line = 0; line < lines; ++line) {
        batch.entries.push_back({0, 0, values[line * parts]});
        if (schema->complex) batch.imaginary.push_back(values[line * parts + 1]);
      }
    }
  }

  void parse_line(Words fields, Batch& batch) const override {
    require_fields(fields, schema->complex ? 2 : 1);
    append({}, fields, batch);
  }

  Entry next_{};
  std::uint64_t placed_ = 0;
};

/// The next line that is neither blank nor a comment, left unread.
std::optional<std::string_view> peek_content(Window& window) {
  auto line = window.peek_line();
  for (; line && (trim(*line).empty() || is_comment(trim(*line))); line = window.peek_line()) {
    window.skip(line->size());
  }
  return line;
}

std::vector<std::uint64_t> read_sizes(Window& window, std::size_t count, std::string_view meaning) {
  const auto line = peek_content(window);
  if (!line) throw InputError{fmt::format("it ends before the line that gives {}", meaning)};
  std::vector<std::string_view> fields;
  split_fields(trim(*line), ' ', fields);
  std::vector<std::uint64_t> sizes;
  for (const std::string_view field : fields) {
    if (const auto size = parse_id(field)) sizes.push_back(*size);
  }
  if (fields.size() != count || sizes.size() != count) {
    throw InputError{fmt::format("{} does not give {}", quote(trim(*line)), meaning)};
  }
  window.skip(line->size());
  return sizes;
}

std::size_t choose(std::string_view word, std::initializer_list<std::string_view> choices) {
  const auto* const found = std::ranges::find(choices, lowercase(word));
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string listed;
  for (const std::string_view choice : choices) listed += fmt::format(" {}", quote(choice));
  throw InputError{
      fmt::format("the Matrix Market banner has {} where one of{} belongs", quote(word), listed)};
}

std::unique_ptr<Format> open_coordinates(Window& window, const Schema& declared, std::size_t values,
                                         std::uint64_t count) {
  const std::string_view in_view = window.text();
  auto format =
      std::make_unique<Coordinates>(declared, values, in_view.substr(0, in_view.find('\n')));
  format->declared_entries = count;
  format->header_lines = window.skipped.lines;
  format->schema->dense = count / std::max<std::uint64_t>(declared.rows, 1) >= declared.width / 8;
  return format;
}

std::uint64_t count_array_entries(const Schema& declared) {
  std::uint64_t count = 0;
  if (__builtin_mul_overflow(declared.rows, declared.width, &count) || count >> 60U != 0) {
    throw InputError{"the declared array has more than 2^60 entries"};
  }
  if (declared.symmetry == Symmetry::general) return count;
  return (declared.symmetry == Symmetry::skew ? count - declared.rows : count + declared.rows) / 2;
}

}  // namespace

std::unique_ptr<Format> open_matrix_market(Opening& opening) {
  Window& window = opening.window;
  const std::string_view banner = window.peek_line().value_or("");
  std::string_view words = trim(banner);
  choose(take_word(words), {"%%matrixmarket", "%matrixmarket"});
  choose(take_word(words), {"matrix"});
  const bool array = choose(take_word(words), {"coordinate", "array"}) == 1;
  const std::size_t field = choose(
      take_word(words), {"pattern", "complex", "real", "double", "integer", "unsigned-integer"});
  Schema declared{.complex = field == 1, .first_id = 1};
  declared.symmetry = static_cast<Symmetry>(
      choose(take_word(words), {"general", "symmetric", "hermitian", "skew-symmetric"}));
  if (array && field == 0) throw InputError{"an array cannot have the field 'pattern'"};
  window.skip(banner.size());

  const auto sizes = array ? read_sizes(window, 2, "the rows and columns")
                           : read_sizes(window, 3, "the rows, columns and entries");
  declared.rows = sizes[0];
  declared.width = sizes[1];
  if (declared.rows == 0 || declared.width == 0)
    throw InputError{"the matrix has no rows or no columns"};
  if (declared.symmetry != Symmetry::general && declared.rows != declared.width) {
    throw InputError{"the banner promises a symmetry, but the matrix is not square"};
  }
  const Records records = opening.demand.records;
  const bool as_rows = records == Records::rows || records == Records::rows_or_entries;
  if (as_rows && (declared.complex || declared.symmetry != Symmetry::general)) {
    throw InputError{"a table of rows must be a real, general matrix"};
  }
  if (!array) {
    const std::size_t values = field == 0 ? 0 : 1 + static_cast<std::size_t>(declared.complex);
    return open_coordinates(window, declared, values, sizes[2]);
  }
  auto format = std::make_unique<Array>(declared);
  format->declared_entries = count_array_entries(declared);
  format->header_lines = window.skipped.lines;
  if (as_rows) return hold_as_rows(opening, *format);
  return format;
}

std::unique_ptr<Format> open_uci(Opening& opening) {
  Window& window = opening.window;
  Schema declared{.first_id = 1};
  declared.rows = read_sizes(window, 1, "the number of documents")[0];
  declared.width = read_sizes(window, 1, "the number of words")[0];
  return open_coordinates(window, declared, 1, read_sizes(window, 1, "the number of entries")[0]);
}

}  // namespace weir
