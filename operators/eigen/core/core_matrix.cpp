#include <algorithm>
#include <numeric>

#include <weir/engine/error.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/core/core_matrix.hpp>

namespace weir {
namespace {

constexpr std::size_t entries_per_task = 65536;
// How far ahead a product asks for the coordinates that it will need.
constexpr std::size_t lead = 32;
constexpr Index most_outer_images = 32;

double bytes_per_row(bool complex, std::size_t vectors) {
  return static_cast<double>(KeyIndex::bytes_per_key + 8 +
                             vectors * sizeof(double) * (complex ? 2 : 1));
}

// Each entry is stored on both sides of the diagonal, so that rows can be multiplied in parallel.
constexpr std::size_t bytes_per_held_entry(bool complex) { return complex ? 40 : 24; }

void each_share(std::size_t entries, const std::function<void(Share)>& visit) {
  const std::size_t tasks = entries / entries_per_task + 1;
  parallel_for(tasks, [&](std::size_t task) { visit({entries, task, tasks}); });
}

}  // namespace

RowRanking::RowRanking(const HeavyCore& core) {
  const HalfEntries kept = core.kept();
  resize_large(priorities_, kept.size());
  each_share(kept.size(), [&, background = core.masses().background()](Share share) {
    for (std::size_t at = share.begin; at < share.end; ++at) {
      core.masses().prefetch(kept.entries, at);
      priorities_[at] = core.masses().priority(kept.entries[at], kept.magnitude(at), background);
    }
  });
  KeyIndex sampled;
  for (std::size_t at = 0; at < kept.size(); ++at) {
    for (const std::uint64_t key : {kept.entries[at].row, kept.entries[at].column}) {
      if (key % rows_per_sample != 0) continue;
      const std::uint32_t place = sampled.insert(key);
      sample_.resize(sampled.size());
      sample_[place] = std::max(sample_[place], priorities_[at]);
    }
  }
  std::ranges::sort(sample_, std::greater{});
}

std::size_t CoreMatrix::Room::rows_beside(std::size_t kept, std::size_t held) const {
  const double left =
      static_cast<double>(bytes) -
      static_cast<double>(bytes_for_places(kept) + held * bytes_per_held_entry(complex));
  return static_cast<std::size_t>(std::max(0.0, left / bytes_per_row(complex, vectors)));
}

CoreMatrix CoreMatrix::of_heavy_rows(const HalfEntries& kept, const RowRanking& ranking,
                                     const Room& room) {
  CoreMatrix matrix{kept, room.complex};
  // The entries among the chosen rows are not known beforehand, so the rows may have to give way.
  const std::size_t surely = room.rows_beside(kept.size(), kept.size());
  std::size_t most_rows = std::max(surely, room.rows_beside(kept.size(), 0) / 2);
  for (;;) {
    if (most_rows < 2)
      throw BudgetError{"the memory budget is too small for that many eigenvectors"};
    matrix.take_heavy_rows(kept, ranking, most_rows);
    std::size_t held = 0;
    for (std::size_t at = 0; at < kept.size(); ++at) held += matrix.holds(at) ? 1 : 0;
    const std::size_t fitting = room.rows_beside(kept.size(), held);
    if (matrix.rows_.size() <= fitting) break;
    most_rows = std::max(fitting, matrix.rows_.size() / 2);
  }
  matrix.fill(kept);
  return matrix;
}

CoreMatrix::CoreMatrix(const HalfEntries& kept, bool complex) : complex_{complex} {
  resize_large(places_, kept.size());
}

void CoreMatrix::take_heavy_rows(const HalfEntries& kept, const RowRanking& ranking,
                                 std::size_t most_rows) {
  // The threshold is only an estimate, so it aims low, and then lower if the rows overflow.
  for (std::size_t aim = most_rows * 9 / 10;; aim = aim * 3 / 4) {
    rows_ = {};
    const std::uint32_t threshold = ranking.threshold(aim);
    std::size_t at = 0;
    for (; at < kept.size() && rows_.size() + 2 <= most_rows; ++at) {
      if (ranking.priority(at) < threshold) continue;
      rows_.prefetch(kept.entries, at);
      rows_.insert(kept.entries[at].row);
      rows_.insert(kept.entries[at].column);
    }
    if (at == kept.size() || aim == 0) break;
  }
  each_share(kept.size(), [&](Share share) {
    for (std::size_t at = share.begin; at < share.end; ++at) {
      rows_.prefetch(kept.entries, at);
      places_[at] = {rows_.find(kept.entries[at].row), rows_.find(kept.entries[at].column)};
    }
  });
}

void CoreMatrix::fill(const HalfEntries& kept) {
  // A row's entries below the diagonal come before those above, so each side can be filled alone.
  std::array<std::vector<std::uint32_t>, 2> next;
  const auto each_held = [&](const auto& visit) {
    parallel_for(next.size(), [&](std::size_t side) {
      next.at(side).resize(rows_.size());
      std::uint32_t* const cursors = next.at(side).data();
      for (std::size_t at = 0; at < kept.size(); ++at) {
        if (!holds(at) || kept.magnitude(at) == 0) continue;
        const auto [row, column] = places_[at];
        visit(cursors[side == 0 ? row : column], side == 0 ? column : row, at, side);
      }
    });
  };
  each_held([](std::uint32_t& count, std::uint32_t, std::size_t, std::size_t) { ++count; });
  starts_.assign(rows_.size() + 1, 0);
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    starts_[row + 1] = starts_[row] + next[0][row] + next[1][row];
    next[1][row] = starts_[row] + std::exchange(next[0][row], starts_[row]);
  }
  resize_large(columns_, starts_.back() + lead);
  std::fill_n(columns_.end() - lead, lead, 0);
  resize_large(values_, starts_.back());
  resize_large(imaginary_, complex_ ? starts_.back() : 0);
  each_held([&](std::uint32_t& cursor, std::uint32_t column, std::size_t at, std::size_t side) {
    const std::uint32_t slot = cursor++;
    columns_[slot] = column;
    values_[slot] = kept.entries[at].value;
    if (complex_) imaginary_[slot] = side == 0 ? kept.imaginary[at] : -kept.imaginary[at];
    if (side == 0 && places_[at].row == column) trace_ += 2 * kept.entries[at].value;
  });
}

