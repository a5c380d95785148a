#include <algorithm>
#include <numeric>

#include <weir/engine/error.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/core_matrix.hpp>

namespace weir {
namespace {

constexpr std::size_t entries_per_task = 65536;

double bytes_per_row(bool complex, std::size_t vectors) {
  return static_cast<double>(KeyIndex::bytes_per_key + 8 +
                             vectors * sizeof(double) * (complex ? 2 : 1));
}

// Each entry is stored on both sides of the diagonal, so that rows can be multiplied in parallel.
constexpr std::size_t bytes_per_held_entry(bool complex) { return complex ? 40 : 24; }
constexpr std::size_t bytes_per_place = CoreMatrix::bytes_for_places(1);

}  // namespace

double CoreMatrix::bytes_needed(double entries, double rows, bool complex, std::size_t vectors) {
  return entries * static_cast<double>(bytes_per_held_entry(complex) + bytes_per_place) +
         rows * bytes_per_row(complex, vectors);
}

CoreMatrix::CoreMatrix(const HeavyCore& core, bool complex, std::size_t bytes, std::size_t vectors)
    : complex_{complex}, places_(core.kept().size()) {
  const HalfEntries kept = core.kept();
  const auto rows_beside = [&](std::size_t held) {
    const double left =
        static_cast<double>(bytes) -
        static_cast<double>(kept.size() * bytes_per_place + held * bytes_per_held_entry(complex));
    return static_cast<std::size_t>(std::max(0.0, left / bytes_per_row(complex, vectors)));
  };
  whole_ = take_all_rows(kept, rows_beside(kept.size()));
  // The entries among the chosen rows are not known beforehand, so the rows may have to give way.
  for (std::size_t most_rows = rows_beside(0) * 3 / 4; !whole_;
       most_rows = std::min(most_rows, rows_.size()) * 3 / 4) {
    if (most_rows < 2)
      throw BudgetError{"the memory budget is too small for that many eigenvectors"};
    take_heavy_rows(core, most_rows);
    std::size_t held = 0;
    for (std::size_t at = 0; at < kept.size(); ++at) held += holds(at) ? 1 : 0;
    if (rows_.size() <= rows_beside(held)) break;
  }
  fill(kept);
}

bool CoreMatrix::take_all_rows(const HalfEntries& kept, std::size_t most_rows) {
  for (std::size_t at = 0; at < kept.size(); ++at) {
    if (at + prefetch_lead < kept.size()) {
      rows_.prefetch(kept.entries[at + prefetch_lead].row);
      rows_.prefetch(kept.entries[at + prefetch_lead].column);
    }
    places_[at] = {rows_.insert(kept.entries[at].row), rows_.insert(kept.entries[at].column)};
    if (rows_.size() > most_rows) return false;
  }
  return true;
}

void CoreMatrix::take_heavy_rows(const HeavyCore& core, std::size_t most_rows) {
  const HalfEntries kept = core.kept();
  const std::size_t tasks = kept.size() / entries_per_task + 1;
  const auto each_entry = [&](const auto& visit) {
    parallel_for(tasks, [&](std::size_t task) {
      const Share share{kept.size(), task, tasks};
      for (std::size_t at = share.begin; at < share.end; ++at) visit(at);
    });
  };
  // The places are not needed yet, and hold priority and position meanwhile.
  each_entry([&, background = core.masses().background()](std::size_t at) {
    core.masses().prefetch(kept.entries, at);
    places_[at] = {core.masses().priority(kept.entries[at], kept.magnitude(at), background),
                   static_cast<std::uint32_t>(at)};
  });
  rows_ = {};
  for (auto next = places_.begin(); next != places_.end() && rows_.size() + 2 <= most_rows;) {
    // Only as much is sorted as may be used.
    const auto band =
        next + std::min(places_.end() - next, to_index(most_rows) + (next - places_.begin()));
    std::nth_element(next, band - 1, places_.end(), std::greater{});
    std::sort(next, band, std::greater{});
    for (; next != band && rows_.size() + 2 <= most_rows; ++next) {
      if (band - next > to_index(prefetch_lead))
        __builtin_prefetch(&kept.entries[next[prefetch_lead].second]);
      rows_.insert(kept.entries[next->second].row);
      rows_.insert(kept.entries[next->second].column);
    }
  }
  each_entry([&](std::size_t at) {
    places_[at] = {rows_.find(kept.entries[at].row), rows_.find(kept.entries[at].column)};
  });
}

void CoreMatrix::fill(const HalfEntries& kept) {
  const auto each_held = [&](const auto& visit) {
    for (std::size_t at = 0; at < kept.size(); ++at) {
      if (!holds(at) || kept.magnitude(at) == 0) continue;
      visit(places_[at].first, places_[at].second, at, 1.0);
      visit(places_[at].second, places_[at].first, at, -1.0);
    }
  };
  starts_.assign(rows_.size() + 2, 0);
  each_held([&](std::uint32_t row, std::uint32_t, std::size_t, double) { ++starts_[row + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  columns_.resize(starts_.back());
  values_.resize(starts_.back());
  imaginary_.resize(complex_ ? starts_.back() : 0);
  each_held([&](std::uint32_t row, std::uint32_t column, std::size_t at, double side) {
    const std::size_t slot = starts_[row + 1]++;
    columns_[slot] = column;
    values_[slot] = kept.entries[at].value;
    if (complex_) imaginary_[slot] = side * kept.imaginary[at];
    if (row == column) trace_ += kept.entries[at].value;
  });
}

Vector CoreMatrix::row_masses(const HalfEntries& kept) const {
  Vector masses = Vector::Zero(to_index(rows_.size()));
  for (std::size_t at = 0; at < kept.size(); ++at) {
    for (const std::uint32_t row : {places_[at].first, places_[at].second}) {
      if (row != KeyIndex::absent) masses(row) += kept.magnitude(at);
    }
  }
  return masses;
}

Hermitian CoreMatrix::as_operator() const {
  const std::size_t size = rows_.size();
  const std::size_t tasks = std::min(size, values_.size() / entries_per_task + 1);
  return {to_index(size), complex_ ? 2 : 1, [this, size, tasks](const VectorIn& x) {
            Vector y(x.size());
            const auto row_times = [&](std::size_t row, const Buffer<double>& values,
                                       std::size_t plane) {
              const double* const in = x.data() + plane * size;
              double sum = 0;
              for (std::size_t slot = starts_[row]; slot < starts_[row + 1]; ++slot)
                sum += values[slot] * in[columns_[slot]];
              return sum;
            };
            parallel_for(tasks, [&](std::size_t task) {
              const Share share{size, task, tasks};
              for (std::size_t row = share.begin; row < share.end; ++row) {
                y(to_index(row)) = row_times(row, values_, 0);
                if (!complex_) continue;
                y(to_index(row)) -= row_times(row, imaginary_, 1);
                y(to_index(size + row)) =
                    row_times(row, values_, 1) + row_times(row, imaginary_, 0);
              }
            });
            return y;
          }};
}

}  // namespace weir
