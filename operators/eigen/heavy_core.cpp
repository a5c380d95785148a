#include <algorithm>
#include <cmath>

#include <weir/operators/eigen/heavy_core.hpp>

namespace weir {
namespace {

constexpr std::size_t sample_size = 8192;
constexpr std::size_t spill_block = 16384;
constexpr std::size_t ahead = 16;

}  // namespace

HeavyCore::HeavyCore(const Sizes& sizes, Spill spill)
    : table_{sizes.entry_bytes, sizes.complex},
      masses_{sizes.mass_bytes},
      name_bytes_{sizes.name_bytes},
      spill_{std::move(spill)},
      leaving_{sizes.complex} {}

void HeavyCore::add(const HalfEntries& half, std::span<const std::string_view> names) {
  const double background = masses_.background();
  const std::uint32_t threshold = threshold_;
  const bool complex = !half.imaginary.empty();
  entering_.resize(half.size());
  leaving_.resize(half.size());
  std::size_t entering = 0;
  std::size_t leaving = 0;
  double mass = 0;
  double spilled_mass = 0;
  double spilled_squares = 0;
  // Which way an entry goes is as good as random, so this loop has no branch on it.
  for (std::size_t at = 0; at < half.size(); ++at) {
    masses_.prefetch(half.entries, at);
    const Entry entry = half.entries[at];
    const double magnitude = half.magnitude(at);
    RowMasses::Cell& row = masses_.cell(entry.row);
    RowMasses::Cell& column = masses_.cell(entry.column);
    const std::size_t light = RowMasses::priority(entry, magnitude, row.all - background,
                                                  column.all - background) < threshold
                                  ? 1
                                  : 0;
    const double spilled =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) & (0 - light));
    row = {row.all + magnitude, row.spilled + spilled};
    column = {column.all + magnitude, column.spilled + spilled};
    mass += magnitude;
    spilled_mass += spilled;
    spilled_squares += spilled * spilled;
    leaving_.entries[leaving] = entry;
    if (complex) leaving_.imaginary[leaving] = half.imaginary[at];
    entering_[entering] = static_cast<std::uint32_t>(at);
    leaving += light;
    entering += 1 - light;
  }
  masses_.total += 2 * mass;
  spilled_mass_ += spilled_mass;
  spilled_squares_ += spilled_squares;
  leaving_.resize(leaving);

  for (std::size_t step = 0; step < entering; ++step) {
    if (step + ahead < entering) table_.prefetch(half.entries[entering_[step + ahead]]);
    const std::size_t at = entering_[step];
    admit(half, at, [&](std::size_t side) {
      return names.empty() ? std::string_view{} : names[2 * at + side];
    });
  }
  hand_on();
}

template <typename NameOf>
void HeavyCore::admit(const HalfEntries& half, std::size_t at, const NameOf& name_of) {
  while (table_.full() || names_.bytes() > name_bytes_) evict();
  const Entry& entry = half.entries[at];
  if (!table_.add(entry, half.imaginary_at(at))) return;
  names_.add(entry.row, name_of(0));
  names_.add(entry.column, name_of(1));
}

void HeavyCore::evict() {
  const HalfEntries half = table_.view();
  const double background = masses_.background();
  const auto priority = [&](std::size_t at) {
    return masses_.priority(half.entries[at], half.magnitude(at), background);
  };

  // A matrix that only just overflows loses little; a long stream gets few, large evictions.
  const double share = std::min(0.125 * static_cast<double>(++evictions_), 0.5);
  std::vector<std::uint32_t> sample(std::min(sample_size, half.size()));
  for (std::size_t at = 0; at < sample.size(); ++at)
    sample[at] = priority(at * half.size() / sample.size());
  const auto cut =
      sample.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(sample.size()));
  std::ranges::nth_element(sample, cut);
  const std::uint32_t threshold = threshold_ = *cut + 1;

  table_.retain([&](std::size_t at) {
    masses_.prefetch(half.entries, at);
    if (priority(at) >= threshold) return true;
    const Entry& entry = half.entries[at];
    const double magnitude = half.magnitude(at);
    masses_.cell(entry.row).spilled += magnitude;
    masses_.cell(entry.column).spilled += magnitude;
    spilled_mass_ += magnitude;
    spilled_squares_ += magnitude * magnitude;
    leaving_.push(entry, half.imaginary_at(at));
    if (leaving_.size() >= spill_block) hand_on();
    return false;
  });
  names_.keep_only(table_.view().entries);
}

void HeavyCore::hand_on() {
  spill_(leaving_.view());
  leaving_.resize(0);
}

void HeavyCore::scale(double factor) {
  table_.scale(factor);
  masses_.scale(factor);
  spilled_mass_ *= factor;
  spilled_squares_ *= factor * factor;
  threshold_ = static_cast<std::uint32_t>(
      std::max(0.0, threshold_ + RowMasses::priority_per_octave * std::log2(factor)));
}

void HeavyCore::save(Snapshot& snapshot) const {
  masses_.save(snapshot);
  names_.save(snapshot);
  snapshot.view("core", kept().entries);
  snapshot.view("core imaginary", kept().imaginary);
  snapshot.facts["threshold"] = std::uint64_t{threshold_};
  snapshot.facts["evictions"] = evictions_;
  snapshot.facts["spilled mass"] = spilled_mass_;
  snapshot.facts["spilled squares"] = spilled_squares_;
}

void HeavyCore::merge(const Snapshot& snapshot) {
  const HalfEntries other{snapshot.array<Entry>("core"), snapshot.array("core imaginary")};
  Snapshot::expect(other.imaginary.empty() || other.imaginary.size() == other.size(),
                   "core imaginary");
  const NameStore other_names = NameStore::load(snapshot);
  masses_.merge(snapshot);
  threshold_ = std::max(threshold_, static_cast<std::uint32_t>(snapshot.fact("threshold")));
  evictions_ += snapshot.fact("evictions");
  spilled_mass_ += snapshot.fact<double>("spilled mass");
  spilled_squares_ += snapshot.fact<double>("spilled squares");
  for (std::size_t at = 0; at < other.size(); ++at) {
    if (at + ahead < other.size()) table_.prefetch(other.entries[at + ahead]);
    const Entry& entry = other.entries[at];
    admit(other, at,
          [&](std::size_t side) { return other_names.find(side == 0 ? entry.row : entry.column); });
  }
  hand_on();
}

}  // namespace weir
