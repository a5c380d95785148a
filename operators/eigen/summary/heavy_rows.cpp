#include <algorithm>

#include <weir/operators/eigen/summary/heavy_rows.hpp>

namespace weir {

void keep_heaviest(std::vector<Candidate>& candidates, std::size_t count) {
  const auto last =
      candidates.begin() + static_cast<std::ptrdiff_t>(std::min(count, candidates.size()));
  std::ranges::partial_sort(candidates, last, std::greater{},
                            [](const Candidate& c) { return std::pair{c.weight, c.key}; });
  candidates.erase(last, candidates.end());
}

void HeavyRows::add(std::uint64_t key, double mass, std::string_view name) {
  ShortSum& shared = masses_.cell(key).all;
  shared.add(mass, ++masses_.turns);
  masses_.total += mass;
  if (threshold_ == 0 || std::max(shared.value() - masses_.background(), mass) > threshold_)
    count(key, mass, name);
}

void HeavyRows::add(const HalfEntries& half, std::span<const std::string_view> names) {
  for (std::size_t at = 0; at < half.size(); ++at) {
    masses_.prefetch(half.entries, at);
    add(half.entries[at].row, half.magnitude(at),
        names.empty() ? std::string_view{} : names[2 * at]);
    add(half.entries[at].column, half.magnitude(at),
        names.empty() ? std::string_view{} : names[2 * at + 1]);
  }
}

void HeavyRows::count(std::uint64_t key, double mass, std::string_view name) {
  while (table_.full() || names_.bytes() > name_bytes_) evict();
  if (table_.add({key, key, mass}, 0)) names_.add(key, name);
}

void HeavyRows::evict() {
  const std::span<const Entry> counters = table_.view().entries;
  std::vector<std::pair<double, std::uint64_t>> order;
  order.reserve(counters.size());
  for (const Entry& counter : counters) order.emplace_back(counter.value, counter.row);
  const auto middle = order.begin() + std::ssize(order) / 2;
  std::ranges::nth_element(order, middle);
  threshold_ = std::max(threshold_, middle->first);
  table_.retain(
      [&](std::size_t at) { return std::pair{counters[at].value, counters[at].row} > *middle; });
  names_.keep_only(table_.view().entries);
}

std::vector<Candidate> HeavyRows::candidates() const {
  std::vector<Candidate> candidates;
  candidates.reserve(table_.size());
  for (const Entry& counter : table_.view().entries)
    candidates.push_back({counter.row, counter.value});
  return candidates;
}

void HeavyRows::scale(double factor) {
  table_.scale(factor);
  masses_.scale(factor);
  threshold_ *= factor;
}

void HeavyRows::save(Snapshot& snapshot) const {
  masses_.save(snapshot);
  names_.save(snapshot);
  snapshot.view("heavy rows", table_.view().entries);
  snapshot.facts["row threshold"] = threshold_;
}

void HeavyRows::merge(const Snapshot& snapshot) {
  const NameStore other_names = NameStore::load(snapshot);
  masses_.merge(snapshot);
  threshold_ = std::max(threshold_, snapshot.fact<double>("row threshold"));
  for (const Entry& counter : snapshot.array<Entry>("heavy rows"))
    count(counter.row, counter.value, other_names.find(counter.row));
}

}  // namespace weir
