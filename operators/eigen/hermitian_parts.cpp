#include <complex>

#include <fmt/format.h>

#include <weir/operators/eigen/hermitian_parts.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {
namespace {

// A matrix may differ from its transpose by rounding alone. An edge list's two directions may
// have been printed with few digits, and one missing edge among 10^12 still shows.
constexpr double matrix_tolerance = 1e-10;
constexpr double edge_tolerance = 5e-7;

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
  if (schema.layout != Layout::entries)
    throw InputError{"eigenpairs need the entries of a matrix, not rows"};
  if (schema.rows != schema.width) {
    throw InputError{
        fmt::format("the matrix is {} x {}, not square; for a data matrix, see weir pca",
                    schema.rows, schema.width)};
  }
  const bool edge_list = schema.symmetry == Symmetry::edge_list;
  if (edge_list && options_.times_i) throw InputError{"--skew needs a matrix, not an edge list"};
  if (schema.symmetry == Symmetry::skew && !schema.complex && !options_.times_i &&
      !options_.symmetrize) {
    throw InputError{
        "a skew-symmetric matrix has imaginary eigenvalues; --skew gives those of iA, and "
        "--symmetrize those of its symmetric part, which is zero"};
  }
  const bool suspect =
      !edge_list && (schema.complex || !promises_hermitian(schema, options_.times_i));
  note(edge_list, !edge_list, suspect ? schema.input : "");
}

void HermitianParts::note(bool edge_lists, bool matrices, const std::string& suspect) {
  if ((edge_lists_ || edge_lists) && (matrices_ || matrices) &&
      options_.edges == Edges::automatic && !options_.symmetrize) {
    throw InputError{
        "edge lists and matrices can be added up only with --edges once or --edges both"};
  }
  edge_lists_ |= edge_lists;
  matrices_ |= matrices;
  if (suspect_.empty()) {
    suspect_ = suspect;
  } else if (!suspect.empty() && !suspect_.starts_with(suspect) &&
             !suspect_.ends_with(" and others")) {
    suspect_ += " and others";
  }
}

HermitianParts::Sums HermitianParts::tally(const Batch& batch) const {
  const Schema& schema = *batch.schema;
  const bool real = !schema.complex && !options_.times_i;
  const bool once = schema.symmetry == Symmetry::edge_list && options_.edges == Edges::once;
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

void HermitianParts::add(const Sums& sums) {
  as_vector(std::span<double>{sums_}) += as_vector(std::span<const double>{sums});
}

HermitianParts::Reading HermitianParts::conclude(bool partial, bool symmetrize) const {
  symmetrize |= options_.symmetrize;
  const double skew = as_vector(std::span{sums_}.first(buckets)).stableNorm();
  const double whole = as_vector(std::span<const double>{sums_}).stableNorm();
  if (edge_lists_ && options_.edges == Edges::automatic && !symmetrize) {
    const bool both = skew <= edge_tolerance * whole;
    return {both ? 1.0 : 2.0, both ? Edges::both : Edges::once};
  }
  const double tolerance = suspect_.empty() ? edge_tolerance : matrix_tolerance;
  if (skew > tolerance * whole && !symmetrize && !partial) {
    if (suspect_.empty() && !edge_lists_)
      throw InputError{"a skew-symmetric matrix cannot have entries on its diagonal"};
    if (suspect_.empty())
      throw InputError{
          "the edges are not all listed in both directions; use --edges once or --symmetrize"};
    throw InputError{fmt::format(
        "{}: the matrix is not symmetric: it differs from its conjugate transpose by about {:.1g} "
        "of its size; --symmetrize uses (A + A')/2",
        suspect_, skew / whole)};
  }
  return {1, edge_lists_ && options_.edges != Edges::automatic ? std::optional{options_.edges}
                                                               : std::nullopt};
}

void HermitianParts::scale(double factor) { as_vector(std::span<double>{sums_}) *= factor; }

void HermitianParts::save(Snapshot& snapshot, const Sums& sums) const {
  snapshot.own("symmetry sums", sums);
  snapshot.facts["edge lists"] = std::uint64_t{edge_lists_};
  snapshot.facts["matrices"] = std::uint64_t{matrices_};
  snapshot.facts["general inputs"] = suspect_;
}

void HermitianParts::merge(const Snapshot& snapshot, double factor) {
  note(snapshot.fact("edge lists") != 0, snapshot.fact("matrices") != 0,
       snapshot.fact<std::string>("general inputs"));
  as_vector(std::span<double>{sums_}) +=
      factor * as_vector(snapshot.array("symmetry sums", sums_.size()));
}

}  // namespace weir
