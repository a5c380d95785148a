#include <array>

#include <weir/engine/widest.hpp>
#include <weir/operators/eigen/summary/weighing.hpp>

namespace weir {
namespace {

using Cell = RowMasses::Cell;
using Update = ShardedUpdates::Update;
constexpr std::size_t stretches = ShardedUpdates::shards;

/// Judges the entries of one stretch of a batch. Which way an entry goes is as good as random, so
/// it has no branch on that.
struct Judge {
  /// Returns the magnitude of a light entry, and 0 for a heavy one.
  double operator()(std::size_t at, const Entry& entry, double magnitude, double row_mass,
                    double column_mass) {
    const std::uint32_t priority =
        RowMasses::priority(entry, magnitude, row_mass - background, column_mass - background);
    const std::uint64_t is_heavy =
        priority + RowMasses::allowance(magnitude, gate.typical) >= gate.threshold ? 1 : 0;
    const auto light =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) & (is_heavy - 1));
    mass += magnitude;
    sums.mass += light;
    sums.squares += light * light;
    heavy[count] = static_cast<std::uint32_t>(at);
    count += is_heavy;
    return light;
  }

  double background;
  Weighing::Gate gate;
  std::uint32_t* heavy;
  std::size_t count = 0;
  double mass = 0;
  Weighing::Sums sums{};
};

/// All three steps, entry by entry.
Judge weigh_in_turn(const HalfEntries half, Share share, Judge judge, RowMasses& masses) {
  Cell* const cells = masses.data();
  const std::uint64_t turns = masses.turns;
  for (std::size_t at = share.begin; at < share.end; ++at) {
    masses.prefetch(half.entries, at);
    const double magnitude = half.magnitude(at);
    Cell& row = cells[masses.place(half.entries[at].row)];
    Cell& column = cells[masses.place(half.entries[at].column)];
    const double row_mass = row.all.value();
    row.all.set(row_mass + magnitude, turns + at);
    const double column_mass = column.all.value();
    column.all.set(column_mass + magnitude, turns + at);
    const double light = judge(at, half.entries[at], magnitude, row_mass, column_mass);
    row.spilled.add(light, turns + at);
    column.spilled.add(light, turns + at);
  }
  return judge;
}

/// An update for each end of each entry, whose tag counts the ends.
template <typename Amount>
auto list_ends(const HalfEntries& half, const RowMasses& masses, Amount amount) {
  return [&half, &masses, amount](Share share, const auto& emit) {
    for (std::size_t at = share.begin; at < share.end; ++at) {
      const auto tag = static_cast<std::uint32_t>(2 * at);
      emit({masses.place(half.entries[at].row), tag, amount(at)});
      emit({masses.place(half.entries[at].column), tag + 1, amount(at)});
    }
  };
}

auto add_spilled(const RowMasses& masses) {
  return [turns = masses.turns](Cell& cell, const Update& update) {
    cell.spilled.add(update.value, turns + update.tag / 2);
  };
}

}  // namespace

Weighing::Sums Weighing::weigh(const HalfEntries& half, Gate gate, RowMasses& masses) {
  heavy_.resize(half.size());
  std::array<Judge, stretches> judges{};
  const auto share_of = [&](std::size_t stretch) { return Share{half.size(), stretch, stretches}; };
  const auto new_judge = [&](std::size_t stretch) {
    return Judge{masses.background(), gate, heavy_.data() + share_of(stretch).begin};
  };
  if (ShardedUpdates::worthwhile()) {
    seen_.resize(2 * half.size());
    light_.resize(half.size());
    shards_.run<2>(half.size(), masses.data(),
                   list_ends(half, masses, [&](std::size_t at) { return half.magnitude(at); }),
                   [seen = seen_.data(), turns = masses.turns](Cell& cell, const Update& update) {
                     seen[update.tag] = cell.all.value();
                     cell.all.add(update.value, turns + update.tag / 2);
                   });
    parallel_for(stretches, [&](std::size_t stretch) {
      Judge judge = new_judge(stretch);
      const Share share = share_of(stretch);
      for (std::size_t at = share.begin; at < share.end; ++at)
        light_[at] =
            judge(at, half.entries[at], half.magnitude(at), seen_[2 * at], seen_[2 * at + 1]);
      judges.at(stretch) = judge;
    });
    shards_.run<2>(half.size(), masses.data(),
                   list_ends(half, masses, [&](std::size_t at) { return light_[at]; }),
                   add_spilled(masses));
  } else {
    for (std::size_t stretch = 0; stretch < stretches; ++stretch)
      run_widest([&] {
        judges.at(stretch) = weigh_in_turn(half, share_of(stretch), new_judge(stretch), masses);
      });
  }

  Sums sums;
  heavy_count_ = 0;
  for (const Judge& judge : judges) {
    for (std::size_t at = 0; at < judge.count; ++at) heavy_[heavy_count_++] = judge.heavy[at];
    masses.total += 2 * judge.mass;
    sums = {sums.mass + judge.sums.mass, sums.squares + judge.sums.squares};
  }
  masses.turns += half.size();
  return sums;
}

Weighing::Sums Weighing::count_spilled(const HalfEntries& half, RowMasses& masses) {
  const auto list = list_ends(half, masses, [&](std::size_t at) { return half.magnitude(at); });
  const auto add = add_spilled(masses);
  if (ShardedUpdates::worthwhile()) {
    shards_.run<2>(half.size(), masses.data(), list, add);
  } else {
    list(Share{half.size(), 0, 1},
         [&](const Update& update) { add(masses.data()[update.place], update); });
  }
  masses.turns += half.size();
  Sums sums;
  for (std::size_t at = 0; at < half.size(); ++at)
    sums = {sums.mass + half.magnitude(at), sums.squares + half.magnitude(at) * half.magnitude(at)};
  return sums;
}

}  // namespace weir
