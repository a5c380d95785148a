#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/eigen/sketch/linear_sketch.hpp>

namespace weir {
namespace {

/// The values that go into one plane of the sketch.
struct Plane {
  const HalfEntries& half;
  bool imaginary;
  bool with_diagonal;

  [[nodiscard]] double value(std::size_t at) const {
    const Entry& entry = half.entries[at];
    if (entry.row == entry.column && !with_diagonal) return 0;
    return imaginary ? half.imaginary[at] : entry.value;
  }
};

/// The updates of some entries to one plane, where one pair of blocks meets another.
class Updates {
 public:
  static constexpr std::size_t most = 64;
  /// An entry meets each of two blocks with each of two others.
  static constexpr std::size_t taps = 4;

  void compute(const Measurement& measurement, const Plane& plane, std::size_t first,
               std::uint32_t row_pair, std::uint32_t column_pair) {
    const std::size_t count = std::min(most, plane.half.size() - first);
    if (count < most) values_ = {};
    for (std::size_t at = 0; at < count; ++at) {
      const Entry& entry = plane.half.entries[first + at];
      const std::uint64_t row = measurement.bits(entry.row, row_pair);
      const std::uint64_t column = measurement.bits(entry.column, column_pair);
      const double value = plane.value(first + at);
      const auto [left_0, left_1] = measurement.weights(row);
      const auto [right_0, right_1] = measurement.weights(column);
      rows_[at] = static_cast<std::uint32_t>(row);
      columns_[at] = static_cast<std::uint32_t>(column);
      values_[at] = {value * left_0 * right_0, value * left_0 * right_1, value * left_1 * right_0,
                     value * left_1 * right_1};
    }
    const auto width = static_cast<std::uint32_t>(measurement.width());
    for (std::uint32_t tap = 0; tap < taps; ++tap) {
      const auto row_of = [&](std::size_t at) {
        return Measurement::row(rows_[at], 2 * row_pair + tap / 2, width);
      };
      const auto column_of = [&](std::size_t at) {
        return Measurement::row(columns_[at], 2 * column_pair + tap % 2, width);
      };
      for (std::size_t at = 0; at < most; ++at) {
        const std::uint32_t high = std::max(row_of(at), column_of(at));
        places_[tap][at] = high * (high + 1) / 2 + std::min(row_of(at), column_of(at));
      }
      if (plane.imaginary) {
        for (std::size_t at = 0; at < most; ++at)
          values_[at][tap] *= row_of(at) < column_of(at) ? -1 : 1;
      }
    }
  }

  /// Meanwhile, the cells of the next updates are fetched.
  void apply(double* cells, const Updates& next) const {
    for (std::size_t at = 0; at < most; ++at) {
      for (std::size_t tap = 0; tap < taps; ++tap) {
        __builtin_prefetch(cells + next.places_[tap][at], 1);
        cells[places_[tap][at]] += values_[at][tap];
      }
    }
  }

  template <typename Emit>
  void list(std::size_t count, const Emit& emit) const {
    for (std::size_t at = 0; at < count; ++at) {
      for (std::size_t tap = 0; tap < taps; ++tap) emit({places_[tap][at], 0, values_[at][tap]});
    }
  }

