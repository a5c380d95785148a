#include <algorithm>
#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/rows/moments.hpp>

namespace weir {

/// Where a term and its row are among the sorted terms.
struct TermPlace {
  std::uint32_t row_begin;
  std::uint32_t own;
};

namespace {

constexpr Index tile_slots = 256;
constexpr std::size_t slots_per_task = 8;
constexpr std::size_t cells_per_task = 16384;

[[gnu::always_inline]] inline void add_product(double& cell, double a, double b) { cell += a * b; }
[[gnu::always_inline]] inline void add_product(DoubleDouble& cell, double a, double b) {
  cell += exact_product(a, b);
}

/// The terms of sparse rows, with each row in order of its slots, and a list for each slot.
struct SortedTerms {
  // Sorting all terms by slot, and dealing them back out, sorts each row as well.
  SortedTerms(const SparsePanel& panel, std::size_t size)
      : starts(size + 2), slots(panel.slots.size()) {
    for (const std::uint32_t slot : panel.slots) ++starts[slot + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    resize_large(places, panel.slots.size());
    resize_large(values, panel.slots.size());
    std::vector<std::uint32_t> begins(panel.rows());
    for (std::uint32_t row = 0, at = 0; row < panel.rows(); ++row) {
      for (begins[row] = at; at < panel.ends[row]; ++at)
        places[starts[panel.slots[at] + 1]++] = {row, at};
    }
    std::vector<std::uint32_t> cursors = begins;
    for (TermPlace& place : places) {
      const auto [row, from] = place;
      const std::uint32_t to = cursors[row]++;
      slots[to] = static_cast<std::uint16_t>(panel.slots[from]);
      values[to] = panel.values[from];
      place = {begins[row], to};
    }
  }

  std::vector<std::uint32_t> starts;  ///< Of each slot's places.
  Buffer<TermPlace> places;
  Buffer<std::uint16_t> slots;
  Buffer<double> values;
};

}  // namespace

template <typename Cell>
void Moments<Cell>::add_products(const MatrixIn& products, double factor) const {
  const auto size = to_size(products.cols());
  const std::size_t tasks = pieces_in(size * size / 2 + 1, cells_per_task);
  parallel_for(tasks, [&](std::size_t task) {
    for (std::size_t j = task; j < size; j += tasks) {
      const double* const column = products.col(to_index(j)).data();
      axpy(j, factor, column, row(j));
      add_product(row(j)[j], factor * diagonal_share_, column[j]);
    }
  });
}

template <typename Cell>
void Moments<Cell>::add_dense(const MatrixIn& x, double factor) const {
  const Index size = x.rows();
  const std::size_t tiles = pieces_in(to_size(size), tile_slots);
  parallel_for(tiles * tiles, [&](std::size_t task) {
    const Index first_row = to_index(task / tiles) * tile_slots;
    const Index first_column = to_index(task % tiles) * tile_slots;
    if (first_column > first_row) return;
    const auto rows = x.middleRows(first_row, std::min(tile_slots, size - first_row));
    const auto columns = x.middleRows(first_column, std::min(tile_slots, size - first_column));
    Matrix product(columns.rows(), rows.rows());
    const bool diagonal = first_row == first_column;
    if (diagonal) {
      square_upper(rows, product);
      product.diagonal() *= diagonal_share_;
    } else {
      multiply_transposed(columns, rows, product);
    }
    for (Index i = 0; i < product.cols(); ++i)
      axpy(to_size(diagonal ? i + 1 : product.rows()), factor, product.col(i).data(),
           row(to_size(first_row + i)) + first_column);
  });
}

// Each row of the triangle is visited once for the whole panel.
template <typename Cell>
void Moments<Cell>::add_sparse(const SparsePanel& panel, std::size_t size) const {
  const SortedTerms terms{panel, size};
  const auto add_slot = [this, &starts = terms.starts, &places = terms.places,
                         slots = terms.slots.data(), values = terms.values.data()](std::size_t i) {
    Cell* const cells = row(i);
    for (std::uint32_t entry = starts[i]; entry < starts[i + 1]; ++entry) {
      const auto [begin, own] = places[entry];
      const std::uint32_t next =
          places[std::min<std::size_t>(entry + 1, places.size() - 1)].row_begin;
      __builtin_prefetch(slots + next);
      __builtin_prefetch(values + next);
      const double value = values[own];
#pragma GCC unroll 4
      for (std::size_t at = begin; at < own; ++at) add_product(cells[slots[at]], value, values[at]);
      add_product(cells[i], diagonal_share_ * value, value);
      // (a + b)² = a² + 2ab + b², and the loop above has added one ab for a repeated slot.
      if (diagonal_share_ == 1) {
        for (std::size_t at = own; at > begin && slots[at - 1] == i; --at)
          add_product(cells[i], value, values[at - 1]);
      }
    }
  };
  const std::size_t tasks = pieces_in(size, slots_per_task);
  parallel_for(tasks, [&](std::size_t task) {
    run_widest([&] {
      for (std::size_t i = task; i < size; i += tasks) add_slot(i);
    });
  });
}

template <typename Cell>
void Moments<Cell>::add_triangle(std::span<const Cell> cells,
                                 std::span<const std::uint32_t> places) const {
  for (std::size_t i = 0, cell = 0; i < places.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      row(std::max(places[i], places[j]))[std::min(places[i], places[j])] += cells[cell++];
  }
}

template class Moments<double>;
template class Moments<DoubleDouble>;

}  // namespace weir
