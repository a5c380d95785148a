#include <complex>

#include <fmt/format.h>

#include <weir/operators/eigen/intake/hermitian_parts.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {
namespace {

// A matrix may differ from its transpose by rounding alone. An edge list's two directions may
// have been printed with few digits, and one missing edge among 10^12 still shows.
constexpr double matrix_tolerance = 1e-10;
constexpr double edge_tolerance = 5e-7;
// Sums of products in single precision differ by a few roundings.
constexpr double roundings_allowed = 8;
// While a stream runs, this many edges, or this share of them, may still await their reverse.
constexpr std::size_t few_awaited = 2;
constexpr double awaited_share = 0.1;

bool promises_hermitian(const Schema& schema, bool times_i) {
  if (times_i) return schema.symmetry == Symmetry::skew && !schema.complex;
  return schema.symmetry == Symmetry::hermitian ||
         (schema.symmetry == Symmetry::symmetric && !schema.complex);
}

// Real multipliers, unlike signs, cannot let two stray entries cancel.
inline void add_to_sums(HermitianParts::Sums& sums, std::uint64_t high_key, std::uint64_t low_key,
                        double skew, double hermitian, std::uint64_t plane) {
  const std::uint64_t bits =
      (high_key + std::rotl(low_key, 29)) * (0x9e3779b97f4a7c15U + 2 * plane);
  const double weight =
      std::bit_cast<double>((bits << 5U & 0x800fffffffffffffU) | 0x3ff0000000000000U);
  sums[bits >> 59U] += weight * skew;
  sums[HermitianParts::buckets + (bits >> 59U)] += weight * hermitian;
}

}  // namespace

void HermitianParts::admit(const Schema& schema) {
  if (schema.rows != schema.width) {
    throw InputError{
        fmt::format("the matrix is {} x {}, not square; take a data matrix to pca, or a graph to "
                    "`bipartite=true`",
                    schema.rows, schema.width)};
  }
  const bool edge_list = schema.symmetry == Symmetry::edge_list;
  if (edge_list && options_.times_i)
    throw InputError{"`skew=true` needs a matrix, not an edge list"};
  if (schema.symmetry == Symmetry::skew && !schema.complex && !options_.times_i &&
      !options_.symmetrize) {
    throw InputError{
        "a skew-symmetric matrix has imaginary eigenvalues; `skew=true` gives those of iA, and "
        "`symmetrize=true` those of its symmetric part, which is zero"};
  }
  const bool suspect =
      !edge_list && (schema.complex || !promises_hermitian(schema, options_.times_i));
  if (!edge_list && options_.edges == Edges::simple)
    throw InputError{"`edges=simple` needs an edge list"};
  inputs_ = joined_with({edge_list, !edge_list, schema.bipartite && options_.bipartite != false,
                         schema.rounding, suspect ? schema.input : ""});
}

HermitianParts::Inputs HermitianParts::joined_with(const Inputs& other) const {
  Inputs all{inputs_.edge_lists || other.edge_lists, inputs_.matrices || other.matrices,
             inputs_.bipartite || other.bipartite, std::max(inputs_.rounding, other.rounding),
             inputs_.suspect};
  const auto is_one_sided = [](const Inputs& some) {
    return !some.bipartite && (some.edge_lists || some.matrices);
  };
  if (all.bipartite && (is_one_sided(inputs_) || is_one_sided(other)))
    throw InputError{
        "some of the data is bipartite and some is not; read all of it with `bipartite=true` or "
        "`bipartite=false`"};
  if (all.edge_lists && all.matrices && options_.edges == Edges::automatic && !options_.symmetrize)
    throw InputError{
        "edge lists and matrices can be added up only with `edges=once` or `edges=both`"};
  if (all.suspect.empty()) {
    all.suspect = other.suspect;
  } else if (!other.suspect.empty() && !all.suspect.starts_with(other.suspect) &&
             !all.suspect.ends_with(" and others")) {
    all.suspect += " and others";
  }
  return all;
}

void HermitianParts::tally(const Batch& batch, Tally& tally) const {
  tally.sums = sums_of(batch);
  if (batch.schema->symmetry == Symmetry::edge_list && options_.edges != Edges::simple) {
    census_.tally(batch, tally.edges);
  } else {
    tally.edges = {};
  }
}

HermitianParts::Sums HermitianParts::sums_of(const Batch& batch) const {
  const Schema& schema = *batch.schema;
  const bool real = !schema.complex && !options_.times_i;
  const bool once = schema.symmetry == Symmetry::edge_list &&
                    (options_.edges == Edges::once || options_.edges == Edges::simple);
  Sums sums{};
  if (once || (real && promises_hermitian(schema, false))) return sums;

  // `side` is 1 below the diagonal in the order of the keys, and -1 above it.
  const auto each = [&, keys = keys_](const auto& count) {
    for (std::size_t at = 0; at < batch.entries.size(); ++at) {
      const std::uint64_t row = keys.key(batch.entries[at].row);
      const std::uint64_t column = keys.key(batch.entries[at].column);
      const std::uint64_t high = std::max(row, column);
      count(at, high, row ^ column ^ high,
            static_cast<int>(row > column) - static_cast<int>(row < column));
    }
  };
  if (real && schema.symmetry != Symmetry::skew) {
    each([&](std::size_t at, std::uint64_t high, std::uint64_t low, int side) {
      const double half = batch.entries[at].value / 2;
      add_to_sums(sums, high, low, side * half, side * side * half, 0);
    });
    return sums;
  }
  each([&, rule = rule(true)](std::size_t at, std::uint64_t high, std::uint64_t low, int side) {
    const std::complex listed{batch.entries[at].value, schema.complex ? batch.imaginary[at] : 0};
    const auto [own, opposite] = rule.both_sides(listed, schema.symmetry, side == 0);
    const auto hermitian = (own + opposite) / 2.0;
    const auto skew = (own - opposite) / 2.0;
    add_to_sums(sums, high, low, side * skew.real(), side * side * hermitian.real(), 0);
    add_to_sums(sums, high, low, skew.imag(), side * hermitian.imag(), 1);
  });
  return sums;
}

