#pragma once

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/core/heavy_core.hpp>
#include <weir/operators/key_index.hpp>
#include <weir/operators/linalg/lanczos.hpp>

namespace weir {

/// Orders the rows of the kept entries by their heaviest entry, as a sample of them shows.
class RowRanking {
 public:
  explicit RowRanking(const HeavyCore& core);

  [[nodiscard]] std::uint32_t priority(std::size_t entry) const { return priorities_[entry]; }

  /// The priority that the entries of about that many rows reach.
  [[nodiscard]] std::uint32_t threshold(std::size_t rows) const {
    return rows / rows_per_sample < sample_.size() ? sample_[rows / rows_per_sample] : 0;
  }

 private:
  static constexpr std::size_t rows_per_sample = 64;

  Buffer<std::uint32_t> priorities_;
  std::vector<std::uint32_t> sample_;
};

/// The kept entries among the rows of the heaviest ones, as a sparse matrix.
class CoreMatrix {
 public:
  /// `bytes` must hold the matrix and `vectors` vectors of its order.
  struct Room {
    std::size_t bytes;
    std::size_t vectors;
    bool complex;

    [[nodiscard]] std::size_t rows_beside(std::size_t kept, std::size_t held) const;
  };

  static CoreMatrix of_heavy_rows(const HalfEntries& kept, const RowRanking& ranking,
                                  const Room& room);

  /// The bytes for the places and priorities of all kept entries, held or not.
  static constexpr std::size_t bytes_for_places(std::size_t entries) {
    return entries * 3 * sizeof(std::uint32_t);
  }

  [[nodiscard]] const KeyIndex& rows() const { return rows_; }
  [[nodiscard]] Hermitian as_operator() const;

  /// ‖Oz‖² for each column z, where O has the kept entries that lead out of the matrix.
  [[nodiscard]] Vector outer_residuals(const HalfEntries& kept, const Matrix& vectors) const;
  static constexpr Index outer_buckets = 4096;

  [[nodiscard]] double mean_diagonal() const {
    return rows_.size() == 0 ? 0 : trace_ / static_cast<double>(rows_.size());
  }

  /// Each may be KeyIndex::absent.
  struct Places {
    std::uint32_t row;
    std::uint32_t column;
  };
  [[nodiscard]] Places places(std::size_t entry) const { return places_[entry]; }
  [[nodiscard]] bool holds(std::size_t entry) const {
    return std::max(places_[entry].row, places_[entry].column) != KeyIndex::absent;
  }

 private:
  CoreMatrix(const HalfEntries& kept, bool complex);

  void take_heavy_rows(const HalfEntries& kept, const RowRanking& ranking, std::size_t most_rows);
  void fill(const HalfEntries& kept);
  void multiply_real(Share rows, const double* x, double* y) const;
  void multiply_complex(Share rows, const double* x, double* y) const;

  bool complex_;
  KeyIndex rows_;
  Buffer<Places> places_;
  std::vector<std::uint32_t> starts_;  // An EntryTable has at most 2^30 entries.
  Buffer<std::uint32_t> columns_;
  Buffer<double> values_;
  Buffer<double> imaginary_;
  double trace_ = 0;
};

}  // namespace weir