// A CountSketch of the outer rows gives each length to √(2 / buckets), which is 2%.
Vector CoreMatrix::outer_residuals(const HalfEntries& kept, const Matrix& vectors) const {
  constexpr Index buckets = outer_buckets;
  const Index size = to_index(rows_.size());
  const Matrix by_row = vectors.transpose();
  const std::size_t tasks =
      std::min<std::size_t>(kept.size() / entries_per_task + 1,
                            to_size(most_outer_images / std::max<Index>(vectors.cols(), 1)) + 1);
  std::vector<Matrix> sums(tasks, Matrix::Zero(vectors.cols(), 2 * buckets));
  parallel_for(tasks, [&](std::size_t task) {
    Matrix& images = sums[task];
    const Share share{kept.size(), task, tasks};
    for (std::size_t at = share.begin; at < share.end; ++at) {
      const auto [row, column] = places_[at];
      if ((row == KeyIndex::absent) == (column == KeyIndex::absent)) continue;
      const bool row_outside = row == KeyIndex::absent;
      const std::uint64_t key = row_outside ? kept.entries[at].row : kept.entries[at].column;
      const Index inside = row_outside ? column : row;
      const double sign = (key & buckets) != 0 ? -1 : 1;
      const double real = sign * kept.entries[at].value;
      const auto bucket = to_index(key % buckets);
      images.col(bucket) += real * by_row.col(inside);
      if (!complex_) continue;
      const double imaginary = (row_outside ? sign : -sign) * kept.imaginary[at];
      images.col(bucket) -= imaginary * by_row.col(size + inside);
      images.col(buckets + bucket) +=
          real * by_row.col(size + inside) + imaginary * by_row.col(inside);
    }
  });
  for (std::size_t task = 1; task < tasks; ++task) sums[0] += sums[task];
  return sums[0].rowwise().squaredNorm();
}

void CoreMatrix::multiply_real(Share rows, const double* x, double* y) const {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    // Two sums, as one addition would wait for the last.
    std::array<double, 2> sums{};
    std::size_t slot = starts_[row];
    for (; slot + 1 < starts_[row + 1]; slot += 2) {
      for (const std::size_t later : {slot + lead, slot + lead + 1})
        __builtin_prefetch(x + columns_[later]);
      sums[0] += values_[slot] * x[columns_[slot]];
      sums[1] += values_[slot + 1] * x[columns_[slot + 1]];
    }
    y[row] = sums[0] + sums[1] + (slot < starts_[row + 1] ? values_[slot] * x[columns_[slot]] : 0);
  }
}

void CoreMatrix::multiply_complex(Share rows, const double* x, double* y) const {
  const std::size_t size = rows_.size();
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    double real = 0;
    double imaginary = 0;
    for (std::size_t slot = starts_[row]; slot < starts_[row + 1]; ++slot) {
      for (const std::size_t plane : {std::size_t{0}, size})
        __builtin_prefetch(x + plane + columns_[slot + lead]);
      const double* const other = x + columns_[slot];
      real += values_[slot] * other[0] - imaginary_[slot] * other[size];
      imaginary += values_[slot] * other[size] + imaginary_[slot] * other[0];
    }
    y[row] = real;
    y[size + row] = imaginary;
  }
}

Hermitian CoreMatrix::as_operator() const {
  return {to_index(rows_.size()), complex_ ? 2 : 1, [this](const VectorIn& x, VectorOut y) {
            // By entries and not by rows, of which a few may have most of them.
            const auto row_at = [&](std::size_t slot) {
              return to_size(std::lower_bound(starts_.begin(), starts_.end() - 1, slot) -
                             starts_.begin());
            };
            each_share(values_.size() + 1, [&](Share share) {
              share.begin = row_at(share.begin);
              share.end = row_at(share.end);
              if (complex_) {
                multiply_complex(share, x.data(), y.data());
              } else {
                multiply_real(share, x.data(), y.data());
              }
            });
          }};
}

}  // namespace weir
