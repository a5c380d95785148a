#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include <weir/operators/regression/sums/gram.hpp>
#include <weir/operators/rows/panel.hpp>

namespace weir {

/// One Gram matrix for each cluster. Residuals are unknown until the end, and one pass must be
/// able to give each cluster's score for whatever the coefficients turn out to be.
class ClusterSums {
 public:
  [[nodiscard]] const std::vector<Gram>& grams() const { return grams_; }
  [[nodiscard]] bool knows(const std::string& name) const { return places_.contains(name); }

  [[nodiscard]] std::size_t bytes(std::size_t slots, std::size_t more_clusters) const {
    constexpr std::size_t bookkeeping = 224;
    return (grams_.size() + more_clusters) * (Gram::bytes_for(slots) + bookkeeping) +
           2 * name_bytes_;
  }

  /// Adds the cluster if it is new.
  std::size_t place_of(const std::string& name) {
    const auto [found, fresh] = places_.try_emplace(name, grams_.size());
    if (fresh) {
      grams_.emplace_back();
      name_bytes_ += name.size();
    }
    return found->second;
  }

  void add(std::size_t place, const Panel& panel, Index row, std::size_t slots) {
    Gram& gram = grams_[place];
    gram.grow(slots);
    gram.add_dense(panel.values.col(row));
    gram.add_levels(panel.values.col(row), panel.levels_of(row));
  }

  void scale(double factor) {
    for (Gram& gram : grams_) gram.scale(factor);
  }

  void save(Snapshot& snapshot, std::size_t slots) const {
    std::vector<std::string> names(grams_.size());
    for (const auto& [name, place] : places_) names[place] = name;
    const std::size_t stride = slots * (slots + 1) / 2;
    std::vector<DoubleDouble> cells(stride * grams_.size());
    for (std::size_t at = 0; at < grams_.size(); ++at)
      std::copy_n(grams_[at].cells().data(), grams_[at].cells().size(), &cells[at * stride]);
    snapshot.facts["clusters"] = std::move(names);
    snapshot.own("cluster grams", std::move(cells));
  }

  void merge(const Snapshot& snapshot, const Design::Translation& translation) {
    const auto& names = snapshot.fact<std::vector<std::string>>("clusters");
    const std::size_t stride = translation.slots.size() * (translation.slots.size() + 1) / 2;
    const auto cells = snapshot.array<DoubleDouble>("cluster grams", stride * names.size());
    for (std::size_t at = 0; at < names.size(); ++at)
      grams_[place_of(composed(names[at]))].add(cells.subspan(at * stride, stride), translation);
  }

 private:
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<Gram> grams_;
  std::size_t name_bytes_ = 0;
};

}  // namespace weir
