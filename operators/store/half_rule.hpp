#pragma once

#include <complex>

#include <weir/operators/store/entry_store.hpp>

namespace weir {

/// Turns listed entries into those of a matrix L for which L + Lᴴ is the Hermitian part of what
/// they stand for. L need not be a triangle: an entry that changes sides is conjugated.
struct HalfRule {
  bool complex = false;     ///< L has imaginary parts.
  bool times_i = false;     ///< The matrix is multiplied by i first.
  bool edges_once = false;  ///< An edge list W stands for W + Wᵀ.
  /// Each edge stands for both directions, and of its repeats only the largest counts.
  bool simple_edges = false;
  /// On its way to a summary, row i becomes the vertex 2i and column j the vertex 2j + 1.
  bool dilated = false;

  /// What a listed entry says about the position opposite to it.
  static std::complex<double> mirror(std::complex<double> value, Symmetry symmetry) {
    if (symmetry == Symmetry::symmetric) return value;
    if (symmetry == Symmetry::hermitian) return std::conj(value);
    return symmetry == Symmetry::skew ? -value : 0;
  }

  /// The values at an entry's position and, conjugated, at the opposite one.
  [[nodiscard]] std::pair<std::complex<double>, std::complex<double>> both_sides(
      std::complex<double> listed, Symmetry symmetry, bool diagonal) const {
    const auto turned = [&](std::complex<double> z) {
      return times_i ? std::complex{-z.imag(), z.real()} : z;
    };
    return {turned(listed), std::conj(turned(diagonal ? 0 : mirror(listed, symmetry)))};
  }

  [[nodiscard]] std::complex<double> half(std::complex<double> listed, Symmetry symmetry,
                                          bool diagonal) const {
    if (edges_once && symmetry == Symmetry::edge_list) return listed;
    if (simple_edges) return diagonal ? listed / 2.0 : listed;
    const auto [own, opposite] = both_sides(listed, symmetry, diagonal);
    return own / 2.0 + opposite / 2.0;
  }

  /// The entry of a `general` matrix whose half is that.
  [[nodiscard]] std::complex<double> listed(std::complex<double> half) const {
    return 2.0 * (times_i ? std::complex{half.imag(), -half.real()} : half);
  }

  /// What half() multiplies by, unless the matrix is complex.
  [[nodiscard]] double factor(Symmetry symmetry, bool diagonal) const {
    return half(1, symmetry, diagonal).real();
  }

  void apply(EntryList& list, Symmetry symmetry) const {
    if (!complex) {
      const double on = factor(symmetry, true);
      const double off = factor(symmetry, false);
      for (Entry& entry : list.entries) entry.value *= entry.row == entry.column ? on : off;
      list.imaginary.clear();
      return;
    }
    list.imaginary.resize(list.entries.size(), 0);
    for (std::size_t at = 0; at < list.entries.size(); ++at) {
      Entry& entry = list.entries[at];
      const bool diagonal = entry.row == entry.column;
      const std::complex value = half({entry.value, list.imaginary[at]}, symmetry, diagonal);
      entry.value = value.real();
      list.imaginary[at] = diagonal ? 0 : value.imag();
    }
  }
};

/// Appends entries that `rule` turns back into `half`, which is changed.
inline void append_halves(EntryStore& store, const HalfRule& rule, EntryList& half) {
  for (std::size_t at = 0; at < half.entries.size(); ++at) {
    const std::complex<double> value{half.entries[at].value, rule.complex ? half.imaginary[at] : 0};
    const auto listed = rule.listed(value);
    half.entries[at].value = listed.real();
    if (rule.complex) half.imaginary[at] = listed.imag();
  }
  Buffer<std::byte> blocks;
  encode_entries(half.entries, half.imaginary, Symmetry::general, blocks);
  each_block(blocks, [&](const Block& block) { store.append(block); });
}

}  // namespace weir
