#include "arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <unordered_map>

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <weir/engine/columns.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/io/vertex_names.hpp>

#include "session.hpp"

namespace weir::python {
namespace {

namespace py = pybind11;
using Names = std::vector<std::string>;

constexpr std::size_t values_per_batch = 131072;
constexpr std::size_t entries_per_batch = 16384;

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
    type_.bytes == 4 ? std::memcpy(&value, at(row), 4) : std::memcpy(&value, at(row), 8);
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

  void copy_rows(Share rows, double* to, std::size_t stride) const {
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

/// The values, their names, any levels that they are positions in, and what was taken off them.
using Part = std::tuple<py::array, Names, std::optional<Names>, double>;

void push_table(Session& session, const std::vector<Part>& parts) {
  Schema schema{.layout = Layout::table};
  std::vector<Block> blocks;
  std::vector<std::vector<std::string>> levels;
  for (const auto& [array, names, part_levels, origin] : parts) {
    const Block& block = blocks.emplace_back(array);
    if (block.rows() != blocks.front().rows())
      throw InputError{"the arrays differ in their number of rows"};
    for (std::size_t at = 0; at < block.width(); ++at) {
      schema.columns.push_back(
          {names.empty() ? numbered_column(schema.columns.size()) : names.at(at),
           part_levels.has_value(), origin + block.origin(at)});
    }
    if (!part_levels) continue;
    levels.resize(schema.columns.size());
    levels.back() = *part_levels;
  }
  const std::size_t width = schema.columns.size();
  if (width == 0) throw InputError{"there are no columns"};
  std::size_t next = 0;
  session.push([&, shared = std::make_shared<const Schema>(std::move(schema))](Batch& batch) {
    const std::size_t count = std::min(values_per_batch / width + 1, blocks.front().rows() - next);
    batch.schema = shared;
    batch.levels = levels;
    if (blocks.size() == 1 && blocks.front().borrowable()) {
      batch.borrowed = {reinterpret_cast<const double*>(blocks.front().at(next)), count * width};
    } else {
      batch.values.resize(count * width);
      const std::size_t tasks = std::min(count, count * width / 16384 + 1);
      parallel_for(tasks, [&](std::size_t task) {
        Share rows{count, task, tasks};
        double* to = batch.values.data() + rows.begin * width;
        rows.begin += next;
        rows.end += next;
        for (const Block& block : blocks)
          block.copy_rows(rows, std::exchange(to, to + block.width()), width);
      });
    }
    batch.finite = all_finite(batch.table());
    next += count;
    return count > 0;
  });
}

/// Compressed sparse rows.
void push_rows(Session& session, const py::array& starts_array, const py::array& columns_array,
               const py::array& values_array, std::uint64_t width, const Names& last_names) {
  const Block starts{starts_array};
  const Block columns{columns_array};
  const Block values{values_array};
  Schema schema{.layout = Layout::sparse_rows, .width = width};
  if (!last_names.empty()) schema.columns = numbered_columns(width - last_names.size());
  for (const std::string& name : last_names) schema.columns.push_back({name});
  std::size_t row = 0;
  session.push([&, shared = std::make_shared<const Schema>(std::move(schema))](Batch& batch) {
    batch.schema = shared;
    for (; row + 1 < starts.rows() &&
           batch.entries.size() + batch.row_ends.size() < entries_per_batch;
         ++row) {
      for (std::uint64_t at = starts.id(row); at < starts.id(row + 1); ++at)
        batch.entries.push_back({row, columns.id(at), values.number(at)});
      batch.row_ends.push_back(static_cast<std::uint32_t>(batch.entries.size()));
    }
    return !batch.row_ends.empty();
  });
}

/// Pushes `count` entries, which `append` adds to a batch by position.
template <typename Append>
void push_each(Session& session, Schema schema, std::size_t count, const Append& append) {
  std::size_t next = 0;
  bool begun = false;
  session.push([&, shared = std::make_shared<const Schema>(std::move(schema))](Batch& batch) {
    batch.schema = shared;
    for (; next < count && batch.entries.size() < entries_per_batch; ++next) append(next, batch);
    if (!all_finite(batch.imaginary) || !std::ranges::all_of(batch.entries, [](const Entry& entry) {
          return std::isfinite(entry.value);
        })) {
      throw InputError{"the matrix holds NaN or infinity"};
    }
    return !std::exchange(begun, true) || !batch.entries.empty();
  });
}

std::optional<Block> block_of(const std::optional<py::array>& array) {
  return array ? std::optional{Block{*array}} : std::nullopt;
}

void push_square(Session& session, const py::array& real_array,
                 const std::optional<py::array>& imaginary_array) {
  const Block real{real_array};
  const auto imaginary = block_of(imaginary_array);
  const std::size_t width = real.width();
  push_each(
      session,
      {.input = "the array",
       .complex = imaginary.has_value(),
       .dense = true,
       .rows = real.rows(),
       .width = width},
      real.rows() * width, [&](std::size_t at, Batch& batch) {
        batch.entries.push_back({at / width, at % width, real.number(at / width, at % width)});
        if (imaginary) batch.imaginary.push_back(imaginary->number(at / width, at % width));
      });
}

/// Without a shape it is an edge list, whose ids are positions in `names` if there are any.
void push_entries(Session& session, const py::array& rows_array, const py::array& columns_array,
                  const py::array& real_array, const std::optional<py::array>& imaginary_array,
                  std::optional<std::pair<std::uint64_t, std::uint64_t>> shape,
                  const Names& names) {
  const Block rows{rows_array};
  const Block columns{columns_array};
  const Block real{real_array};
  const auto imaginary = block_of(imaginary_array);
  Schema schema{.input = "the matrix",
                .symmetry = shape ? Symmetry::general : Symmetry::edge_list,
                .complex = imaginary.has_value(),
                .named = !names.empty()};
  if (shape) std::tie(schema.rows, schema.width) = *shape;
  push_each(session, std::move(schema), real.rows(), [&](std::size_t at, Batch& batch) {
    const auto vertex = [&](const Block& ids) {
      return names.empty() ? ids.id(at) : vertex_id(batch.names.emplace_back(names.at(ids.id(at))));
    };
    batch.entries.push_back({vertex(rows), vertex(columns), real.number(at)});
    if (imaginary) batch.imaginary.push_back(imaginary->number(at));
  });
}

/// Positions among the distinct strings of a list, with NaN for what is no string.
std::pair<py::array_t<double>, Names> factorize(const py::list& items) {
  py::array_t<double> codes{static_cast<py::ssize_t>(items.size())};
  std::unordered_map<std::string_view, double> known;
  Names levels;
  double* code = codes.mutable_data();
  for (const py::handle item : items) {
    *code = std::numeric_limits<double>::quiet_NaN();
    if (py::isinstance<py::str>(item)) {
      const auto [found, fresh] =
          known.try_emplace(item.cast<std::string_view>(), static_cast<double>(levels.size()));
      if (fresh) levels.emplace_back(found->first);
      *code = found->second;
    }
    ++code;
  }
  return {codes, levels};
}

}  // namespace

void bind_arrays(py::module_& module) {
  module.def("push_table", push_table);
  module.def("push_rows", push_rows);
  module.def("push_square", push_square);
  module.def("push_entries", push_entries);
  module.def("factorize", factorize);
}

}  // namespace weir::python
