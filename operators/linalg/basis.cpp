#include <algorithm>
#include <array>
#include <numeric>

#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/linalg/basis.hpp>

namespace weir {
namespace {

// A Lanczos step reads two columns and writes a third.
constexpr std::size_t most_held = 3;
// Slabs of a few columns stay in the second cache, and are worth a call to the system.
constexpr std::size_t slab_rows = 8192;
// Without such calls they can stay in the first.
constexpr std::size_t slab_rows_in_memory = 1024;
constexpr std::size_t least_mix_rows = 192;
constexpr std::size_t most_task_rows = 131072;
constexpr std::size_t least_task_cells = 1U << 18U;

}  // namespace

Basis::Basis(Index order, Index planes, Index capacity, const Workspace& workspace,
             std::size_t keep_free)
    : order_{to_size(order)},
      planes_{to_size(planes)},
      bytes_{order_ * planes_ * sizeof(double)},
      mix_bytes_{workspace.lanes() >= 8 && workspace.scratch() ? 1_MiB : 256_KiB},
      shelf_{workspace, keep_free},
      columns_(to_size(capacity)) {
  const std::size_t fitting = (workspace.free() - std::min(workspace.free(), keep_free)) / bytes_;
  if (!workspace.scratch() || fitting >= columns_.size() || fitting < 2) return;
  while (idle_.size() < std::min(fitting, most_held)) idle_.push_back(workspace.allocate(bytes_));
}

Basis::Columns Basis::range(Index first, Index count) {
  Columns columns(to_size(count));
  std::iota(columns.begin(), columns.end(), first);
  return columns;
}

const Chunk& Basis::hold(Index at, bool kept) {
  Column& wanted = columns_[to_size(at)];
  if (wanted.home.size() == 0) wanted.home = shelf_.make(bytes_);
  wanted.last_use = ++uses_;
  if (wanted.data().in_memory()) return wanted.data();
  if (idle_.empty()) {
    const auto oldest = std::ranges::min_element(columns_, {}, [](const Column& each) {
      return std::pair{each.held.size() == 0, each.last_use};
    });
    if (oldest->held.size() == 0) return wanted.home;
    put_back(*oldest);
  }
  wanted.held = std::move(idle_.back());
  idle_.pop_back();
  if (kept) wanted.home.copy_to(wanted.held);
  return wanted.held;
}

void Basis::put_back(Column& column) {
  column.held.copy_to(column.home);
  idle_.push_back(std::exchange(column.held, {}));
}

std::size_t Basis::tasks() const {
  const std::size_t by_cells = order_ * columns_.size() / least_task_cells;
  return std::max(pieces_in(order_, most_task_rows), std::min(by_cells, order_ / 2048));
}

std::size_t Basis::slab_rows_for(const Columns& read) const {
  const bool in_memory =
      std::ranges::all_of(read, [&](Index at) { return column(at).in_memory(); });
  return in_memory ? slab_rows_in_memory : slab_rows;
}

/// Each task calls `make_visit()` once, and its result on slabs of up to `rows` rows. The task is
/// going to `read` those columns.
template <typename MakeVisit>
void Basis::each_slab(std::size_t rows, const Columns& read, const MakeVisit& make_visit) const {
  parallel_for(tasks(), [&](std::size_t task) {
    const Share share{order_, task, tasks()};
    for (const Index at : read) {
      for (std::size_t plane = 0; plane < planes_; ++plane) {
        column(at)
            .slice((plane * order_ + share.begin) * sizeof(double), share.size() * sizeof(double))
            .expect_read();
      }
    }
    auto visit = make_visit();
    for (std::size_t row = share.begin; row < share.end; row += rows)
      visit(Slab{task, row, std::min(rows, share.end - row)});
  });
}

Basis::Planes Basis::view(Index at, const Slab& slab, PlaneBuffers& buffers) const {
  Planes planes;
  for (std::size_t plane = 0; plane < planes_; ++plane)
    planes.at(plane) = column(at).view(plane * order_ + slab.row, slab.rows, buffers.at(plane));
  return planes;
}

void Basis::store(Index at, const Slab& slab, const Planes& planes) const {
  for (std::size_t plane = 0; plane < planes_; ++plane)
    column(at).write(plane * order_ + slab.row, planes.at(plane));
}

std::vector<Matrix> Basis::products(const Columns& others, Index at, Index targets) const {
  const Index count = std::ssize(others);
  const auto planes = to_index(planes_);
  std::vector<Matrix> sums(tasks(), Matrix::Zero(count + 1, planes * targets));
  each_slab(slab_rows_for(others), others, [&] {
    return [&, buffers = std::array<PlaneBuffers, 3>{}](const Slab& slab) mutable {
      Matrix& sum = sums[slab.task];
      std::array<Planes, 2> own;
      for (Index target = 0; target < targets; ++target) {
        own.at(to_size(target)) = view(at + target, slab, buffers.at(to_size(target)));
        for (const std::span<double> x : own.at(to_size(target)))
          sum(count, planes * target) += dot(x.size(), x.data(), x.data());
      }
      for (Index index = 0; index < count; ++index) {
        const auto [a, b] = view(others[to_size(index)], slab, buffers[2]);
        for (Index target = 0; target < targets; ++target) {
          const auto [c, d] = own.at(to_size(target));
          const auto times = [&](auto x, auto y) { return dot(slab.rows, x.data(), y.data()); };
          // (a + ib)ᴴ (c + id) = aᵀc + bᵀd + i (aᵀd - bᵀc)
          sum(index, planes * target) += times(a, c);
          if (planes == 1) continue;
          sum(index, planes * target) += times(b, d);
          sum(index, planes * target + 1) += times(a, d) - times(b, c);
        }
      }
    };
  });
  for (std::size_t task = 1; task < sums.size(); ++task) sums[0] += sums[task];
  std::vector<Matrix> each(to_size(targets));
  for (Index target = 0; target < targets; ++target)
    each[to_size(target)] = sums[0].middleCols(planes * target, planes);
  return each;
}

double Basis::subtract(const Columns& others, const std::vector<Matrix>& multiples, Index at) {
  const Index count = multiples.front().rows();
  Vector squares = Vector::Zero(to_index(tasks()));
  each_slab(slab_rows_for(others), others, [&] {
    return [&, buffers = std::array<PlaneBuffers, 3>{}](const Slab& slab) mutable {
      std::array<Planes, 2> own;
      for (std::size_t target = 0; target < multiples.size(); ++target)
        own.at(target) = view(at + to_index(target), slab, buffers.at(target));
      for (Index index = 0; index < count; ++index) {
        const auto [a, b] = view(others[to_size(index)], slab, buffers[2]);
        for (std::size_t target = 0; target < multiples.size(); ++target) {
          if (others[to_size(index)] == at + to_index(target)) continue;
          const auto [c, d] = own.at(target);
          const Matrix& by = multiples[target];
          // c + id -= (p + iq) (a + ib)
          axpy(slab.rows, -by(index, 0), a.data(), c.data());
          if (planes_ == 1) continue;
          axpy(slab.rows, by(index, 1), b.data(), c.data());
          axpy(slab.rows, -by(index, 0), b.data(), d.data());
          axpy(slab.rows, -by(index, 1), a.data(), d.data());
        }
      }
      for (std::size_t target = 0; target < multiples.size(); ++target)
        store(at + to_index(target), slab, own.at(target));
      for (const std::span<double> x : own.at(multiples.size() - 1))
        squares(to_index(slab.task)) += dot(x.size(), x.data(), x.data());
    };
  });
  return std::sqrt(squares.sum());
}

void Basis::scale(Index at, double factor) {
  each_slab(slab_rows, {at}, [&] {
    return [&, buffers = PlaneBuffers{}](const Slab& slab) mutable {
      const Planes own = view(at, slab, buffers);
      for (const std::span<double> x : own) as_vector(x) *= factor;
      store(at, slab, own);
    };
  });
}

void Basis::fill(Index at, Random random) {
  const Chunk& data = hold(at, false);
  each_slab(slab_rows, {}, [&] {
    return [&, buffer = Buffer<double>{}](const Slab& slab) mutable {
      for (std::size_t first = slab.row; first < planes_ * order_; first += order_) {
        const std::span<double> x = data.blank(first, slab.rows, buffer);
        for (std::size_t row = 0; row < x.size(); ++row) x[row] = random.uniform(first + row) - 0.5;
        data.write(first, x);
      }
    };
  });
}

double Basis::largest_magnitude(Index at) const {
  std::vector<double> largest(tasks());
  each_slab(slab_rows, {at}, [&] {
    return [&, buffers = PlaneBuffers{}](const Slab& slab) mutable {
      for (const std::span<double> x : view(at, slab, buffers))
        largest[slab.task] = std::max(largest[slab.task], as_vector(x).lpNorm<Eigen::Infinity>());
    };
  });
  return std::ranges::max(largest);
}

void Basis::mix(Index first, const Matrix& weights) {
  const Matrix by_row = weights.transpose();
  const std::size_t rows = std::max<std::size_t>(
      mix_bytes_ / sizeof(double) / to_size(weights.rows() + weights.cols()), least_mix_rows);
  each_slab(rows, range(first, weights.rows()), [&] {
    return [&, before = Matrix(rows, weights.rows()),
            after = Matrix(rows, weights.cols())](const Slab& slab) mutable {
      const Index size = to_index(slab.rows);
      for (std::size_t row = slab.row; row < planes_ * order_; row += order_) {
        for (Index at = 0; at < before.cols(); ++at)
          column(first + at).read(row, std::span{before.col(at).data(), slab.rows});
        multiply_transposed(before.topRows(size), by_row, after.topRows(size));
        for (Index at = 0; at < after.cols(); ++at)
          column(first + at).write(row, std::span{after.col(at).data(), slab.rows});
      }
    };
  });
}

std::vector<Chunk> Basis::release(Index count) && {
  std::vector<Chunk> kept;
  for (Column& each : std::span{columns_}.first(to_size(count))) {
    if (each.held.size() > 0) put_back(each);
    kept.push_back(each.home);
  }
  return kept;
}

}  // namespace weir
