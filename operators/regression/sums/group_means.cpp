#include <algorithm>
#include <cmath>

#include <weir/operators/regression/sums/group_means.hpp>
#include <weir/operators/rows/group_keys.hpp>

namespace weir {
namespace {

constexpr Index count_cell = 1;
constexpr Index weight_cell = GroupMeans::layout.keys;
constexpr Index groups_fetched_ahead = 16;
constexpr Index values_in_slab_of_means = 16384;

// Room for later levels spares a copy for each.
Index stride_of_means(Index stride, Index height) {
  if (height <= stride) return stride;
  return stride == 0 ? height : height + height / 4;
}

std::size_t bytes_per_group(Index stride) {
  return KeyIndex::bytes_per_key + to_size(stride) * sizeof(double);
}

}  // namespace

std::size_t GroupMeans::room(Index slots) const {
  const std::size_t most =
      bytes_ / bytes_per_group(stride_of_means(stride_, layout.keys + slots)) + 1;
  return most - std::min(most, size());
}

std::size_t GroupMeans::bytes() const { return size() * bytes_per_group(stride_); }

void GroupMeans::widen(Index height) {
  const Index stride = stride_of_means(stride_, height);
  if (stride > stride_) {
    PageArray<double> wider{(size() + room(height - layout.keys)) * to_size(stride)};
    for (std::size_t group = 0; group < size(); ++group)
      std::copy_n(&cells_[group * to_size(stride_)], height_, &wider[group * to_size(stride)]);
    cells_ = std::move(wider);
    stride_ = stride;
  }
  height_ = height;
}

void GroupMeans::add(Eigen::Ref<Matrix> rows) {
  widen(rows.rows());
  places_.resize(to_size(rows.cols()));
  for (Index at = 0; at < rows.cols(); ++at) {
    if (at + groups_fetched_ahead < rows.cols())
      keys_.prefetch(key_bits(rows(0, at + groups_fetched_ahead)));
    places_[to_size(at)] = keys_.insert(key_bits(rows(0, at)));
  }
  const auto group_of = [&](Index at) { return &cells_[places_[to_size(at)] * to_size(stride_)]; };
  for (Index at = 0; at < rows.cols(); ++at) {
    __builtin_prefetch(group_of(std::min(at + groups_fetched_ahead, rows.cols() - 1)));
    double* const group = group_of(at);
    double* const row = rows.col(at).data();
    const double root = std::exchange(row[weight_cell], 0);
    const double before = group[weight_cell];
    const double share = square(root) / (before + square(root));
    const double scale = std::sqrt(before * share);
    group[0] = row[0];
    group[count_cell] += row[count_cell];
    group[weight_cell] += square(root);
    for (Index cell = weight_cell + 1; cell < height_; ++cell) {
      const double deviation = (root == 1 ? row[cell] : row[cell] / root) - group[cell];
      group[cell] += share * deviation;
      row[cell] = scale * deviation;
    }
  }
}

void GroupMeans::each_slab(const std::function<void(const MatrixIn&)>& visit) const {
  if (size() == 0) return;
  const Eigen::Map<const Matrix> all{cells_.data(), stride_, to_index(size())};
  const Index most = values_in_slab_of_means / height_ + 1;
  Matrix rows;
  for (Index first = 0; first < all.cols(); first += most) {
    rows = all.block(0, first, height_, std::min(most, all.cols() - first));
    for (auto row : rows.colwise()) {
      row(weight_cell) = std::sqrt(row(weight_cell));
      row.tail(height_ - weight_cell - 1) *= row(weight_cell);
    }
    visit(rows);
  }
}

void GroupMeans::clear() {
  std::fill_n(cells_.data(), size() * to_size(stride_), 0);
  keys_ = {};
}

}  // namespace weir
