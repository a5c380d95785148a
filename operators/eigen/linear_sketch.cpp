#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/linear_sketch.hpp>

namespace weir {
namespace {

/// Makes each addition some steps after it was asked for, by when its cell is in the cache.
class DelayedAdder {
 public:
  DelayedAdder() { pending_.fill({&nowhere_, 0}); }
  DelayedAdder(const DelayedAdder&) = delete;
  DelayedAdder& operator=(const DelayedAdder&) = delete;

  ~DelayedAdder() {
    for (std::size_t step = 0; step < depth; ++step) add(&nowhere_, 0);
  }

  void add(double* cell, double value) {
    __builtin_prefetch(cell, 1);
    Addition& slot = pending_[next_++ % depth];
    *slot.cell += slot.value;
    slot = {cell, value};
  }

 private:
  struct Addition {
    double* cell;
    double value;
  };
  static constexpr std::size_t depth = 64;

  std::array<Addition, depth> pending_{};
  std::size_t next_ = 0;
  double nowhere_ = 0;
};

/// One plane's updates to the cells where the blocks of pair `high` meet those of pair `low`.
/// With `crossed`, an even block meets an odd one; otherwise like meets like.
template <bool Imaginary, bool Crossed>
void add_region(const Measurement& measurement, const HalfEntries& half, std::size_t high,
                std::size_t low, double* cells) {
  DelayedAdder adder;
  const auto add = [&](Measurement::Tap i, Measurement::Tap j, double value) {
    const std::size_t row = std::max(i.row, j.row);
    const std::size_t column = i.row + j.row - row;
    if (Imaginary && i.row < j.row) value = -value;
    adder.add(cells + PackedHermitian::row_start(row) + column, value * i.weight * j.weight);
  };
  const auto add_pairs = [&](const Entry& entry, double value, std::size_t row_pair,
                             std::size_t column_pair) {
    const auto i = measurement.taps(entry.row, row_pair);
    const auto j = measurement.taps(entry.column, column_pair);
    add(i[0], j[Crossed ? 1 : 0], value);
    add(i[1], j[Crossed ? 0 : 1], value);
  };
  for (std::size_t at = 0; at < half.size(); ++at) {
    const Entry& entry = half.entries[at];
    const double value = Imaginary ? half.imaginary[at] : entry.value;
    add_pairs(entry, value, high, low);
    if (high != low) add_pairs(entry, value, low, high);
  }
}

}  // namespace

LinearSketch LinearSketch::fitting(double bytes, std::size_t blocks, std::size_t planes,
                                   std::uint64_t family, std::size_t most_rows) {
  const std::size_t rows = std::min(PackedHermitian::order_for(bytes, planes), most_rows);
  return {Measurement{blocks, rows / blocks, family}, planes};
}

void LinearSketch::add(const HalfEntries& half) {
  if (half.size() == 0) return;
  empty_ = false;
  const std::size_t pairs = measurement_.blocks() / 2;
  // Each task owns its cells and takes the entries in order, so sums do not depend on timing.
  parallel_for(pairs * pairs * 2 * matrix_.planes(), [&](std::size_t task) {
    const std::size_t low = task % pairs;
    const std::size_t high = task / pairs % pairs;
    const std::size_t kind = task / pairs / pairs;
    constexpr std::array kernels{add_region<false, false>, add_region<false, true>,
                                 add_region<true, false>, add_region<true, true>};
    if (low <= high) kernels.at(kind)(measurement_, half, high, low, matrix_.row(0, kind / 2));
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
