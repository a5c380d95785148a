#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/rows/panel.hpp>

namespace weir {
namespace {

// Shorter rows leave nothing to vectorise, so they go column by column.
constexpr std::size_t least_vectorised_slots = 12;
// Narrow rows are copied while a batch is prepared, and wide ones in the ordered stage.
constexpr std::size_t least_shared_slots = 98;
constexpr std::size_t values_per_task = 4096;

void copy_by_columns(const PlainRows& plain, std::size_t slots, double* first) {
  for (std::size_t row = 0; row < plain.rows; ++row) first[row * slots] = 1;
  for (const ColumnRun run : plain.runs) {
    for (Index at = 0; at < run.length; ++at) {
      const double* const from = plain.cells + run.column + at;
      double* const to = first + run.slot + at;
      const double offset = plain.offsets[run.slot + at];
      for (std::size_t row = 0; row < plain.rows; ++row)
        to[row * slots] = from[row * plain.width] + offset;
    }
  }
}

void copy_by_rows(const PlainRows& plain, Share rows, std::size_t slots, double* first) {
  run_widest([&] {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      double* const out = first + row * slots;
      out[0] = 1;
      plain.for_each(row, [out](Index slot, double value) { out[slot] = value; });
    }
  });
}

}  // namespace

void Panel::append(const PlainRows& plain) {
  double* const first = values.col(rows).data();
  const auto slots = to_size(values.rows());
  rows += to_index(plain.rows);
  if (slots < least_vectorised_slots) {
    copy_by_columns(plain, slots, first);
    return;
  }
  const std::size_t tasks =
      slots < least_shared_slots
          ? 1
          : std::min(plain.rows, pieces_in(plain.rows * slots, values_per_task));
  parallel_for(tasks, [&](std::size_t task) {
    copy_by_rows(plain, {plain.rows, task, tasks}, slots, first);
  });
}

}  // namespace weir
