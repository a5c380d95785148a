#pragma once

#include <algorithm>
#include <span>

#include <weir/engine/random.hpp>
#include <weir/engine/workspace.hpp>
#include <weir/operators/linalg/dense.hpp>

// Real vectors that lie in chunks, and so need not fit in memory.
namespace weir {

inline constexpr std::size_t stretch_length = 16384;

template <typename T = double>
std::size_t length_of(const Chunk& chunk) {
  return chunk.size() / sizeof(T);
}

/// Calls `visit(first, values)` for one stretch after the other.
template <typename T = double, typename Visit>
void read_stretches(const Chunk& chunk, const Visit& visit) {
  Buffer<T> buffer;
  const std::size_t length = length_of<T>(chunk);
  for (std::size_t first = 0; first < length; first += stretch_length)
    visit(first, chunk.view(first, std::min(stretch_length, length - first), buffer));
}

/// The same for a visitor that changes them.
template <typename T = double, typename Visit>
void change_stretches(const Chunk& chunk, const Visit& visit) {
  read_stretches<T>(chunk, [&](std::size_t first, std::span<T> values) {
    visit(first, values);
    chunk.write(first, values);
  });
}

/// The same for one that sets them all.
template <typename T = double, typename Visit>
void write_stretches(const Chunk& chunk, const Visit& visit) {
  Buffer<T> buffer;
  const std::size_t length = length_of<T>(chunk);
  for (std::size_t first = 0; first < length; first += stretch_length) {
    const std::span<T> values =
        chunk.blank(first, std::min(stretch_length, length - first), buffer);
    visit(first, values);
    chunk.write(first, values);
  }
}

/// Calls `change(x's stretch, y's stretch)` with Eigen vectors, and keeps what it does to y's.
template <typename Change>
void change_beside(const Chunk& x, const Chunk& y, const Change& change) {
  Buffer<double> buffer;
  change_stretches(y, [&](std::size_t first, std::span<double> values) {
    change(as_vector(x.view(first, values.size(), buffer)), as_vector(values));
  });
}

/// In memory if that leaves most of the workspace free, and otherwise in scratch. Its content is
/// not set.
Chunk make_chunk(const Workspace& workspace, std::size_t bytes);
inline Chunk make_vector(const Workspace& workspace, std::size_t length) {
  return make_chunk(workspace, length * sizeof(double));
}

/// The ids first, first + 1, ...
Chunk consecutive_ids(const Workspace& workspace, std::uint64_t first, std::size_t count);

void fill(const Chunk& x, double value);
void fill(const Chunk& x, Random random);
void scale(const Chunk& x, double factor);
double dot(const Chunk& x, const Chunk& y);
double norm(const Chunk& x);

/// y += factor x
void axpy(double factor, const Chunk& x, const Chunk& y);

/// Takes its parts along orthonormal vectors out of x.
void project_out(std::span<const Chunk> basis, const Chunk& x);

/// Makes the first of the largest coordinates positive, and returns the sign that this took.
double make_largest_positive(const Chunk& x);

}  // namespace weir
