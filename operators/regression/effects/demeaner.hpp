#pragma once

#include <weir/operators/regression/effects/effect_index.hpp>

namespace weir {

/// Takes the effects out of the rows, a bucket at a time: √w M (z - D α). Each lane has one.
class Demeaner {
 public:
  /// `effects` has a column α for each level, or is empty.
  Demeaner(const EffectIndex& index, const SlotReader& reader, Index keys, const Matrix& effects);

  /// The values of a slab have the plan's stride, and its weights are the roots.
  void each_slab(
      const EffectIndex::Bucket& bucket,
      const std::function<void(const Slab&, std::span<const std::uint32_t> numbers)>& visit);

  /// The mean of z - D α in a group of the bucket in hand, and the group's weight.
  [[nodiscard]] auto centre(std::uint32_t group) const {
    return anchors_.col(group) + means_.col(group);
  }
  [[nodiscard]] double weight(std::uint32_t group) const {
    return inverse_weights_[group] > 0 ? 1 / inverse_weights_[group] : 0;
  }

 private:
  void load(const EffectIndex::Part& part);
  void add_to_means(Index rows);
  void take_means_out(Index rows, std::uint32_t dropped);

  const EffectIndex& index_;
  const SlotReader& reader_;
  const Matrix& effects_;
  EffectIndex::Rows rows_;
  Buffer<std::byte> block_buffer_;
  Buffer<double> weight_buffer_;
  Matrix values_;
  Matrix keys_;
  Vector roots_;
  // Means are taken from a group's first row, so that a constant column leaves exactly 0.
  Matrix anchors_;
  Matrix means_;
  std::vector<std::uint8_t> has_anchor_;
  std::span<const double> inverse_weights_;
};

/// Calls `visit(at)` for the first of each pack of a row's values.
template <typename Visit>
void each_pack(Index stride, const Visit& visit) {
  for (Index at = 0; at < stride; at += EffectPlan::columns_in_pack) visit(at);
}

using Pack [[gnu::vector_size(EffectPlan::columns_in_pack * sizeof(double)), gnu::aligned(8),
             gnu::may_alias]] = double;

inline Pack& pack_at(double* values) { return *reinterpret_cast<Pack*>(values); }
inline const Pack& pack_at(const double* values) { return *reinterpret_cast<const Pack*>(values); }

}  // namespace weir
