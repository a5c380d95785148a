#include <algorithm>
#include <cmath>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/core/heavy_core.hpp>

namespace weir {
namespace {

// A matrix that only just overflows loses little; a long stream gets few, large evictions.
constexpr double first_evicted_share = 0.15;
constexpr double later_evicted_share = 0.4;
constexpr std::size_t entries_per_zero_worth_a_sweep = 16;

constexpr std::size_t sample_size = 8192;
constexpr std::size_t spill_block = 16384;
constexpr std::size_t least_sharded = 128;

}  // namespace

HeavyCore::HeavyCore(const Sizes& sizes, Spill spill)
    : table_{sizes.entry_bytes, sizes.complex},
      masses_{sizes.mass_cells},
      name_bytes_{sizes.name_bytes},
      spill_{std::move(spill)},
      leaving_{sizes.complex} {}

void HeavyCore::add(HalfEntryList& half, std::span<const std::string_view> names) {
  const HalfEntries view = half.view();
  const Weighing::Sums light = weighing_.weigh(view, {threshold_, typical_spill()}, masses_);
  spilled_mass_ += light.mass;
  spilled_squares_ += light.squares;
  const std::span<const std::uint32_t> heavy = weighing_.heavy();
  const bool fit = table_.size() + heavy.size() <= table_.capacity();
  const bool named = !names.empty() || names_.bytes() > 0;
  if (ShardedUpdates::worthwhile() && heavy.size() >= least_sharded && fit && !named) {
    table_.add_by_shards(view, heavy);
  } else {
    admit_in_turn(view, heavy, names);
  }
  // Few enter, as a rule, so it is cheaper to take them out than to copy the others.
  for (std::size_t left = heavy.size(); left > 0; --left) half.remove(heavy[left - 1]);
  spill_(half.view());
}

void HeavyCore::admit_in_turn(const HalfEntries& half, std::span<const std::uint32_t> heavy,
                              std::span<const std::string_view> names) {
  for (std::size_t step = 0; step < heavy.size(); ++step) {
    if (step + prefetch_lead < heavy.size())
      table_.prefetch_held(half.entries[heavy[step + prefetch_lead]]);
    if (step + 2 * prefetch_lead < heavy.size())
      table_.prefetch(half.entries[heavy[step + 2 * prefetch_lead]]);
    const std::size_t at = heavy[step];
    admit(half, at, [&](std::size_t side) {
      return names.empty() ? std::string_view{} : names[2 * at + side];
    });
  }
}

void HeavyCore::name_rows(const std::function<void(const TakeName&)>& each_name) {
  constexpr std::size_t filter_bits_per_entry = 32;
  for (bool fits = false; !fits;) {
    // A filter of the kept rows lets few other names through, and takes less than a set would.
    std::vector<bool> kept_rows(filter_bits_per_entry * table_.size() + 1);
    for (const Entry& entry : kept().entries)
      kept_rows[entry.row % kept_rows.size()] = kept_rows[entry.column % kept_rows.size()] = true;
    fits = true;
    each_name([&](std::uint64_t key, std::string_view name) {
      if (!fits || !kept_rows[key % kept_rows.size()]) return;
      names_.add(key, name);
      fits = names_.bytes() <= name_bytes_;
    });
    if (!fits) evict();
  }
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
  if (zeros > sample_size / entries_per_zero_worth_a_sweep) {
    table_.retain([&](std::size_t at) { return half.magnitude(at) != 0; });
    names_.keep_only(table_.view().entries);
    return;
  }

  const double background = masses_.background();
  const auto priority = [&](std::size_t at) {
    return masses_.priority(half.entries[at], half.magnitude(at), background);
  };

  const double share = ++evictions_ == 1 ? first_evicted_share : later_evicted_share;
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
    const Weighing::Sums light = weighing_.count_spilled(leaving_.view(), masses_);
    spilled_mass_ += light.mass;
    spilled_squares_ += light.squares;
    spill_(leaving_.view());
  }
  table_.retain([&](std::size_t at) { return stays[at] != 0; });
  names_.keep_only(table_.view().entries);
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

void store_core(const HalfEntries& kept, const NameStore& names, const HalfRule& rule, Keys keys,
                EntryStore& store) {
  HalfEntryList half{rule.complex};
  for (std::size_t at = 0; at < kept.size(); ++at) {
    const Entry& entry = kept.entries[at];
    half.push({keys.id(entry.row), keys.id(entry.column), entry.value}, kept.imaginary_at(at));
    if (half.size() < most_block_entries && at + 1 < kept.size()) continue;
    append_halves(store, rule, half);
    half.resize(0);
  }
  std::vector<NamedId> named;
  for (std::size_t at = 0; at < names.keys().size(); ++at) {
    named.push_back({keys.id(names.keys()[at]), names.find(names.keys()[at])});
    if (named.size() < most_block_entries && at + 1 < names.keys().size()) continue;
    Buffer<std::byte> blocks;
    encode_names(std::exchange(named, {}), blocks);
    each_block(blocks, [&](const Block& block) { store.append(block); });
  }
}

}  // namespace weir
