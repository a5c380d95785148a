#include <algorithm>
#include <limits>
#include <string>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/intake/name_store.hpp>
#include <weir/operators/eigen/intake/two_sides.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>
#include <weir/operators/eigen/whole_vectors.hpp>

namespace weir {
namespace {

constexpr std::size_t stretch_rows = 8192;
constexpr std::size_t least_listed_at_once = 64;
constexpr std::size_t no_place = std::numeric_limits<std::size_t>::max();
// Declared ids all get rows if they are this few, or if at least one in `most_padding` has entries.
constexpr std::uint64_t always_padded = 1U << 20U;
constexpr std::uint64_t most_padding = 16;

}  // namespace

struct WholeVectors::Sized {
  double square;
  std::uint64_t id;
  std::complex<double> weight;

  [[nodiscard]] bool before(const Sized& other) const {
    return square > other.square || (square == other.square && id < other.id);
  }
};

/// Calls `visit(id, weight)` for the rows that a column has values for.
template <typename Visit>
void WholeVectors::each_stored(std::size_t column, const Visit& visit) const {
  const Chunk& values = parts_.columns[column].values;
  Buffer<std::uint64_t> id_buffer;
  std::array<Buffer<double>, 2> buffers;
  if (values.size() > 0) {
    for (std::size_t first = 0; first < stored_rows(); first += stretch_rows) {
      const std::size_t count = std::min(stretch_rows, stored_rows() - first);
      const std::span ids = parts_.ids.view(first, count, id_buffer);
      const std::span real = values.view(first, count, buffers[0]);
      const std::span imaginary = values.view(stored_rows() + first * (complex() ? 1 : 0),
                                              complex() ? count : 0, buffers[1]);
      for (std::size_t at = 0; at < count; ++at)
        visit(ids[at], std::complex{real[at], complex() ? imaginary[at] : 0});
    }
  }
}

/// Calls `visit(id, place)` for each row, with its place among the stored ones if it has one.
template <typename Visit>
void WholeVectors::each_id(const Visit& visit) const {
  const std::uint64_t extras = parts_.order > 0 ? parts_.order : unit_ids_.size();
  const auto extra = [&](std::uint64_t at) {
    return parts_.order > 0 ? parts_.first_id + at : unit_ids_[at];
  };
  std::uint64_t next = 0;
  Buffer<std::uint64_t> buffer;
  for (std::size_t first = 0; first < stored_rows(); first += stretch_rows) {
    const std::span ids =
        parts_.ids.view(first, std::min(stretch_rows, stored_rows() - first), buffer);
    for (std::size_t at = 0; at < ids.size(); ++at) {
      for (; next < extras && extra(next) <= ids[at]; ++next) {
        if (extra(next) < ids[at]) visit(extra(next), no_place);
      }
      visit(ids[at], first + at);
    }
  }
  for (; next < extras; ++next) visit(extra(next), no_place);
}

WholeVectors::WholeVectors(Parts parts) : parts_{std::move(parts)}, turns_(columns(), 1) {
  if (parts_.order > std::max(always_padded, most_padding * stored_rows())) parts_.order = 0;
  for (const Column& column : parts_.columns) {
    if (column.unit) unit_ids_.push_back(*column.unit);
  }
  std::ranges::sort(unit_ids_);
  each_id([&](std::uint64_t, std::size_t) { ++rows_; });
  if (parts_.keeps_signs) return;
  parallel_for(columns(), [&](std::size_t column) {
    std::complex<double> largest = 0;
    each_stored(column, [&](std::uint64_t, std::complex<double> weight) {
      if (std::norm(weight) > std::norm(largest)) largest = weight;
    });
    if (largest != 0.0) turns_[column] = std::conj(largest) / std::abs(largest);
  });
}

WholeVectors WholeVectors::with_names(std::function<void(const TakeName&)> each_name) const {
  WholeVectors named = *this;
  named.parts_.each_name = std::move(each_name);
  return named;
}

std::size_t WholeVectors::bytes_per_coordinate() const {
  // Twice as many are held while they are chosen. A name is looked up, and then copied.
  const std::size_t name =
      parts_.each_name ? 2 * KeyIndex::bytes_per_key + 3 * parts_.mean_name_bytes : 0;
  return 2 * sizeof(Sized) + sizeof(std::uint64_t) + name;
}

void WholeVectors::spell(std::span<const std::uint64_t> ids, const TakeName& visit) const {
  NameStore names;
  if (parts_.each_name) {
    KeyIndex wanted;
    for (const std::uint64_t id : ids) wanted.insert(id);
    parts_.each_name([&](std::uint64_t id, std::string_view name) {
      if (wanted.find(id) != KeyIndex::absent) names.add(id, name);
    });
  }
  for (const std::uint64_t id : ids) visit(id, spell_id(id, names.find(id), parts_.bipartite));
}

void WholeVectors::each_row(const TakeName& visit) const {
  const std::size_t at_once =
      std::max(parts_.memory / bytes_per_coordinate(), least_listed_at_once);
  std::vector<std::uint64_t> ids;
  each_id([&](std::uint64_t id, std::size_t) {
    ids.push_back(id);
    if (ids.size() == at_once) spell(std::exchange(ids, {}), visit);
  });
  spell(ids, visit);
}

void WholeVectors::each_value(
    std::size_t column,
    const std::function<void(std::span<const std::complex<double>>)>& visit) const {
  const Column& own = parts_.columns[column];
  const bool stored = own.values.size() > 0;
  const double absent = stored || own.unit ? 0 : std::numeric_limits<double>::quiet_NaN();
  std::vector<std::complex<double>> stretch;
  std::array<Buffer<double>, 2> buffers;
  std::array<std::span<const double>, 2> planes;
  each_id([&](std::uint64_t id, std::size_t place) {
    if (!stored || place == no_place) {
      stretch.emplace_back(own.unit == id ? 1 : absent);
    } else {
      const std::size_t at = place % stretch_rows;
      if (at == 0) {
        for (std::size_t plane = 0; plane < (complex() ? 2 : 1); ++plane) {
          planes.at(plane) =
              own.values.view(plane * stored_rows() + place,
                              std::min(stretch_rows, stored_rows() - place), buffers.at(plane));
        }
      }
      stretch.push_back(turns_[column] *
                        std::complex{planes[0][at], complex() ? planes[1][at] : 0});
    }
    if (stretch.size() < stretch_rows) return;
    visit(stretch);
    stretch.clear();
  });
  visit(stretch);
}

void WholeVectors::read(std::size_t column, std::size_t first_stored_row,
                        std::span<double> values) const {
  const Column& own = parts_.columns[column];
  if (own.values.size() == 0) {
    std::ranges::fill(values, own.unit ? 0 : std::numeric_limits<double>::quiet_NaN());
    return;
  }
  own.values.read(first_stored_row, values);
  as_vector(values) *= turns_[column].real();
}

std::vector<WholeVectors::Sized> WholeVectors::next_largest(std::size_t column, std::size_t count,
                                                            const Sized* after) const {
  const auto in_order = [](const Sized& a, const Sized& b) { return a.before(b); };
  std::vector<Sized> chosen;
  chosen.reserve(std::min(2 * count, stored_rows()));
  Sized bar{square(negligible_weight), 0, 0};
  const auto keep_best = [&] {
    std::ranges::nth_element(chosen, chosen.begin() + to_index(count), in_order);
    bar = chosen[count];
    chosen.resize(count);
  };
  each_stored(column, [&](std::uint64_t id, std::complex<double> weight) {
    const Sized own{std::norm(weight), id, weight};
    if (!own.before(bar) || (after != nullptr && !after->before(own))) return;
    chosen.push_back(own);
    if (chosen.size() == 2 * count) keep_best();
  });
  if (chosen.size() > count) keep_best();
  std::ranges::sort(chosen, in_order);
  return chosen;
}

// If more are wanted than fit, each reading of the column yields the next ones.
void WholeVectors::each_largest(std::size_t column, std::size_t count, bool spelled,
                                const std::function<void(const Coordinate&)>& visit) const {
  if (const auto unit = parts_.columns[column].unit) {
    spell({&*unit, 1}, [&](std::uint64_t id, std::string_view index) { visit({id, index, 1}); });
    return;
  }
  const std::size_t at_once =
      std::max(parts_.memory / bytes_per_coordinate(), least_listed_at_once);
  Sized last{};
  for (std::size_t done = 0; done < count;) {
    const std::size_t wanted = std::min(at_once, count - done);
    const std::vector<Sized> chosen = next_largest(column, wanted, done > 0 ? &last : nullptr);
    std::size_t at = 0;
    const auto take = [&](std::uint64_t id, std::string_view index) {
      std::complex<double> weight = turns_[column] * chosen[at++].weight;
      if (++done == 1) weight.imag(0);
      visit({id, index, weight});
    };
    std::vector<std::uint64_t> ids(chosen.size());
    std::ranges::transform(chosen, ids.begin(), &Sized::id);
    if (spelled) {
      spell(ids, take);
    } else {
      for (const std::uint64_t id : ids) take(id, {});
    }
    if (chosen.size() < wanted) return;
    last = chosen.back();
  }
}

std::vector<std::array<double, 2>> first_two(const WholeVectors& vectors) {
  constexpr std::size_t most_points = 2000;
  const std::size_t rows = vectors.columns() < 2 ? 0 : vectors.stored_rows();
  std::vector<std::array<double, 2>> points(std::min(rows, most_points));
  for (std::size_t at = 0; at < points.size(); ++at) {
    for (std::size_t column = 0; column < 2; ++column)
      vectors.read(column, Share{rows, at, points.size()}.begin, {&points[at].at(column), 1});
  }
  return points;
}

}  // namespace weir
