#include <cmath>
#include <numeric>

#include <weir/operators/linalg/long_vector.hpp>

namespace weir {

Chunk make_chunk(const Workspace& workspace, std::size_t bytes) {
  // Once this many would fit no more, the memory is better left to the work on them.
  constexpr std::size_t chunks_left_free = 4;
  constexpr std::size_t least_left_free = std::size_t{4} << 20U;
  return Shelf{workspace, std::max(chunks_left_free * bytes, least_left_free)}.make(bytes);
}

Chunk consecutive_ids(const Workspace& workspace, std::uint64_t first, std::size_t count) {
  const Chunk ids = make_chunk(workspace, count * sizeof(std::uint64_t));
  write_stretches<std::uint64_t>(ids, [&](std::size_t at, std::span<std::uint64_t> values) {
    std::iota(values.begin(), values.end(), first + at);
  });
  return ids;
}

void fill(const Chunk& x, double value) {
  write_stretches(x,
                  [&](std::size_t, std::span<double> values) { std::ranges::fill(values, value); });
}

void fill(const Chunk& x, Random random) {
  write_stretches(x, [&](std::size_t first, std::span<double> values) {
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] = random.uniform(first + at) - 0.5;
  });
}

void scale(const Chunk& x, double factor) {
  change_stretches(x, [&](std::size_t, std::span<double> values) { as_vector(values) *= factor; });
}

double dot(const Chunk& x, const Chunk& y) {
  double sum = 0;
  Buffer<double> buffer;
  read_stretches(x, [&](std::size_t first, std::span<const double> values) {
    sum += as_vector(values).dot(as_vector(y.view(first, values.size(), buffer)));
  });
  return sum;
}

double norm(const Chunk& x) {
  double length = 0;
  read_stretches(x, [&](std::size_t, std::span<const double> values) {
    length = std::hypot(length, as_vector(values).stableNorm());
  });
  return length;
}

void axpy(double factor, const Chunk& x, const Chunk& y) {
  change_beside(x, y, [&](const VectorIn& from, VectorOut to) { to += factor * from; });
}

void project_out(std::span<const Chunk> basis, const Chunk& x) {
  for (const Chunk& vector : basis) axpy(-dot(vector, x), vector, x);
}

double make_largest_positive(const Chunk& x) {
  double largest = 0;
  read_stretches(x, [&](std::size_t, std::span<const double> values) {
    for (const double value : values) {
      if (square(value) > square(largest)) largest = value;
    }
  });
  if (largest >= 0) return 1;
  scale(x, -1);
  return -1;
}

}  // namespace weir
