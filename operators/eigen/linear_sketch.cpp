#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/eigen/linear_sketch.hpp>

namespace weir {
namespace {

/// The updates of some entries to one plane, where one pair of blocks meets another.
class Updates {
 public:
  static constexpr std::size_t most = 64;
  /// An entry meets each of two blocks with each of two others.
  static constexpr std::size_t taps = 4;

  void compute(const Measurement& measurement, const HalfEntries& half, std::size_t first,
               bool imaginary, std::uint32_t row_pair, std::uint32_t column_pair) {
    const std::size_t count = std::min(most, half.size() - first);
    if (count < most) values_ = {};
    for (std::size_t at = 0; at < count; ++at) {
      const Entry& entry = half.entries[first + at];
      const std::uint64_t row = measurement.bits(entry.row, row_pair);
      const std::uint64_t column = measurement.bits(entry.column, column_pair);
      const double value = imaginary ? half.imaginary[first + at] : entry.value;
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
      for (std::size_t at = 0; imaginary && at < most; ++at)
        values_[at][tap] *= row_of(at) < column_of(at) ? -1 : 1;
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

void add_region(const Measurement& measurement, const HalfEntries& half, bool imaginary,
                std::uint32_t row_pair, std::uint32_t column_pair, double* cells) {
  run_widest([&] {
    std::array<Updates, 2> updates;
    updates[0].compute(measurement, half, 0, imaginary, row_pair, column_pair);
    for (std::size_t first = Updates::most, turn = 0; first < half.size() + Updates::most;
         first += Updates::most, turn ^= 1U) {
      if (first < half.size())
        updates[turn ^ 1U].compute(measurement, half, first, imaginary, row_pair, column_pair);
      updates[turn].apply(cells, updates[turn ^ 1U]);
    }
  });
}

/// The same for a sketch of two blocks, which is all one region.
void add_by_shards(ShardedUpdates& shards, const Measurement& measurement, const HalfEntries& half,
                   bool imaginary, double* cells) {
  const auto list = [&](Share share, const auto& emit) {
    run_widest([&] {
      Updates updates;
      for (std::size_t first = share.begin; first < share.end; first += Updates::most) {
        updates.compute(measurement, half, first, imaginary, 0, 0);
        updates.list(std::min(Updates::most, share.end - first), emit);
      }
    });
  };
  shards.run<Updates::taps>(
      half.size(), cells, list,
      [](double& cell, const ShardedUpdates::Update& update) { cell += update.value; });
}

}  // namespace

void LinearSketch::add(const HalfEntries& half) {
  if (half.size() == 0) return;
  empty_ = false;
  const std::size_t pairs = measurement_.blocks() / 2;
  if (pairs == 1 && ShardedUpdates::worthwhile()) {
    for (std::size_t plane = 0; plane < matrix_.planes(); ++plane)
      add_by_shards(*updates_, measurement_, half, plane == 1, matrix_.row(0, plane));
    return;
  }
  // Each task owns its cells and takes the entries in order, so sums do not depend on timing.
  parallel_for(pairs * pairs * matrix_.planes(), [&](std::size_t task) {
    const auto low = static_cast<std::uint32_t>(task % pairs);
    const auto high = static_cast<std::uint32_t>(task / pairs % pairs);
    const std::size_t plane = task / pairs / pairs;
    if (low <= high) add_region(measurement_, half, plane == 1, high, low, matrix_.row(0, plane));
    if (low < high) add_region(measurement_, half, plane == 1, low, high, matrix_.row(0, plane));
  });
}

LinearSketch LinearSketch::copy() const {
  LinearSketch twin{measurement_, matrix_.planes()};
  if (!empty_) std::ranges::copy(matrix_.cells(), twin.edit().cells().begin());
  return twin;
}

void LinearSketch::scale(double factor) {
  if (!empty_) as_vector(matrix_.cells()) *= factor;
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
}

void LinearSketch::merge(const Snapshot& snapshot, const std::string& name, double factor) {
  if (snapshot.array(name).empty()) return;
  const auto other = snapshot.array(name, matrix_.cells().size());
  as_vector(edit().cells()) += factor * as_vector(other);
}

}  // namespace weir
