#include <algorithm>

#include <weir/operators/pca/sample_sums.hpp>
#include <weir/operators/rows/moments.hpp>

namespace weir {
namespace {

// Sparse values are held as they came, sorted, and with their places.
constexpr std::size_t bytes_per_waiting_value = 44;

// BLAS does some thirty additions in the time of one scattered one, so a vector counts as dense
// from this share on.
constexpr std::size_t least_dense_share = 6;
constexpr Index least_waiting_vectors = 16;
constexpr Index most_waiting_vectors = 1024;

Moments<double> moments_in(PackedHermitian& squares) { return Moments{squares.row(0), 0.5}; }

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

SampleSums::SampleSums(std::size_t capacity, std::size_t size, std::size_t block_bytes)
    : squares_{capacity, 1},
      sums_{Vector::Zero(to_index(capacity))},
      removed_{Vector::Zero(to_index(capacity))},
      size_{size},
      block_bytes_{block_bytes} {}

void SampleSums::grow(std::size_t size) {
  if (size <= size_) return;
  if (dense_.rows > 0) flush();
  size_ = size;
}

Panel& SampleSums::dense_panel() {
  if (dense_.rows > 0 && dense_.full()) flush();
  if (dense_.values.rows() != to_index(size_) + 1) {
    const auto fitting = to_index(block_bytes_ / 2 / sizeof(double) / size_);
    dense_.reshape(size_ + 1, 0, std::clamp(fitting, least_waiting_vectors, most_waiting_vectors));
  }
  return dense_;
}

void SampleSums::add_products(const Matrix& products) {
  const Index size = products.rows() - 1;
  moments_in(squares_).add_products(products.bottomRightCorner(size, size));
  sums_.head(size) += products.row(0).tail(size);
}

void SampleSums::end_sparse() {
  const std::size_t begin = sparse_.begin_of(sparse_.rows());
  const std::size_t count = sparse_.slots.size() - begin;
  if (count == 0) return;
  if (least_dense_share * count <= size_) {
    sparse_.end_row();
    if (sparse_.slots.size() * bytes_per_waiting_value > block_bytes_) flush();
    return;
  }
  Vector vector = Vector::Zero(to_index(size_));
  for (std::size_t at = begin; at < begin + count; ++at)
    vector(sparse_.slots[at]) += sparse_.values[at];
  sparse_.slots.resize(begin);
  sparse_.values.resize(begin);
  Panel& panel = dense_panel();
  panel.values.col(panel.rows++) << 1, vector;
}

void SampleSums::add_waiting(PackedHermitian& squares, Vector& sums) const {
  for (std::size_t i = 0; i < size_; ++i) squares.row(i)[i] -= removed_(to_index(i)) / 2;
  if (sparse_.rows() > 0) moments_in(squares).add_sparse(sparse_, size_);
  for (std::size_t at = 0; at < sparse_.slots.size(); ++at)
    sums(sparse_.slots[at]) += sparse_.values[at];
  if (dense_.rows == 0) return;
  const auto vectors = dense_.values.block(1, 0, to_index(size_), dense_.rows);
  moments_in(squares).add_dense(vectors);
  for (const auto& vector : vectors.colwise()) axpy(size_, 1, vector.data(), sums.data());
}

void SampleSums::flush() const {
  add_waiting(squares_, sums_);
  dense_.rows = 0;
  removed_.head(to_index(size_)).setZero();
  sparse_.clear();
}

Vector SampleSums::total(PackedHermitian& squares) const {
  const std::lock_guard lock{mutex_};
  std::copy_n(squares_.row(0), PackedHermitian::row_start(size_), squares.row(0));
  Vector sums = sums_.head(to_index(size_));
  add_waiting(squares, sums);
  return sums;
}

void SampleSums::save(Snapshot& snapshot, const std::string& squares,
                      const std::string& sums) const {
  const std::lock_guard lock{mutex_};
  flush();
  snapshot.view<double>(squares, squares_.cells().first(PackedHermitian::row_start(size_)));
  snapshot.view<double>(sums, {sums_.data(), size_});
}

void SampleSums::add(std::span<const double> squares, std::span<const double> sums,
                     std::span<const std::uint32_t> places) {
  for (std::size_t i = 0; i < places.size(); ++i) sums_(places[i]) += sums[i];
  moments_in(squares_).add_triangle(squares, places);
}

void SampleSums::add_offset(const Vector& offset, const Vector& sums, double count) {
  add_cross(squares_, offset, sums + count / 2 * offset);
  sums_.head(offset.size()) += count * offset;
}

void SampleSums::scale(double factor) {
  flush();
  as_vector(squares_.cells().first(PackedHermitian::row_start(size_))) *= factor;
  sums_ *= factor;
}

void to_covariance(PackedHermitian& squares, const Vector& sums, double count, bool centre) {
  if (centre) add_cross(squares, sums, -sums / (2 * count));
  as_vector(squares.cells()) /= count - 1;
}

}  // namespace weir
