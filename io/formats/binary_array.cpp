#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/bytes/transpose.hpp>
#include <weir/io/formats/binary_array.hpp>

namespace weir {
namespace {

/// Records of one size, as many as the header declares.
class FixedRecords : public Format {
 public:
  FixedRecords(std::uint64_t count, std::size_t bytes, std::string_view unit)
      : count_{count}, unit_{unit} {
    record_bytes = bytes;
    text = false;
    divisible = false;
  }

  [[nodiscard]] std::size_t cut(std::string_view bytes) const override {
    return bytes.size() - bytes.size() % record_bytes;
  }

  void settle(Batch& batch, const Tally& before) override {
    if (batch.records() <= count_ - before.records) return;
    throw RecordError{count_ - before.records,
                      fmt::format("there are more than the {} {} declared", count_, unit_)};
  }

  void finish(Batch& /*batch*/, const Tally& total) override {
    if (total.records == count_) return;
    throw InputError{
        fmt::format("it ends after {} of the {} {} declared", total.records, count_, unit_)};
  }

 protected:
  std::size_t take(std::string_view bytes, std::size_t limit, Extent& done) const {
    const std::size_t records = std::min(limit, bytes.size() / record_bytes);
    done = {.bytes = records * record_bytes};
    return records;
  }

 private:
  std::uint64_t count_;
  std::string_view unit_;
};

class ArrayRows final : public FixedRecords {
 public:
  ArrayRows(Window& window, const ArrayShape& shape)
      : FixedRecords{shape.rows, shape.width * shape.type.bytes, "rows"}, type_{shape.type} {
    schema->layout = Layout::table;
    schema->rows = shape.rows;
    schema->width = shape.width;
    const bool any_row = window.require(record_bytes);
    if (!any_row) throw InputError{"it ends before its first row"};
    schema->columns = numbered_columns(shape.width);
    for (Column& column : schema->columns) column.rounding = type_.rounding();
    if (type_.kind == 'f' || type_.bytes < sizeof(std::int64_t)) return;
    std::vector<double> first(shape.width);
    type_.load(window.text().data(), first);
    for (std::size_t at = 0; at < first.size(); ++at) {
      if (std::abs(first[at]) >= 0x1p53)
        schema->columns[at].origin = origin_for(first[at], first[at]);
    }
  }

  // Doubles are used where they lie, so a parcel has room for more of them.
  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override {
    return std::max<std::size_t>(chunk * std::max<std::size_t>(type_.bytes / 2, 1) / record_bytes,
                                 1) *
           record_bytes;
  }

  [[nodiscard]] std::size_t weight(std::size_t bytes) const override {
    return bytes / std::max<std::size_t>(type_.bytes / 2, 1);
  }

  void parse(std::string_view bytes, std::size_t limit, Batch& batch, Extent& done) const override {
    const std::size_t width = schema->width;
    const std::size_t cells = take(bytes, limit, done) * width;
    if (type_.is_double()) {
      batch.borrowed = {reinterpret_cast<const double*>(bytes.data()), cells};
      return;
    }
    batch.values.resize(cells);
    type_.load(bytes.data(), batch.values);
    for (std::size_t column = 0; column < width; ++column) {
      const double origin = schema->columns[column].origin;
      if (origin != 0) {
        for (std::size_t at = column; at < cells; at += width) {
          batch.values[at] = type_.load_offset(bytes.data() + at * type_.bytes, origin);
        }
      }
    }
  }

 private:
  NumberType type_;
};

class ArrayEntries final : public FixedRecords {
 public:
  ArrayEntries(const ArrayShape& shape, bool transposed)
      : FixedRecords{shape.rows * shape.width, shape.type.bytes * (shape.complex ? 2 : 1),
                     "values"},
        shape_{shape},
        transposed_{transposed} {
    schema->complex = shape.complex;
    schema->dense = true;
    schema->rounding = shape.type.rounding();
    schema->rows = transposed ? shape.width : shape.rows;
    schema->width = transposed ? shape.rows : shape.width;
  }

  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override {
    return std::min(chunk, chunk / 4 * shape_.type.bytes);
  }

