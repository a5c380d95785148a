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

std::complex<double> mirror(std::complex<double> value, Symmetry symmetry) {
  if (symmetry == Symmetry::symmetric) return value;
  if (symmetry == Symmetry::hermitian) return std::conj(value);
  return symmetry == Symmetry::skew ? -value : 0;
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

// Real multipliers, unlike signs, cannot let two stray entries cancel.
inline void HermitianParts::count(const Entry& entry, double skew, double hermitian,
                                  std::uint64_t plane) {
  const std::uint64_t bits =
      (entry.row + std::rotl(entry.column, 29)) * (0x9e3779b97f4a7c15U + 2 * plane);
  const double weight =
      std::bit_cast<double>((bits << 5U & 0x800fffffffffffffU) | 0x3ff0000000000000U);
  sums_[bits >> 59U] += weight * skew;
  sums_[buckets + (bits >> 59U)] += weight * hermitian;
}

void HermitianParts::split(const Batch& batch, HalfEntryList& half,
                           std::vector<std::string_view>& names) {
  const Schema& schema = *batch.schema;
  const bool real = !schema.complex && !options_.times_i;
  const bool once = schema.symmetry == Symmetry::edge_list && options_.edges == Edges::once;
  const bool mirrored = real && promises_hermitian(schema, false);
  const bool one_sided =
      real && (schema.symmetry == Symmetry::general || schema.symmetry == Symmetry::edge_list);
  const std::size_t size = batch.entries.size();
  half.resize(size);
  if (real) std::ranges::fill(half.imaginary, 0);
  names.assign(batch.names.begin(), batch.names.end());

  const auto each = [&, keys = keys_, in = batch.entries.data(),
                     out = half.entries.data()](const auto& set_value) {
    for (std::size_t at = 0; at < size; ++at) {
      const std::uint64_t row = keys.key(in[at].row);
      const std::uint64_t column = keys.key(in[at].column);
      const std::uint64_t high = std::max(row, column);
      Entry entry{high, row ^ column ^ high, in[at].value};
      set_value(entry, at, static_cast<int>(row > column) - static_cast<int>(row < column));
      out[at] = entry;
    }
  };
  if (mirrored || once) {
    each([once](Entry& entry, std::size_t, int side) {
      entry.value *= side != 0 || once ? 1 : 0.5;
    });
  } else if (one_sided) {
    each([&](Entry& entry, std::size_t, int side) {
      entry.value /= 2;
      count(entry, side * entry.value, side * side * entry.value, 0);
    });
  } else {
    each([&](Entry& entry, std::size_t at, int side) {
      const std::complex<double> unit = options_.times_i ? std::complex{0.0, 1.0} : 1.0;
      const std::complex listed{entry.value, schema.complex ? batch.imaginary[at] : 0};
      const auto value = unit * listed;
      const auto opposite = std::conj(unit * (side == 0 ? 0 : mirror(listed, schema.symmetry)));
      const auto hermitian = (value + opposite) / 2.0;
      const auto skew = (value - opposite) / 2.0;
      entry.value = hermitian.real();
      if (!half.imaginary.empty()) half.imaginary[at] = side * hermitian.imag();
      count(entry, side * skew.real(), side * side * hermitian.real(), 0);
      count(entry, skew.imag(), side * hermitian.imag(), 1);
    });
  }
  for (std::size_t at = 0; at < names.size() / 2; ++at) {
    if (half.entries[at].row != keys_.key(batch.entries[at].row))
      std::swap(names[2 * at], names[2 * at + 1]);
  }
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

void HermitianParts::save(Snapshot& snapshot) const {
  snapshot.view<double>("symmetry sums", sums_);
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