void HermitianParts::add(const Tally& tally) {
  as_vector(std::span<double>{sums_}) += as_vector(std::span<const double>{tally.sums});
  census_.add(tally.edges);
}

double HermitianParts::skew_share() const {
  const double skew = as_vector(std::span{sums_}.first(buckets)).stableNorm();
  return skew == 0 ? 0 : skew / as_vector(std::span<const double>{sums_}).stableNorm();
}

// The sums see one odd edge among very many, and the census sees light edges beside heavy ones.
bool HermitianParts::lists_both_directions(bool partial) const {
  const auto census = census_.findings(edge_tolerance);
  if (!census) return skew_share() <= edge_tolerance;
  const bool reversed = census->unequal == 0 && (census->all_reversed || census->split > 0);
  if (reversed && skew_share() <= edge_tolerance) return true;
  const auto awaited = std::max(
      few_awaited, static_cast<std::size_t>(awaited_share * static_cast<double>(census->equal)));
  return partial && census->unequal <= awaited && census->equal > census->unequal;
}

HermitianParts::Reading HermitianParts::listed_once(double scale) const {
  const EdgeCensus::Findings census =
      census_.findings(edge_tolerance).value_or(EdgeCensus::Findings{});
  const double reciprocal = census.pairs_per_sampled * static_cast<double>(census.reciprocal);
  return {scale, Edges::once, static_cast<std::uint64_t>(reciprocal), census.self_loops};
}

HermitianParts::Reading HermitianParts::conclude(bool partial, bool symmetrize) const {
  symmetrize |= options_.symmetrize;
  if (inputs_.edge_lists && options_.edges == Edges::automatic && !symmetrize)
    return lists_both_directions(partial) ? Reading{1, Edges::both} : listed_once(2);

  const double tolerance = inputs_.suspect.empty()
                               ? edge_tolerance
                               : std::max(matrix_tolerance, roundings_allowed * inputs_.rounding);
  const bool only_edges_both =
      inputs_.edge_lists && !inputs_.matrices && options_.edges == Edges::both;
  const bool hermitian = only_edges_both ? lists_both_directions(false) : skew_share() <= tolerance;
  if (!hermitian && !symmetrize && !partial) {
    if (inputs_.suspect.empty() && !inputs_.edge_lists)
      throw InputError{"a skew-symmetric matrix cannot have entries on its diagonal"};
    if (inputs_.suspect.empty())
      throw InputError{
          "the edges are not all listed in both directions; use `edges=once`, `edges=simple` or "
          "`symmetrize=true`"};
    throw InputError{fmt::format(
        "{}: the matrix is not symmetric: it differs from its conjugate transpose by about {:.1g} "
        "of its size; `symmetrize=true` uses (A + A')/2",
        inputs_.suspect, skew_share())};
  }
  if (!inputs_.edge_lists || options_.edges == Edges::automatic) return {};
  return options_.edges == Edges::once ? listed_once(1) : Reading{1, options_.edges};
}

void HermitianParts::scale(double factor) { as_vector(std::span<double>{sums_}) *= factor; }

void HermitianParts::save_without_entries(Snapshot& snapshot) const {
  snapshot.own("symmetry sums", Sums{});
  EdgeCensus{}.save(snapshot);
  snapshot.facts["edge lists"] = std::uint64_t{inputs_.edge_lists};
  snapshot.facts["matrices"] = std::uint64_t{inputs_.matrices};
  snapshot.facts["two sides"] = std::uint64_t{inputs_.bipartite};
  snapshot.facts["rounding"] = inputs_.rounding;
  snapshot.facts["general inputs"] = inputs_.suspect;
}

void HermitianParts::save(Snapshot& snapshot) const {
  save_without_entries(snapshot);
  snapshot.own("symmetry sums", sums_);
  census_.save(snapshot);
}

HermitianParts::Inputs HermitianParts::Inputs::load(const Snapshot& snapshot) {
  return {snapshot.fact("edge lists") != 0, snapshot.fact("matrices") != 0,
          snapshot.fact("two sides") != 0, snapshot.fact<double>("rounding"),
          snapshot.fact<std::string>("general inputs")};
}

void HermitianParts::require_mergeable(const Snapshot& snapshot) const {
  static_cast<void>(joined_with(Inputs::load(snapshot)));
  static_cast<void>(snapshot.array("symmetry sums", sums_.size()));
}

void HermitianParts::merge(const Snapshot& snapshot, double factor) {
  inputs_ = joined_with(Inputs::load(snapshot));
  as_vector(std::span<double>{sums_}) +=
      factor * as_vector(snapshot.array("symmetry sums", sums_.size()));
  census_.merge(snapshot, factor);
}

}  // namespace weir
