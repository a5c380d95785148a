#pragma once

#include <vector>

#include <weir/operators/eigen/heavy_core.hpp>
#include <weir/operators/key_index.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// The kept entries as a sparse matrix. If a solver's vectors would not fit for all of their
/// rows, it has only the rows of the heaviest entries.
class CoreMatrix {
 public:
  /// `bytes` must hold the matrix and `vectors` vectors of its order.
  CoreMatrix(const HeavyCore& core, bool complex, std::size_t bytes, std::size_t vectors);

  /// The bytes that would hold all of a matrix of that size.
  static double bytes_needed(double entries, double rows, bool complex, std::size_t vectors);

  /// The part of `bytes` that goes to every kept entry, held or not.
  static constexpr std::size_t bytes_for_places(std::size_t entries) {
    return entries * 2 * sizeof(std::uint32_t);
  }

  [[nodiscard]] bool whole() const { return whole_; }
  [[nodiscard]] const KeyIndex& rows() const { return rows_; }
  [[nodiscard]] Hermitian as_operator() const;

  /// Of all kept entries in each row, those that lead out of the matrix too.
  [[nodiscard]] Vector row_masses(const HalfEntries& kept) const;

  [[nodiscard]] double mean_diagonal() const {
    return rows_.size() == 0 ? 0 : trace_ / static_cast<double>(rows_.size());
  }

  /// The places of a kept entry's row and column, each of which may be KeyIndex::absent.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> places(std::size_t entry) const {
    return places_[entry];
  }

  [[nodiscard]] bool holds(std::size_t entry) const {
    return places_[entry].first != KeyIndex::absent && places_[entry].second != KeyIndex::absent;
  }

 private:
  bool take_all_rows(const HalfEntries& kept, std::size_t most_rows);
  void take_heavy_rows(const HeavyCore& core, std::size_t most_rows);
  void fill(const HalfEntries& kept);

  bool complex_;
  bool whole_ = false;
  KeyIndex rows_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> places_;
  std::vector<std::size_t> starts_;
  Buffer<std::uint32_t> columns_;
  Buffer<double> values_;
  Buffer<double> imaginary_;
  double trace_ = 0;
};

}  // namespace weir
