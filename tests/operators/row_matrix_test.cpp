#include <algorithm>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/store/arrangement.hpp>

#include "eigen_support.hpp"

namespace weir::test {
namespace {

struct RectangleShape {
  std::uint64_t rows;
  std::uint64_t columns;
  std::uint64_t spacing;  ///< Between the ids.
  std::size_t memory;
};

/// Positions repeat, and a quarter of them lie in one row.
std::vector<Entry> rectangle(const RectangleShape& shape, std::size_t form) {
  std::vector<Entry> entries;
  for (std::uint64_t at = 0; at < 300'000; ++at) {
    const Random random{at};
    const std::array values{2.0, static_cast<double>(random.bits(2) % 9), random.normal(2)};
    const std::uint64_t row = at % 4 == 0 ? 1 : random.bits(0) % shape.rows;
    entries.push_back({3 + row * shape.spacing, 5 + random.bits(1) % shape.columns * shape.spacing,
                       values.at(form)});
  }
  return entries;
}

Vector vector_of(const Chunk& chunk) {
  Vector values(length_of(chunk));
  chunk.read(0, std::span{values.data(), length_of(chunk)});
  return values;
}

std::vector<std::uint64_t> ids_of(const Chunk& chunk) {
  std::vector<std::uint64_t> ids(length_of<std::uint64_t>(chunk));
  chunk.read(0, std::span{ids});
  return ids;
}

}  // namespace

TEST_CASE("products with sorted rows equal a plain loop over the entries") {
  const auto shape = GENERATE(values<RectangleShape>({{40, 30, 1, 64_MiB},
                                                      {50'000, 300, 1'000'003, 64_MiB},
                                                      {300, 400'000, 1, 64_MiB},
                                                      {200'000, 400'000, 7, 8_MiB}}));
  const std::vector<Entry> entries = rectangle(shape, GENERATE(0U, 1U, 2U));
  const auto store = std::make_shared<EntryStore>(64_MiB, nullptr);
  Buffer<std::byte> blocks;
  encode_entries(entries, {}, Symmetry::general, blocks);
  each_block(blocks, [&](const Block& block) { store->append(block); });

  const Folder folder;
  const Workspace workspace{shape.memory, Scratch::open({folder.path("")})};
  const Arrangement sorted =
      arrange(store, {.may_transpose = false, .by_degree = false}, workspace);
  const RowMatrix matrix{sorted.store, sorted.rows, sorted.columns, workspace};
  const Chunk x = make_vector(workspace, sorted.columns.size);
  const Chunk y = make_vector(workspace, sorted.rows.size);
  const Chunk back = make_vector(workspace, sorted.columns.size);
  const Chunk gram = make_vector(workspace, sorted.columns.size);
  fill(x, Random{1});
  matrix.times(x, y);
  matrix.transposed_times(y, back);
  matrix.gram_times(x, gram);

  const std::vector<std::uint64_t> rows = ids_of(sorted.row_ids);
  const std::vector<std::uint64_t> columns = ids_of(sorted.column_ids);
  const auto place = [](const std::vector<std::uint64_t>& ids, std::uint64_t id) {
    return std::ranges::lower_bound(ids, id) - ids.begin();
  };
  const Vector plain_x = vector_of(x);
  Vector plain_y = Vector::Zero(std::ssize(rows));
  Vector plain_back = Vector::Zero(std::ssize(columns));
  for (const auto& [row, column, value] : entries)
    plain_y(place(rows, row)) += value * plain_x(place(columns, column));
  for (const auto& [row, column, value] : entries)
    plain_back(place(columns, column)) += value * plain_y(place(rows, row));
  CHECK((vector_of(y) - plain_y).norm() < 1e-12 * plain_y.norm());
  CHECK((vector_of(back) - plain_back).norm() < 1e-12 * plain_back.norm());
  CHECK((vector_of(gram) - plain_back).norm() < 1e-12 * plain_back.norm());
}

}  // namespace weir::test
