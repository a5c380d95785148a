#include "arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/engine/slices.hpp>
#include <weir/io/arrow/arrow_source.hpp>
#include <weir/io/cells/cells.hpp>

#include "session.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;
using Names = std::vector<std::string>;

struct Rows {
  std::size_t begin;
  std::size_t end;
};

/// Columns of one NumPy array, read where they lie. One dimension is one column.
class Block {
 public:
  explicit Block(const py::array& array)
      : data_{static_cast<const char*>(array.data())},
        rows_{static_cast<std::size_t>(array.shape(0))},
        width_{array.ndim() == 2 ? static_cast<std::size_t>(array.shape(1)) : 1},
        row_step_{array.strides(0)},
        column_step_{array.ndim() == 2 ? array.strides(1) : array.itemsize()},
        type_{array.dtype().kind(), static_cast<std::size_t>(array.itemsize()),
              array.dtype().byteorder() == '>'} {
    if (array.ndim() > 2 || !type_.supported())
      throw py::type_error{"expected real numbers in one or two dimensions"};
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t width() const { return width_; }

  [[nodiscard]] double rounding() const { return type_.rounding(); }

  [[nodiscard]] const char* at(std::size_t row, std::size_t column = 0) const {
    return data_ + static_cast<py::ssize_t>(row) * row_step_ +
           static_cast<py::ssize_t>(column) * column_step_;
  }

  [[nodiscard]] double number(std::size_t row, std::size_t column = 0, double origin = 0) const {
    if (!type_.is_double()) return type_.load_offset(at(row, column), origin);
    double value = 0;
    std::memcpy(&value, at(row, column), sizeof(value));
    return value - origin;
  }

  /// For native integers of 32 or 64 bits.
  [[nodiscard]] std::uint64_t id(std::size_t row) const {
    std::uint64_t value = 0;
    if (type_.bytes == 4) {
      std::memcpy(&value, at(row), 4);
    } else {
      std::memcpy(&value, at(row), 8);
    }
    return value;
  }

  [[nodiscard]] double origin(std::size_t column) const {
    const double first = rows_ > 0 && type_.kind != 'f' ? number(0, column) : 0;
    return std::abs(first) >= 0x1p53 ? origin_for(first, first) : 0;
  }

  /// Whether it is a table as batches hold one.
  [[nodiscard]] bool borrowable() const {
    return type_.is_double() && column_step_ == sizeof(double) &&
           row_step_ == column_step_ * static_cast<py::ssize_t>(width_) &&
           reinterpret_cast<std::uintptr_t>(data_) % alignof(double) == 0;
  }

  void load_row(std::size_t row, std::span<double> to) const {
    if (column_step_ == static_cast<py::ssize_t>(type_.bytes)) {
      type_.load(at(row), to);
      return;
    }
    for (std::size_t column = 0; column < width_; ++column) to[column] = number(row, column);
  }

  void copy_rows(Rows rows, double* to, std::size_t stride) const {
    const bool plain = type_.kind == 'f' || type_.bytes < sizeof(std::int64_t);
    if (plain && width_ > 1 && column_step_ == static_cast<py::ssize_t>(type_.bytes)) {
      for (std::size_t row = rows.begin; row < rows.end; ++row)
        type_.load(at(row), {to + (row - rows.begin) * stride, width_});
      return;
    }
    for (std::size_t column = 0; column < width_; ++column) {
      const double offset = origin(column);
      for (std::size_t row = rows.begin; row < rows.end; ++row)
        to[(row - rows.begin) * stride + column] = number(row, column, offset);
    }
  }

 private:
  const char* data_;
  std::size_t rows_;
  std::size_t width_;
  py::ssize_t row_step_;
  py::ssize_t column_step_;
  NumberType type_;
};

/// Where a slice that starts at a record ends, and its size in bytes.
using NextSlice =
    std::function<std::pair<std::size_t, std::size_t>(const Outlet&, std::size_t first)>;

/// `fill` runs on many slices at once. Even no records make one batch, which declares the size.
void take_slices(Intake& intake, Schema schema, std::size_t count, const NextSlice& next,
                 const std::function<void(Rows, Batch&)>& fill) {
  Names given = intake.read_options().given;
  if (schema.labels) std::erase(given, "layer");  // It has chosen this matrix of an AnnData.
  if (!given.empty()) throw OptionError{"`" + given.front() + "` has no effect on an array"};
  intake.take(
      Source{[&, shared = std::make_shared<const Schema>(std::move(schema))](Outlet& outlet) {
        std::size_t first = 0;
        do {
          const auto [end, bytes] = next(outlet, first);
          send_slice(outlet, bytes, [&fill, shared, rows = Rows{first, end}](Batch& batch) {
            batch.schema = shared;
            batch.first_record = rows.begin;
            fill(rows, batch);
          });
          first = end;
        } while (first < count && !outlet.stopping());
      }});
}

NextSlice even_slices(std::size_t count, std::size_t record_bytes) {
  return [=](const Outlet& outlet, std::size_t first) {
    const std::size_t records = std::min(records_per_slice(outlet, record_bytes), count - first);
    return std::pair{first + records, records * record_bytes};
  };
}

/// Arrays side by side. One with a name is a single column.
void push_table(Intake& intake, const std::vector<std::pair<py::array, std::string>>& parts) {
  Schema schema{.layout = Layout::table};
  std::vector<Block> blocks;
  for (const auto& [array, name] : parts) {
    const Block& block = blocks.emplace_back(array);
    if (block.rows() != blocks.front().rows())
      throw InputError{"the arrays differ in their number of rows"};
    for (std::size_t at = 0; at < block.width(); ++at)
      schema.columns.push_back({name.empty() ? numbered_column(schema.columns.size()) : name, false,
                                block.origin(at), block.rounding()});
  }
  const std::size_t width = schema.columns.size();
  if (width == 0) throw InputError{"there are no columns"};
  const std::size_t count = blocks.front().rows();
  if (count == 0) return;
  take_slices(intake, std::move(schema), count, even_slices(count, width * sizeof(double)),
              [&](Rows rows, Batch& batch) {
                const std::size_t cells = (rows.end - rows.begin) * width;
                if (blocks.size() == 1 && blocks.front().borrowable()) {
                  batch.borrowed = {reinterpret_cast<const double*>(blocks.front().at(rows.begin)),
                                    cells};
                  return;
                }
                batch.values.resize(cells);
                double* to = batch.values.data();
                for (const Block& block : blocks)
                  block.copy_rows(rows, std::exchange(to, to + block.width()), width);
              });
}

void take_sparse_rows(Intake& intake, Schema schema, const Block& starts, const Block& columns,
                      const Block& values) {
  schema.layout = Layout::sparse_rows;
  schema.rounding = values.rounding();
  const std::size_t count = starts.rows() - 1;
  const auto next = [&](const Outlet& outlet, std::size_t first) {
    const std::size_t most = records_per_slice(outlet, sizeof(Entry));
    const auto items_until = [&](std::size_t end) {
      return starts.id(end) - starts.id(first) + end - first;
    };
    std::size_t end = std::min(first + 1, count);
    while (end < count && items_until(end + 1) <= most) ++end;
    return std::pair{end, items_until(end) * sizeof(Entry)};
  };
  take_slices(intake, std::move(schema), count, next, [&](Rows rows, Batch& batch) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      for (std::uint64_t at = starts.id(row); at < starts.id(row + 1); ++at)
        batch.entries.push_back({row, columns.id(at), values.number(at)});
      batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
    }
  });
}

