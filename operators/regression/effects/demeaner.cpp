#include <algorithm>

#include <weir/engine/widest.hpp>
#include <weir/operators/regression/effects/demeaner.hpp>

namespace weir {

Demeaner::Demeaner(const EffectIndex& index, const SlotReader& reader, Index keys,
                   const Matrix& effects)
    : index_{index},
      reader_{reader},
      effects_{effects},
      values_{large_matrix(index.plan.stride, index.plan.slab_rows)},
      keys_(keys, index.plan.slab_rows),
      roots_(index.plan.slab_rows) {}

/// Leaves z - D α in the values.
void Demeaner::load(const EffectIndex::Part& part) {
  rows_.load(part);
  const Index stride = values_.rows();
  const std::size_t count = index_.effects();
  index_.each_block(part, block_buffer_, [&](const TableBlock& block, Index first) {
    auto values = values_.middleCols(first, block.rows());
    reader_.read(block, 0, values, keys_.middleCols(first, block.rows()));
    roots_.segment(first, block.rows()) = values.row(Design::ones);
    if (!rows_.weights.empty())
      values.array().rowwise() /= roots_.segment(first, block.rows()).transpose().array();
  });
  if (effects_.size() == 0) return;
  run_widest([&, values = values_.data(), effects = effects_.data(), numbers = rows_.numbers] {
    for (Index row = 0; row < part.rows; ++row) {
      double* const own = values + row * stride;
      prefetch_packs(effects + level_ahead(numbers, to_size(row), count) * stride, stride);
      for (std::size_t effect = 1; effect < count; ++effect) {
        const double* const level = effects + numbers[to_size(row) * count + effect] * stride;
        each_pack(stride, [&](Index at) { pack_at(own + at) -= pack_at(level + at); });
      }
    }
  });
}

void Demeaner::add_to_means(Index rows) {
  const Index stride = values_.rows();
  const std::size_t count = index_.effects();
  const double* const values = values_.data();
  double* const anchors = anchors_.data();
  double* const means = means_.data();
  const std::uint32_t* const numbers = rows_.numbers.data();
  const double* const roots = roots_.data();
  std::uint8_t* const has_anchor = has_anchor_.data();
  for (Index row = 0; row < rows; ++row) {
    const std::uint32_t group = numbers[to_size(row) * count];
    const double* const own = values + row * stride;
    double* const anchor = anchors + group * stride;
    if (std::exchange(has_anchor[group], 1) == 0)
      each_pack(stride, [&](Index at) { pack_at(anchor + at) = pack_at(own + at); });
    const double weight = square(roots[row]);
    each_pack(stride, [&](Index at) {
      pack_at(means + group * stride + at) += weight * (pack_at(own + at) - pack_at(anchor + at));
    });
  }
}

void Demeaner::take_means_out(Index rows, std::uint32_t dropped) {
  const Index stride = values_.rows();
  const std::size_t count = index_.effects();
  double* const values = values_.data();
  const double* const anchors = anchors_.data();
  const double* const means = means_.data();
  const std::uint32_t* const numbers = rows_.numbers.data();
  double* const roots = roots_.data();
  for (Index row = 0; row < rows; ++row) {
    const std::uint32_t group = numbers[to_size(row) * count];
    const double root = roots[row] = group == dropped ? 0 : roots[row];
    double* const own = values + row * stride;
    each_pack(stride, [&](Index at) {
      const Index place = group * stride + at;
      pack_at(own + at) =
          root * (pack_at(own + at) - pack_at(anchors + place) - pack_at(means + place));
    });
  }
}

void Demeaner::each_slab(
    const EffectIndex::Bucket& bucket,
    const std::function<void(const Slab&, std::span<const std::uint32_t>)>& visit) {
  const std::span parts = index_.parts_of(bucket);
  const std::size_t groups = bucket.groups + 1;
  anchors_.setZero(values_.rows(), to_index(groups));
  means_.setZero(values_.rows(), to_index(groups));
  has_anchor_.assign(groups, 0);
  for (const EffectIndex::Part& part : parts) {
    load(part);
    run_widest([&] { add_to_means(part.rows); });
  }
  inverse_weights_ = bucket.inverse_weights.view(0, groups, weight_buffer_);
  means_ *= as_vector(inverse_weights_).asDiagonal();
  for (const EffectIndex::Part& part : parts) {
    if (parts.size() > 1) load(part);
    run_widest([&] { take_means_out(part.rows, bucket.groups); });
    visit({values_.leftCols(part.rows),
           keys_.leftCols(part.rows),
           {roots_.data(), to_size(part.rows)}},
          rows_.numbers);
  }
}

}  // namespace weir