  void parse(std::string_view bytes, std::size_t limit, Batch& batch, Extent& done) const override {
    const std::size_t count = take(bytes, limit, done);
    const std::size_t parts = shape_.complex ? 2 : 1;
    std::array<double, 512> block{};
    batch.entries.resize(count);
    batch.imaginary.resize(shape_.complex ? count : 0);
    for (std::size_t first = 0; first < count; first += block.size() / parts) {
      const std::size_t size = std::min(block.size() / parts, count - first);
      const std::span values = std::span{block}.first(size * parts);
      shape_.type.load(bytes.data() + first * record_bytes, values);
      for (std::size_t at = 0; at < size; ++at)
        batch.entries[first + at].value = values[at * parts];
      if (shape_.complex) {
        for (std::size_t at = 0; at < size; ++at) batch.imaginary[first + at] = values[2 * at + 1];
      }
      if (all_finite(values)) continue;
      const auto bad =
          std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
      throw RecordError{first + static_cast<std::size_t>(bad - values.begin()) / parts,
                        "the value is not a finite number"};
    }
  }

  void settle(Batch& batch, const Tally& before) override {
    std::uint64_t outer = before.records / shape_.width;
    std::uint64_t inner = before.records % shape_.width;
    for (Entry& entry : batch.entries) {
      entry.row = transposed_ ? inner : outer;
      entry.column = transposed_ ? outer : inner;
      if (++inner == shape_.width) {
        inner = 0;
        ++outer;
      }
    }
    FixedRecords::settle(batch, before);
  }

 private:
  ArrayShape shape_;
  bool transposed_;
};

void replace_by_rows(Window& window, const ArrayShape& shape,
                     const std::shared_ptr<HeldMatrix>& held) {
  const auto read_at = [held](std::uint64_t offset, std::span<char> into) {
    held->read_at(offset, into);
  };
  window.replace(
      transpose({shape.rows, shape.width, shape.type.bytes, read_at}, window.allowance()));
}

void require_row_fits(const Window& window, const ArrayShape& shape) {
  const MemoryPlan& plan = window.allowance()->plan;
  if (shape.width <= plan.longest_record / shape.type.bytes) return;
  throw BudgetError{fmt::format("a row of {} numbers is longer than {}, the limit at `memory={}`",
                                shape.width, format_bytes(plan.longest_record),
                                format_bytes(plan.budget))};
}

}  // namespace

std::unique_ptr<Format> array_rows(Opening& opening, const ArrayShape& shape) {
  require_row_fits(opening.window, shape);
  return std::make_unique<ArrayRows>(opening.window, shape);
}

std::unique_ptr<Format> array_entries(const ArrayShape& shape, bool transposed) {
  return std::make_unique<ArrayEntries>(shape, transposed);
}

void turn_columns_into_rows(Opening& opening, const ArrayShape& shape) {
  Window& window = opening.window;
  require_row_fits(window, shape);
  const std::uint64_t bytes = shape.rows * shape.width * shape.type.bytes;
  if (opening.file) {
    const std::uint64_t start = window.skipped.bytes;
    if (opening.file->size() != start + bytes) {
      throw InputError{fmt::format("it has {} bytes where its header declares {}",
                                   opening.file->size(), start + bytes)};
    }
    const auto read_at = [file = opening.file, start](std::uint64_t offset, std::span<char> into) {
      file->read_at(start + offset, into);
    };
    window.replace(
        transpose({shape.rows, shape.width, shape.type.bytes, read_at}, window.allowance()));
    return;
  }
  const auto held = std::make_shared<HeldMatrix>(window.allowance(), bytes);
  for (bool more = true; more;) {
    more = window.require(window.allowance()->plan.chunk);
    held->append(window.text());
    window.skip(window.text().size());
  }
  replace_by_rows(window, shape, held);
}

std::unique_ptr<Format> hold_as_rows(Opening& opening, Format& columns) {
  Window& window = opening.window;
  ArrayShape shape{columns.schema->rows, columns.schema->width};
  const auto held =
      std::make_shared<HeldMatrix>(window.allowance(), shape.rows * shape.width * sizeof(double));
  Batch batch{.schema = columns.schema};
  Tally tally;
  for (auto line = window.peek_line(); line; line = window.peek_line()) {
    const std::string_view lines =
        window.text().substr(0, std::max(columns.cut(window.text()), line->size()));
    Extent done;
    batch.entries.clear();
    try {
      columns.parse(lines, no_limit, batch, done);
    } catch (const RecordError&) {
      window.skip(done.bytes);
      throw;
    }
    for (const Entry& entry : batch.entries)
      held->append({reinterpret_cast<const char*>(&entry.value), sizeof(double)});
    tally.add(batch);
    window.skip(lines.size());
  }
  columns.finish(batch, tally);
  if (opening.options.transpose) {
    // One long column keeps the order of the file, whose columns are the rows that are wanted.
    replace_by_rows(window, {shape.rows * shape.width, 1}, held);
    std::swap(shape.rows, shape.width);
  } else {
    require_row_fits(window, shape);
    replace_by_rows(window, shape, held);
  }
  return array_rows(opening, shape);
}

}  // namespace weir
