#include <algorithm>
#include <numeric>

#include <weir/operators/store/sorter.hpp>
#include <weir/operators/store/stored_matrix.hpp>

#include "eigen_support.hpp"

namespace weir::test {
namespace {

using Listed = std::tuple<std::uint64_t, std::uint64_t, double, double>;

std::vector<Listed> sorted(const EntryList& list, std::vector<Listed> all = {}) {
  for (std::size_t at = 0; at < list.entries.size(); ++at) {
    const Entry& entry = list.entries[at];
    all.emplace_back(entry.row, entry.column, entry.value,
                     list.imaginary.empty() ? 0 : list.imaginary[at]);
  }
  std::ranges::sort(all);
  return all;
}

Buffer<std::byte> encoded(const EntryList& list, Symmetry symmetry = Symmetry::general) {
  Buffer<std::byte> bytes;
  encode_entries(list.entries, list.imaginary, symmetry, bytes);
  return bytes;
}

/// Random positions among `rows` ids that lie `spacing` apart, more often among the first.
EntryList random_entries(std::size_t count, std::uint64_t rows, std::uint64_t spacing,
                         bool weighted, bool complex) {
  EntryList list;
  for (std::uint64_t at = 0; at < count; ++at) {
    const Random random{at};
    const std::uint64_t row = random.bits(0) % rows;
    const std::uint64_t column = at % 50 == 0 ? row : random.bits(1) % (at % 3 == 0 ? 40 : rows);
    list.entries.push_back(
        {7 + row * spacing, 7 + column * spacing, weighted ? random.uniform(2) - 0.5 : 3});
    if (complex) list.imaginary.push_back(random.uniform(3));
  }
  return list;
}

/// Compares (L + Lᴴ) x with a plain loop over the listed entries.
void check_product(const StoredMatrix& matrix, const EntryList& list, const HalfRule& rule,
                   Symmetry symmetry, const Workspace& workspace) {
  const auto rows = to_size(matrix.product.order);
  const std::size_t size = rows * to_size(matrix.product.planes);
  std::vector<std::uint64_t> ids(rows);
  matrix.ids.read(0, std::span{ids});
  REQUIRE(std::ranges::adjacent_find(ids, std::greater_equal{}) == ids.end());
  Shelf shelf{workspace, 0};
  Vector x = random_vector(to_index(size), Random{5});
  Vector y(size);
  const Chunk stored_x = shelf.put(std::span{x.data(), size});
  const Chunk stored_y = shelf.make(stored_x.size());
  matrix.product.multiply(stored_x, stored_y);
  for (const auto& [stored, vector] : {std::pair{stored_x, &x}, std::pair{stored_y, &y}}) {
    matrix.order_by_id(stored);
    stored.read(0, std::span{vector->data(), size});
  }

  const auto x_at = [&](Index at) {
    return Complex{x(at), rule.complex ? x(at + to_index(rows)) : 0};
  };
  Eigen::VectorXcd expected = Eigen::VectorXcd::Zero(to_index(rows));
  for (std::size_t at = 0; at < list.entries.size(); ++at) {
    const Entry& entry = list.entries[at];
    const Index i = std::ranges::lower_bound(ids, entry.row) - ids.begin();
    const Index j = std::ranges::lower_bound(ids, entry.column) - ids.begin();
    const Complex listed{entry.value, rule.complex ? list.imaginary[at] : 0};
    const Complex half = symmetry == Symmetry::general || i == j ? listed / 2.0 : listed;
    expected(i) += half * x_at(j);
    expected(j) += std::conj(half) * x_at(i);
  }
  CHECK((y.head(rows) - expected.real()).norm() < 1e-13 * expected.norm());
  if (rule.complex) CHECK((y.tail(rows) - expected.imag()).norm() < 1e-13 * expected.norm());
}

}  // namespace

TEST_CASE("a block gives its entries back, whatever their ids and values") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const Random random{seed};
    const auto id = [&](std::uint64_t side, std::uint64_t at) {
      const std::uint64_t bits = random.bits(side) % 65;
      const std::uint64_t offset = bits == 0 ? 0 : random.branch(side).bits(at) >> (64 - bits);
      return seed % 2 == 0 ? offset : ~offset;
    };
    const std::uint64_t width = 1 + random.bits(2) % 300;
    EntryList list;
    for (std::uint64_t at = 0; at <= random.bits(3) % (seed % 10 == 0 ? 40'000 : 700); ++at) {
      const std::array values{1.0, static_cast<double>(at % 7), random.normal(at),
                              1e300 * random.uniform(at)};
      const std::array<Entry, 4> positions{{{id(0, at), id(1, at)},
                                            {id(0, at), id(1, at)},
                                            {at / width, id(1, 0) + at % width},
                                            {id(0, 0) + at % width, at / width}}};
      list.entries.push_back(positions.at(random.bits(4) % 4));
      list.entries.back().value = values.at(random.bits(5) % 4);
      if (seed % 3 == 0) list.imaginary.push_back(values.at(random.bits(6) % 4));
    }
    std::vector<Listed> found;
    EntryList decoded;
    each_block(encoded(list), [&](const Block& block) {
      block.check();
      block.decode(decoded);
      found = sorted(decoded, found);
    });
    INFO("seed " << seed);
    REQUIRE((found == sorted(list)));
  }
}

