#pragma once

#include <bit>

#include <weir/engine/snapshot.hpp>
#include <weir/operators/distinct_count.hpp>
#include <weir/operators/eigen/intake/half_entries.hpp>

namespace weir {

/// How many rows and positions have entries. That tells what an exact answer would take.
struct Census {
  void add(const HalfEntries& half) {
    for (const Entry& entry : half.entries) {
      rows.add(entry.row);
      rows.add(entry.column);
      positions.add(mix(entry.row + std::rotl(entry.column, 1)));
    }
  }

  void save(Snapshot& snapshot) const {
    snapshot.own("distinct rows", rows.ranks());
    snapshot.own("distinct positions", positions.ranks());
  }

  void merge(const Snapshot& snapshot) {
    rows.merge(snapshot.array<std::uint8_t>("distinct rows", DistinctCount::size));
    positions.merge(snapshot.array<std::uint8_t>("distinct positions", DistinctCount::size));
  }

  DistinctCount rows;
  DistinctCount positions;
};

}  // namespace weir