/// Compressed sparse rows.
void push_rows(Intake& intake, const py::array& starts, const py::array& columns,
               const py::array& values, std::uint64_t width, const Names& last_names) {
  Schema schema{.width = width};
  if (!last_names.empty()) schema.columns = numbered_columns(width - last_names.size());
  for (const std::string& name : last_names) schema.columns.push_back({name});
  take_sparse_rows(intake, std::move(schema), Block{starts}, Block{columns}, Block{values});
}

/// The names are copied, since a sink may ask for them later and on any thread.
Schema cells_schema(Names genes, Names cells) {
  make_names_unique(genes);
  Schema schema{.input = "the AnnData", .layout = Layout::sparse_rows, .width = genes.size()};
  auto each_cell = [cells = std::move(cells)](const Labels::TakeName& take) {
    for (std::size_t row = 0; row < cells.size(); ++row) take(row, cells[row]);
  };
  schema.labels = std::make_shared<Labels>(Labels{std::move(genes), std::move(each_cell)});
  return schema;
}

void push_sparse_cells(Intake& intake, const py::array& starts, const py::array& columns,
                       const py::array& values, Names genes, Names cells) {
  take_sparse_rows(intake, cells_schema(std::move(genes), std::move(cells)), Block{starts},
                   Block{columns}, Block{values});
}

