#include <algorithm>
#include <cmath>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/heavy_core.hpp>

namespace weir {
namespace {

constexpr std::size_t sample_size = 8192;
constexpr std::size_t spill_block = 16384;

}  // namespace

HeavyCore::HeavyCore(const Sizes& sizes, Spill spill)
    : table_{sizes.entry_bytes, sizes.complex},
      masses_{sizes.mass_bytes},
      name_bytes_{sizes.name_bytes},
      spill_{std::move(spill)},
      leaving_{sizes.complex} {}

void HeavyCore::add(HalfEntryList& half, const std::vector<std::string_view>& names,
                    const std::function<void()>& fill) {
  std::size_t entering = 0;
  parallel_for(leaving_.size() > 0 ? 2 : 1, [&](std::size_t task) {
    if (task == 1) {
      flush();
      return;
    }
    fill();
    entering = weigh(half.view());
  });
  const HalfEntries view = half.view();
  for (std::size_t step = 0; step < entering; ++step) {
    if (step + prefetch_lead < entering)
      table_.prefetch_held(view.entries[entering_[step + prefetch_lead]]);
    if (step + 2 * prefetch_lead < entering)
      table_.prefetch(view.entries[entering_[step + 2 * prefetch_lead]]);
    const std::size_t at = entering_[step];
    admit(view, at, [&](std::size_t side) {
      return names.empty() ? std::string_view{} : names[2 * at + side];
    });
  }
  // Few enter, as a rule, so it is cheaper to take them out than to copy the others.
  while (entering > 0) half.remove(entering_[--entering]);
  std::swap(half, leaving_);
}

/// Adds to the masses, and lists the entries that are heavy enough to enter. Returns how many.
std::size_t HeavyCore::weigh(const HalfEntries& half) {
  constexpr std::size_t block = 16;
  const double background = masses_.background();
  const std::uint32_t threshold = threshold_;
  entering_.resize(half.size());
  std::uint32_t* const entering = entering_.data();
  std::size_t count = 0;
  std::array<RowMasses::Cell*, 4 * block> cells{};
  const auto find_cells = [&](std::size_t at) {
    RowMasses::Cell** const pair = &cells[2 * at % cells.size()];
    __builtin_prefetch(pair[0] = &masses_.cell(half.entries[at].row), 1);
    __builtin_prefetch(pair[1] = &masses_.cell(half.entries[at].column), 1);
  };
  const std::uint64_t turns = std::exchange(masses_.turns, masses_.turns + half.size());
  double mass = 0;
  double spilled_mass = 0;
  double spilled_squares = 0;
  for (std::size_t at = 0; at < std::min(block, half.size()); ++at) find_cells(at);
  // Which way an entry goes is as good as random, so this loop has no branch on it.
  for (std::size_t at = 0; at < half.size(); ++at) {
    if (at + block < half.size()) find_cells(at + block);
    const double magnitude = half.magnitude(at);
    RowMasses::Cell& row = *cells[2 * at % cells.size()];
    RowMasses::Cell& column = *cells[2 * at % cells.size() + 1];
    const std::size_t heavy =
        RowMasses::priority(half.entries[at], magnitude, row.all.value() - background,
                            column.all.value() - background) >= threshold
            ? 1
            : 0;
    const double spilled =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) & (heavy - 1));
    for (RowMasses::Cell* const cell : {&row, &column}) {
      cell->all.add(magnitude, turns + at);
      cell->spilled.add(spilled, turns + at);
    }
    mass += magnitude;
    spilled_mass += spilled;
    spilled_squares += spilled * spilled;
    entering[count] = static_cast<std::uint32_t>(at);
    count += heavy;
  }
  masses_.total += 2 * mass;
  spilled_mass_ += spilled_mass;
  spilled_squares_ += spilled_squares;
  return count;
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
  // Zeros, listed or left by cancellation, make room without any loss.
  std::size_t zeros = 0;
  for (std::size_t at = 0; at < sample_size; ++at)
    zeros += half.magnitude(Random{0}.bits(at) % half.size()) == 0 ? 1 : 0;
  if (zeros > sample_size / 16) {
    table_.retain([&](std::size_t at) { return half.magnitude(at) != 0; });
    names_.keep_only(table_.view().entries);
    return;
  }

  const double background = masses_.background();
  const auto priority = [&](std::size_t at) {
    return masses_.priority(half.entries[at], half.magnitude(at), background);
  };

  // A matrix that only just overflows loses little; a long stream gets few, large evictions.
  const double share = ++evictions_ == 1 ? 0.15 : 0.4;
  std::vector<std::uint32_t> sample(std::min(sample_size, half.size()));
  for (std::size_t at = 0; at < sample.size(); ++at)
    sample[at] = priority(at * half.size() / sample.size());
  std::ranges::sort(sample);
  const auto quantile = [&](double level) {
    return sample[static_cast<std::size_t>(level * static_cast<double>(sample.size()))] + 1;
  };
  const std::uint32_t threshold = quantile(share);
  // An entry that only just passes would be the first to go next time, so the way in is narrower.
  threshold_ = quantile(1.4 * share);

  Buffer<std::uint8_t> stays(half.size());
  const std::size_t tasks = half.size() / spill_block + 1;
  parallel_for(tasks, [&](std::size_t task) {
    const Share part{half.size(), task, tasks};
    for (std::size_t at = part.begin; at < part.end; ++at) {
      masses_.prefetch(half.entries, at);
      stays[at] = priority(at) >= threshold ? 1 : 0;
    }
  });
  for (std::size_t task = 0; task < tasks; ++task) {
    const Share part{half.size(), task, tasks};
    leaving_.resize(part.size());
    std::size_t count = 0;
    for (std::size_t at = part.begin; at < part.end; ++at) {
      leaving_.set(count, half.entries[at], half.imaginary_at(at));
      count += 1U - stays[at];
    }
    leaving_.resize(count);
    parallel_for(2, [&](std::size_t side) {
      side == 0 ? spill_(leaving_.view()) : count_spilled(leaving_.view());
    });
  }
  leaving_.resize(0);
  table_.retain([&](std::size_t at) { return stays[at] != 0; });
  names_.keep_only(table_.view().entries);
}

void HeavyCore::count_spilled(const HalfEntries& half) {
  for (std::size_t at = 0; at < half.size(); ++at) {
    masses_.prefetch(half.entries, at);
    const double magnitude = half.magnitude(at);
    masses_.cell(half.entries[at].row).spilled.add(magnitude, ++masses_.turns);
    masses_.cell(half.entries[at].column).spilled.add(magnitude, ++masses_.turns);
    spilled_mass_ += magnitude;
    spilled_squares_ += magnitude * magnitude;
  }
}

void HeavyCore::flush() {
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
    if (at + prefetch_lead < other.size()) table_.prefetch(other.entries[at + prefetch_lead]);
    const Entry& entry = other.entries[at];
    admit(other, at,
          [&](std::size_t side) { return other_names.find(side == 0 ? entry.row : entry.column); });
  }
}

}  // namespace weir
