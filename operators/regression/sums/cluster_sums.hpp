#pragma once

#include <vector>

#include <weir/operators/regression/sums/gram.hpp>
#include <weir/operators/rows/group_keys.hpp>

namespace weir {

/// One Gram matrix for each cluster. Residuals are unknown until the end, and this gives each
/// cluster's score for whatever the coefficients turn out to be, without its rows.
class ClusterSums {
 public:
  [[nodiscard]] const std::vector<Gram>& grams() const { return grams_; }
  [[nodiscard]] double key(std::size_t place) const {
    return std::bit_cast<double>(places_.keys()[place]);
  }
  [[nodiscard]] bool knows(double key) const {
    return places_.find(key_bits(key)) != KeyIndex::absent;
  }

  /// The slots of the widest.
  [[nodiscard]] std::size_t slots() const { return slots_; }

  /// With the copy that a snapshot makes.
  [[nodiscard]] std::size_t bytes(std::size_t slots, std::size_t more_clusters) const {
    constexpr std::size_t bookkeeping = 128;
    return 2 * (grams_.size() + more_clusters) * (Gram::bytes_for(slots) + bookkeeping);
  }

  /// Adds the cluster if it is new.
  std::size_t place_of(double key) {
    const std::size_t place = places_.insert(key_bits(key));
    grams_.resize(places_.size());
    return place;
  }

  void add(std::size_t place, const Panel& panel, Index row, std::size_t slots) {
    Gram& gram = grams_[place];
    gram.grow(slots_ = slots);
    gram.add_dense(panel.values.col(row));
    gram.add_levels(panel, row);
  }

  void scale(double factor) {
    for (Gram& gram : grams_) gram.scale(factor);
  }

  void save(Snapshot& snapshot) const {
    const std::size_t stride = slots_ * (slots_ + 1) / 2;
    std::vector<DoubleDouble> cells(stride * grams_.size());
    for (std::size_t at = 0; at < grams_.size(); ++at)
      std::ranges::copy(grams_[at].cells(), cells.data() + at * stride);
    snapshot.own("cluster keys", places_.keys());
    snapshot.facts["cluster slots"] = std::uint64_t{slots_};
    snapshot.own("cluster grams", std::move(cells));
  }

  void merge(const Snapshot& snapshot, const Design::Translation& translation) {
    const auto keys = snapshot.array("cluster keys");
    const std::size_t slots = snapshot.fact("cluster slots");
    Snapshot::expect(slots <= translation.slots.size(), "cluster slots");
    const std::size_t stride = slots * (slots + 1) / 2;
    const auto cells = snapshot.array<DoubleDouble>("cluster grams", stride * keys.size());
    for (std::size_t at = 0; at < keys.size(); ++at) {
      Gram& gram = grams_[place_of(keys[at])];
      gram.add(cells.subspan(at * stride, stride), translation);
      slots_ = std::max(slots_, gram.size());
    }
  }

 private:
  KeyIndex places_;
  std::vector<Gram> grams_;
  std::size_t slots_ = 0;
};

}  // namespace weir
