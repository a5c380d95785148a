#include <algorithm>
#include <cstring>

#include <weir/engine/memory.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/store/table_block.hpp>

namespace weir {
namespace {

// Rows of this size stay in the cache while their columns are gone through one by one.
constexpr std::size_t usual_table_bytes = 128_KiB;
constexpr std::size_t least_table_rows = 16;
// So many values tell most columns that no narrow form will do.
constexpr std::size_t telling_values = 4;

/// The first four hold whole steps from the column's base.
enum class ColumnForm : std::uint8_t { constant, steps8, steps16, steps32, single, full };
constexpr std::array<std::size_t, 6> bytes_of_form{0, 1, 2, 4, 4, 8};

/// One for each column follows the block's header.
struct ColumnHeader {
  double base;
  std::uint32_t offset;  // Of the values in the block; a multiple of 8.
  std::uint32_t form;
};

ColumnHeader column_header(std::span<const std::byte> block, Index column) {
  ColumnHeader header{};
  std::memcpy(&header, &block[sizeof(BlockHeader) + to_size(column) * sizeof(header)],
              sizeof(header));
  return header;
}

bool is_whole(double value) { return std::nearbyint(value) == value; }

std::pair<ColumnForm, double> form_of_column(std::span<const double> values) {
  const std::span first_few = values.first(std::min(values.size(), telling_values));
  if (std::ranges::all_of(first_few, [&](double value) { return is_whole(value - values[0]); })) {
    const double lowest = as_vector(values).minCoeff();
    const double range = as_vector(values).maxCoeff() - lowest;
    if (range == 0) return {ColumnForm::constant, lowest};
    if (range <= std::numeric_limits<std::int32_t>::max()) {
      std::size_t lost = 0;
      for (const double value : values)
        lost += lowest + static_cast<std::int32_t>(value - lowest) == value ? 0 : 1;
      if (lost == 0 && range < 0x1p8) return {ColumnForm::steps8, lowest};
      if (lost == 0) return {range < 0x1p16 ? ColumnForm::steps16 : ColumnForm::steps32, lowest};
    }
  }
  return {std::ranges::all_of(values, fits_float) ? ColumnForm::single : ColumnForm::full, 0};
}

/// Calls `visit` with the bytes as an array of the form's type. `Byte` may be const.
template <typename Byte, typename Visit>
void as_form(ColumnForm form, Byte* bytes, const Visit& visit) {
  const auto as = [&]<typename T>(T /*tag*/) {
    visit(reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(bytes));
  };
  if (form == ColumnForm::steps8) as(std::uint8_t{});
  if (form == ColumnForm::steps16) as(std::uint16_t{});
  if (form == ColumnForm::steps32) as(std::int32_t{});
  if (form == ColumnForm::single) as(float{});
  if (form == ColumnForm::full) as(double{});
}

void encode_one_table(const MatrixIn& rows, Buffer<double>& column, Buffer<std::byte>& out) {
  const std::size_t start = out.size();
  const auto count = to_size(rows.cols());
  std::size_t size = sizeof(BlockHeader) + to_size(rows.rows()) * sizeof(ColumnHeader);
  out.resize(start + size + to_size(rows.size()) * sizeof(double));
  std::byte* const block = &out[start];
  const std::span values = at_least(column, count);
  for (Index at = 0; at < rows.rows(); ++at) {
    as_vector(values) = rows.row(at);
    const std::pair<ColumnForm, double> narrow = form_of_column(values);
    const double base = narrow.second;
    const ColumnHeader header{base, static_cast<std::uint32_t>(size),
                              static_cast<std::uint32_t>(narrow.first)};
    std::memcpy(block + sizeof(BlockHeader) + to_size(at) * sizeof(header), &header,
                sizeof(header));
    const std::size_t words = (count * bytes_of_form.at(header.form) + 7) / 8;
    if (words > 0) std::memset(block + size + 8 * (words - 1), 0, 8);
    as_form(narrow.first, block + size, [values, base]<typename T>(T* into) {
      for (std::size_t row = 0; row < values.size(); ++row)
        into[row] = static_cast<T>(values[row] - base);
    });
    size += 8 * words;
  }
  const BlockHeader header{.bytes = static_cast<std::uint32_t>(size),
                           .count = static_cast<std::uint32_t>(count),
                           .highest_column = to_size(rows.rows()) - 1,
                           .positions = Positions::table};
  std::memcpy(block, &header, sizeof(header));
  out.resize(start + size);
}

}  // namespace

std::size_t rows_in_table_block(std::size_t columns) {
  const std::size_t headers = sizeof(BlockHeader) + columns * sizeof(ColumnHeader);
  const std::size_t row = columns * sizeof(double);
  if (headers + row > most_block_bytes) throw BudgetError{"the rows are too wide to be kept"};
  return std::min(std::max(usual_table_bytes / row, least_table_rows),
                  (most_block_bytes - headers) / row);
}

void encode_table(const MatrixIn& rows, Buffer<std::byte>& out) {
  const Index most = to_index(rows_in_table_block(to_size(rows.rows())));
  Buffer<double> column;
  for (Index first = 0; first < rows.cols(); first += most) {
    const MatrixIn some = rows.middleCols(first, std::min(most, rows.cols() - first));
    run_widest([&] { encode_one_table(some, column, out); });
  }
}

void TableBlock::check() const {
  const std::size_t most_columns = (bytes_.size() - sizeof(BlockHeader)) / sizeof(ColumnHeader);
  Snapshot::expect(header_.positions == Positions::table && header_.highest_column < most_columns &&
                       header_.count > 0 &&
                       header_.count <= rows_in_table_block(to_size(columns())),
                   "store");
  for (Index at = 0; at < columns(); ++at) {
    const ColumnHeader column = column_header(bytes_, at);
    Snapshot::expect(
        column.form < bytes_of_form.size() && column.offset % 8 == 0 &&
            column.offset + header_.count * bytes_of_form.at(column.form) <= bytes_.size(),
        "store");
  }
}

void TableBlock::decode(Index column, Index first, Values into) const {
  const ColumnHeader header = column_header(bytes_, column);
  const auto form = static_cast<ColumnForm>(header.form);
  if (form == ColumnForm::constant) into.setConstant(header.base);
  double* const out = into.data();
  const Index stride = into.innerStride();
  const Index count = into.size();
  as_form(form, bytes_.data() + header.offset, [=](const auto* values) {
    for (Index row = 0; row < count; ++row) out[row * stride] = header.base + values[first + row];
  });
}

void TableBlock::decode(Matrix& rows) const {
  rows.resize(columns(), this->rows());
  for (Index column = 0; column < columns(); ++column) decode(column, 0, rows.row(column));
}

}  // namespace weir