TEST_CASE("an entry among four million rows takes about 4 bytes, and 8 or 12 with a value") {
  constexpr std::size_t count = 16'000;
  const auto bytes_each = [](const EntryList& list) {
    return static_cast<double>(encoded(list).size()) / count;
  };
  CHECK(bytes_each(random_entries(count, 1U << 22U, 1, false, false)) < 4.2);
  EntryList weighted = random_entries(count, 1U << 22U, 1, true, false);
  CHECK(bytes_each(weighted) < 12.2);
  for (Entry& entry : weighted.entries) entry.value = static_cast<float>(entry.value);
  CHECK(bytes_each(weighted) < 8.2);
  for (std::size_t at = 0; at < count; ++at)
    weighted.entries[at] = {at / 4000, at % 4000, 0.1 * static_cast<double>(at)};
  CHECK(bytes_each(weighted) < 8.1);
}

TEST_CASE("the sorter agrees with std::sort when the records far outgrow its memory") {
  const Workspace workspace{3_MiB, Scratch::open({})};
  const auto key = GENERATE(values<std::uint64_t (*)(std::uint64_t)>(
      {[](std::uint64_t bits) { return bits; },
       [](std::uint64_t bits) { return bits >> (bits % 64); },
       [](std::uint64_t bits) { return bits % 2 == 0 ? 12345 : bits; }}));
  std::vector<std::uint64_t> keys(1'500'000);
  for (std::size_t at = 0; at < keys.size(); ++at) keys[at] = key(Random{1}.bits(at));
  Sorter<std::uint64_t> sorter{workspace, {0, UINT64_MAX}, keys.size(), 0};
  sorter.add(0, std::span{keys}.first(1000));
  sorter.add(1, std::span{keys}.subspan(1000));
  std::vector<std::uint64_t> found;
  std::array<std::span<const std::uint64_t>, Sorter<std::uint64_t>::most_slots> slots;
  std::move(sorter).drain([&](std::size_t slot, auto records) { slots.at(slot) = records; },
                          [&](std::size_t slot) {
                            found.insert(found.end(), slots.at(slot).begin(), slots.at(slot).end());
                          });
  std::ranges::sort(keys);
  CHECK((found == keys));
  CHECK(workspace.scratch()->peak() >= keys.size() * sizeof(std::uint64_t));
  CHECK(workspace.free() == 3_MiB);
}

TEST_CASE("the product of the tiles equals a plain loop, wherever ids, tiles and vectors lie") {
  struct Case {
    std::uint64_t rows;
    std::uint64_t spacing;
    std::size_t memory;
  };
  // A direct table and a hash table in memory; then neither the table nor two vectors fit.
  const Case chosen = GENERATE(values<Case>({{50, 1, 64_MiB},
                                             {400'000, 1, 64_MiB},
                                             {30'000, 1ULL << 48U, 64_MiB},
                                             {900'000, 1ULL << 40U, 6_MiB}}));
  const auto [weighted, complex] =
      GENERATE(table<bool, bool>({{false, false}, {true, false}, {true, true}}));
  const Symmetry symmetry = weighted && !complex ? Symmetry::general : Symmetry::hermitian;
  const EntryList list =
      random_entries(chosen.rows / 2 + 5000, chosen.rows, chosen.spacing, weighted, complex);
  const Workspace workspace{chosen.memory, Scratch::open({})};
  EntryStore store{2_MiB, workspace.scratch()};
  each_block(encoded(list, symmetry), [&](const Block& block) { store.append(block); });
  const HalfRule rule{.complex = complex};
  const StoredMatrix matrix =
      tiled_matrix(store, rule, RowNumbers{store, workspace}, workspace, 1_MiB);
  check_product(matrix, list, rule, symmetry, workspace);
}

TEST_CASE("the product straight from dense blocks equals a plain loop") {
  constexpr std::uint64_t order = 700;
  const bool by_column = GENERATE(false, true);
  const Symmetry symmetry = GENERATE(Symmetry::general, Symmetry::symmetric);
  EntryList list;
  for (std::uint64_t outer = 1; outer <= order; ++outer) {
    for (std::uint64_t inner = symmetry == Symmetry::general ? 1 : outer; inner <= order; ++inner)
      list.entries.push_back(
          {by_column ? inner : outer, by_column ? outer : inner, Random{outer}.uniform(inner)});
  }
  const Workspace workspace{64_MiB, Scratch::open({})};
  EntryStore store{2_MiB, workspace.scratch()};
  each_block(encoded(list, symmetry), [&](const Block& block) { store.append(block); });
  REQUIRE(is_dense(store, 1, order));
  check_product(dense_matrix(store, {}, 1, order, workspace), list, {}, symmetry, workspace);
}

}  // namespace weir::test
