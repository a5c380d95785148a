#include <algorithm>
#include <cmath>

#include <weir/operators/eigen/intake/edge_census.hpp>

namespace weir {

void EdgeCensus::tally(const Batch& batch, Tally& tally) const {
  const std::uint64_t largest_hash = largest_hash_;
  std::uint64_t checksum = 0;
  std::uint64_t self_loops = 0;
  tally.pairs.clear();
  KeyIndex places;
  for (const Entry& edge : batch.entries) {
    if (edge.value == 0) continue;
    if (edge.row == edge.column) {
      ++self_loops;
      continue;
    }
    const std::uint64_t high = std::max(edge.row, edge.column);
    const std::uint64_t low = edge.row ^ edge.column ^ high;
    const std::uint64_t hash = mix(high * 0x9e3779b97f4a7c15U + low);
    const std::uint64_t direction = edge.row > edge.column ? 1 : 0;
    checksum += hash * (2 * direction - 1);
    if (hash > largest_hash) continue;
    const std::uint32_t place = places.insert(hash);
    if (place == tally.pairs.size()) tally.pairs.push_back({hash});
    tally.pairs[place].weights.at(direction) += edge.value;
    tally.pairs[place].counts.at(direction) += 1;
  }
  tally.checksum = checksum;
  tally.self_loops = self_loops;
}

void EdgeCensus::add(const Tally& tally) {
  checksum_ += tally.checksum;
  self_loops_ += tally.self_loops;
  for (const Pair& pair : tally.pairs) add(pair, 1);
}

void EdgeCensus::add(const Pair& pair, double factor) {
  if (pair.hash > largest_hash_) return;
  const std::uint32_t place = places_.insert(pair.hash);
  if (place == pairs_.size()) pairs_.push_back({pair.hash});
  for (const std::size_t direction : {0, 1}) {
    pairs_[place].weights.at(direction) += factor * pair.weights.at(direction);
    pairs_[place].counts.at(direction) += factor * pair.counts.at(direction);
  }
  if (pairs_.size() < 2 * sample_size) return;
  pairs_ = sample();
  largest_hash_ = pairs_.back().hash;
  places_ = {};
  for (const Pair& kept : pairs_) places_.insert(kept.hash);
}

std::vector<EdgeCensus::Pair> EdgeCensus::sample() const {
  std::vector<Pair> least = pairs_;
  std::ranges::sort(least, {}, &Pair::hash);
  least.resize(std::min(least.size(), sample_size));
  return least;
}

std::optional<EdgeCensus::Findings> EdgeCensus::findings(double tolerance) const {
  if (!whole_) return std::nullopt;
  Findings found{.all_reversed = checksum_ == 0, .self_loops = self_loops_};
  const std::vector<Pair> pairs = sample();
  for (const auto& [hash, weights, counts] : pairs) {
    if (counts[0] > 0 && counts[1] > 0) ++found.reciprocal;
    if (std::abs(weights[0] - weights[1]) > tolerance * std::abs(weights[0])) {
      ++found.unequal;
      continue;
    }
    ++found.equal;
    if (counts[0] != counts[1]) ++found.split;
  }
  if (pairs.size() == sample_size)
    found.pairs_per_sampled = 0x1p64 / static_cast<double>(pairs.back().hash);
  return found;
}

void EdgeCensus::save(Snapshot& snapshot) const {
  snapshot.facts["edge census"] = std::uint64_t{whole_};
  snapshot.facts["edge checksum"] = checksum_;
  snapshot.facts["self loops"] = self_loops_;
  snapshot.own("edge sample", sample());
}

void EdgeCensus::merge(const Snapshot& snapshot, double factor) {
  const auto pairs = snapshot.array<Pair>("edge sample");
  whole_ &= snapshot.fact("edge census") != 0;
  if (factor > 0) {
    checksum_ += snapshot.fact("edge checksum");
    self_loops_ += snapshot.fact("self loops");
  } else {
    checksum_ -= snapshot.fact("edge checksum");
    self_loops_ -= std::min(self_loops_, snapshot.fact("self loops"));
  }
  for (const Pair& pair : pairs) add(pair, factor);
}

}  // namespace weir
