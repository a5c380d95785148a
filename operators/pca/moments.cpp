#include <algorithm>
#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/operators/pca/moments.hpp>

namespace weir {
namespace {

// Sparse values are held as they came, sorted, and with their places.
constexpr std::size_t bytes_per_waiting_value = 44;

/// A += x yᵀ + y xᵀ
void add_cross(PackedHermitian& matrix, const VectorIn& x, const VectorIn& y) {
  for (Index i = 0; i < x.size(); ++i) {
    double* const row = matrix.row(to_size(i));
    axpy(to_size(i), x(i), y.data(), row);
    axpy(to_size(i), y(i), x.data(), row);
    row[i] += x(i) * y(i);
  }
}

}  // namespace

Moments::Moments(std::size_t capacity, std::size_t size, std::size_t block_bytes)
    : squares_{capacity, 1},
      sums_{Vector::Zero(to_index(capacity))},
      removed_{Vector::Zero(to_index(capacity))},
      size_{size},
      block_bytes_{block_bytes} {}

void Moments::grow(std::size_t size) {
  if (size <= size_) return;
  if (dense_count_ > 0) flush();
  size_ = size;
}

Eigen::Ref<Vector> Moments::next_dense() {
  if (dense_count_ > 0 && dense_count_ == dense_.cols()) flush();
  if (dense_.rows() != to_index(size_))
    dense_.resize(to_index(size_),
                  std::clamp<Index>(to_index(block_bytes_ / 2 / sizeof(double) / size_), 16, 1024));
  return dense_.col(dense_count_++);
}

void Moments::end_sparse() {
  const std::size_t begin = ends_.empty() ? 0 : ends_.back();
  // BLAS does some thirty additions in the time of one scattered one.
  if (6 * (indices_.size() - begin) > size_ && size_ > 0) {
    const std::vector<std::uint32_t> indices(indices_.begin() + to_index(begin), indices_.end());
    const std::vector<double> values(values_.begin() + to_index(begin), values_.end());
    indices_.resize(begin);
    values_.resize(begin);
    auto vector = next_dense();
    vector.setZero();
    for (std::size_t at = 0; at < indices.size(); ++at) vector(indices[at]) += values[at];
    return;
  }
  if (indices_.size() > begin) ends_.push_back(static_cast<std::uint32_t>(indices_.size()));
  if (indices_.size() * bytes_per_waiting_value > block_bytes_) flush();
}

void Moments::add_sparse(PackedHermitian& squares, Vector& sums) const {
  struct Place {
    std::uint32_t vector;
    std::uint32_t at;
  };
  // Sorting all values by index, and dealing them back out, sorts each vector as well.
  std::vector<std::uint32_t> starts(size_ + 2);
  for (const std::uint32_t index : indices_) ++starts[index + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Place> places;
  resize_large(places, indices_.size());
  std::vector<std::uint32_t> begins(ends_.size());
  for (std::uint32_t vector = 0, at = 0; vector < ends_.size(); ++vector) {
    for (begins[vector] = at; at < ends_[vector]; ++at)
      places[starts[indices_[at] + 1]++] = {vector, at};
  }
  Buffer<std::uint16_t> indices(indices_.size());
  Buffer<double> values;
  resize_large(values, indices_.size());
  std::vector<std::uint32_t> cursors = begins;
  for (Place& place : places) {
    const std::uint32_t to = cursors[place.vector]++;
    indices[to] = static_cast<std::uint16_t>(indices_[place.at]);
    values[to] = values_[place.at];
    place = {begins[place.vector], to};
  }
  parallel_for(size_, [&](std::size_t i) {
    double* const row = squares.row(i);
    for (std::uint32_t entry = starts[i]; entry < starts[i + 1]; ++entry) {
      const auto [begin, own] = places[entry];
      const Place next = places[std::min<std::size_t>(entry + 1, places.size() - 1)];
      __builtin_prefetch(&indices[next.vector]);
      __builtin_prefetch(&values[next.vector]);
      const double value = values[own];
#pragma GCC unroll 4
      for (std::size_t at = begin; at < own; ++at) row[indices[at]] += value * values[at];
      row[i] += value * value / 2;
      sums(to_index(i)) += value;
    }
  });
}

void Moments::add_waiting(PackedHermitian& squares, Vector& sums) const {
  for (std::size_t i = 0; i < size_; ++i) squares.row(i)[i] -= removed_(to_index(i)) / 2;
  if (!ends_.empty()) add_sparse(squares, sums);
  if (dense_count_ == 0) return;
  squares.add_squares(dense_.leftCols(dense_count_));
  for (Index at = 0; at < dense_count_; ++at) axpy(size_, 1, dense_.col(at).data(), sums.data());
}

void Moments::flush() {
  add_waiting(squares_, sums_);
  dense_count_ = 0;
  removed_.head(to_index(size_)).setZero();
  indices_.clear();
  values_.clear();
  ends_.clear();
}

Vector Moments::total(PackedHermitian& squares) const {
  std::copy_n(squares_.row(0), PackedHermitian::row_start(size_), squares.row(0));
  Vector sums = sums_.head(to_index(size_));
  add_waiting(squares, sums);
  return sums;
}

void Moments::add(std::span<const double> squares, std::span<const double> sums,
                  std::span<const std::uint32_t> places) {
  for (std::size_t i = 0, cell = 0; i < places.size(); ++i) {
    sums_(places[i]) += sums[i];
    for (std::size_t j = 0; j <= i; ++j)
      squares_.row(std::max(places[i], places[j]))[std::min(places[i], places[j])] +=
          squares[cell++];
  }
}

void Moments::add_offset(const Vector& offset, const Vector& sums, double count) {
  add_cross(squares_, offset, sums + count / 2 * offset);
  sums_.head(offset.size()) += count * offset;
}

void Moments::scale(double factor) {
  flush();
  as_vector(squares_.cells().first(PackedHermitian::row_start(size_))) *= factor;
  sums_ *= factor;
}

void to_covariance(PackedHermitian& squares, const Vector& sums, double count, bool centre) {
  if (centre) add_cross(squares, sums, -sums / (2 * count));
  as_vector(squares.cells()) /= count - 1;
}

}  // namespace weir