/// As sparse rows, which is how the same matrix comes from a file.
void push_dense_cells(Intake& intake, const py::array& array, Names genes, Names cells) {
  const Block block{array};
  if (block.width() == 0) throw InputError{"there are no columns"};
  Schema schema = cells_schema(std::move(genes), std::move(cells));
  schema.rounding = block.rounding();
  take_slices(intake, std::move(schema), block.rows(),
              even_slices(block.rows(), block.width() * sizeof(Entry)),
              [&](Rows rows, Batch& batch) {
                std::vector<double> values(block.width());
                for (std::size_t row = rows.begin; row < rows.end; ++row) {
                  block.load_row(row, values);
                  for (std::size_t column = 0; column < values.size(); ++column) {
                    if (values[column] != 0) batch.entries.push_back({row, column, values[column]});
                  }
                  batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
                }
              });
}

/// Throws if the options do not suit cells and genes.
std::optional<std::string> layer_to_read(Intake& intake) {
  const ReadOptions options = intake.read_options();
  require_use_for_cells(options, {});
  return options.layer;
}

/// Pushes `count` entries, which `append` adds to a batch by position.
template <typename Append>
void push_each(Intake& intake, Schema schema, std::size_t count, const Append& append) {
  take_slices(intake, std::move(schema), count, even_slices(count, sizeof(Entry)),
              [&](Rows rows, Batch& batch) {
                for (std::size_t at = rows.begin; at < rows.end; ++at) append(at, batch);
                const auto is_finite = [](const Entry& entry) {
                  return std::isfinite(entry.value);
                };
                if (!all_finite(batch.imaginary) || !std::ranges::all_of(batch.entries, is_finite))
                  throw InputError{"the matrix holds NaN or infinity"};
              });
}

std::optional<Block> block_of(const std::optional<py::array>& array) {
  return array ? std::optional{Block{*array}} : std::nullopt;
}

Schema matrix_schema(const char* name, const Block& real, bool complex,
                     std::pair<std::uint64_t, std::uint64_t> shape) {
  return {.input = name,
          .complex = complex,
          .rows = shape.first,
          .width = shape.second,
          .rounding = real.rounding()};
}

void push_square(Intake& intake, const py::array& real_array,
                 const std::optional<py::array>& imaginary_array) {
  const Block real{real_array};
  const auto imaginary = block_of(imaginary_array);
  const std::size_t width = real.width();
  Schema schema = matrix_schema("the array", real, imaginary.has_value(), {real.rows(), width});
  schema.dense = true;
  push_each(intake, std::move(schema), real.rows() * width, [&](std::size_t at, Batch& batch) {
    batch.entries.push_back({at / width, at % width, real.number(at / width, at % width)});
    if (imaginary) batch.imaginary.push_back(imaginary->number(at / width, at % width));
  });
}

void push_entries(Intake& intake, const py::array& rows_array, const py::array& columns_array,
                  const py::array& real_array, const std::optional<py::array>& imaginary_array,
                  std::pair<std::uint64_t, std::uint64_t> shape) {
  const Block rows{rows_array};
  const Block columns{columns_array};
  const Block real{real_array};
  const auto imaginary = block_of(imaginary_array);
  push_each(intake, matrix_schema("the matrix", real, imaginary.has_value(), shape), real.rows(),
            [&](std::size_t at, Batch& batch) {
              batch.entries.push_back({rows.id(at), columns.id(at), real.number(at)});
              if (imaginary) batch.imaginary.push_back(imaginary->number(at));
            });
}

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

void push_arrow(Intake& intake, const py::capsule& stream,
                const std::vector<std::pair<Doubles, std::string>>& beside) {
  if (stream.name() == nullptr || std::string_view{stream.name()} != "arrow_array_stream")
    throw py::type_error{"expected an Arrow stream"};
  std::vector<SideColumn> columns;
  columns.reserve(beside.size());
  for (const auto& [values, name] : beside)
    columns.push_back({name, {values.data(), static_cast<std::size_t>(values.size())}});
  intake.take(open_arrow(stream.get_pointer<ArrowArrayStream>(), intake.read_options(),
                         std::move(columns)));
}

}  // namespace

void bind_arrays(py::module_& module) {
  module.def("push_table", push_table);
  module.def("push_rows", push_rows);
  module.def("push_sparse_cells", push_sparse_cells);
  module.def("push_dense_cells", push_dense_cells);
  module.def("layer_to_read", layer_to_read);
  module.def("push_square", push_square);
  module.def("push_entries", push_entries);
  module.def("push_arrow", push_arrow);
}

}  // namespace weir::python