 private:
  std::array<std::uint32_t, most> rows_{};
  std::array<std::uint32_t, most> columns_{};
  std::array<std::array<std::uint32_t, most>, taps> places_{};
  std::array<std::array<double, taps>, most> values_{};
};

void add_region(const Measurement& measurement, const Plane& plane, std::uint32_t row_pair,
                std::uint32_t column_pair, double* cells) {
  const std::size_t size = plane.half.size();
  run_widest([&] {
    std::array<Updates, 2> updates;
    updates[0].compute(measurement, plane, 0, row_pair, column_pair);
    for (std::size_t first = Updates::most, turn = 0; first < size + Updates::most;
         first += Updates::most, turn ^= 1U) {
      if (first < size)
        updates[turn ^ 1U].compute(measurement, plane, first, row_pair, column_pair);
      updates[turn].apply(cells, updates[turn ^ 1U]);
    }
  });
}

/// The same for a sketch of two blocks, which is all one region.
void add_by_shards(ShardedUpdates& shards, const Measurement& measurement, const Plane& plane,
                   double* cells) {
  const auto list = [&](Share share, const auto& emit) {
    run_widest([&] {
      Updates updates;
      for (std::size_t first = share.begin; first < share.end; first += Updates::most) {
        updates.compute(measurement, plane, first, 0, 0);
        updates.list(std::min(Updates::most, share.end - first), emit);
      }
    });
  };
  shards.run<Updates::taps>(
      plane.half.size(), cells, list,
      [](double& cell, const ShardedUpdates::Update& update) { cell += update.value; });
}

}  // namespace

void LinearSketch::add(const HalfEntries& half) {
  add_to_matrix(half, !diagonal_.in_use());
  if (!diagonal_.in_use()) return;
  for (const Entry& entry : half.entries) {
    if (entry.row == entry.column) diagonal_.add(entry.row, 2 * entry.value);
  }
}

void LinearSketch::add_to_matrix(const HalfEntries& half, bool with_diagonal) {
  if (half.size() == 0) return;
  empty_ = false;
  const std::size_t planes = half.imaginary.empty() ? 1 : matrix_.planes();
  const std::size_t pairs = measurement_.blocks() / 2;
  if (pairs == 1 && ShardedUpdates::worthwhile()) {
    for (std::size_t at = 0; at < planes; ++at)
      add_by_shards(*updates_, measurement_, {half, at == 1, with_diagonal}, matrix_.row(0, at));
    return;
  }
  // Each task owns its cells and takes the entries in order, so sums do not depend on timing.
  parallel_for(pairs * pairs * planes, [&](std::size_t task) {
    const auto low = static_cast<std::uint32_t>(task % pairs);
    const auto high = static_cast<std::uint32_t>(task / pairs % pairs);
    const std::size_t at = task / pairs / pairs;
    const Plane plane{half, at == 1, with_diagonal};
    if (low <= high) add_region(measurement_, plane, high, low, matrix_.row(0, at));
    if (low < high) add_region(measurement_, plane, low, high, matrix_.row(0, at));
  });
}

LinearSketch LinearSketch::copy() const {
  LinearSketch twin{measurement_, matrix_.planes()};
  if (!empty_) std::ranges::copy(matrix_.cells(), twin.edit().cells().begin());
  twin.diagonal_ = diagonal_.copy();
  return twin;
}

void LinearSketch::scale(double factor) {
  if (!empty_) as_vector(matrix_.cells()) *= factor;
  diagonal_.scale(factor);
}

Hermitian LinearSketch::centred() const {
  return {to_index(rows()), to_index(matrix_.planes()),
          [this, offset = bias()](const VectorIn& x, VectorOut y) {
            y = -offset * x;
            if (!empty_) y += matrix_.times(x);
          }};
}

double LinearSketch::norm() const {
  constexpr double widest_scale = 1e140;
  const double norm = empty_ ? 0 : matrix_.norm(bias());
  const double whole = std::max(norm, diagonal_.norm());
  if (!(whole == 0 || (whole > 1 / widest_scale && whole < widest_scale))) {
    throw InputError{
        "the matrix's norm is outside 1e-140 to 1e140, the range that can be sketched; rescale it"};
  }
  return norm;
}

Vector LinearSketch::measure(std::span<const std::uint64_t> keys, const VectorIn& x) const {
  const auto planes = to_index(matrix_.planes());
  Vector y = Vector::Zero(planes * to_index(rows()));
  for (Index at = 0; at < std::ssize(keys); ++at) {
    measurement_.for_each_tap(keys[to_size(at)], [&](Measurement::Tap tap) {
      for (Index plane = 0; plane < planes; ++plane)
        y(plane * to_index(rows()) + tap.row) += tap.weight * x(plane * std::ssize(keys) + at);
    });
  }
  return y;
}

void LinearSketch::save(Snapshot& snapshot, const std::string& name) const {
  snapshot.view(name, empty_ ? std::span<const double>{} : matrix_.cells());
  if (diagonal_.in_use()) diagonal_.save(snapshot);
}

void LinearSketch::merge(const Snapshot& snapshot, const std::string& name, double factor) {
  if (diagonal_.in_use()) diagonal_.merge(snapshot, factor);
  const Snapshot::Array& saved = snapshot.stored_array(name);
  Snapshot::expect(saved.size() == 0 || saved.size() == bytes(), name);
  std::size_t first = 0;
  saved.each_piece([&](std::span<const std::byte> piece) {
    const std::span cells{reinterpret_cast<const double*>(piece.data()),
                          piece.size() / sizeof(double)};
    add_cells(first, cells, factor);
    first += cells.size();
  });
}

void LinearSketch::add_cells(std::size_t first, std::span<const double> cells, double factor) {
  const std::size_t size = matrix_.cells().size();
  Snapshot::expect(first <= size && cells.size() <= size - first, "sketch");
  // Zeros would only touch pages.
  if (std::ranges::all_of(cells, [](double cell) { return cell == 0; })) return;
  as_vector(edit().cells().subspan(first, cells.size())) += factor * as_vector(cells);
}

}  // namespace weir
