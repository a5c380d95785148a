#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/engine/chunk.hpp>

namespace weir {

struct Coordinate {
  std::uint64_t id;
  std::string_view index;  ///< The id as the input spells it. It lasts for the call.
  std::complex<double> weight;
};

/// Unit eigenvectors as the columns of a matrix that need not fit in memory. Its rows are ids, in
/// rising order. The largest coordinate of each column is real and positive.
class WholeVectors {
 public:
  using TakeName = std::function<void(std::uint64_t id, std::string_view name)>;

  /// With neither field, it belongs to an unresolved pair, and reads as NaN.
  struct Column {
    Chunk values{};                       ///< Doubles: the real parts, then any imaginary ones.
    std::optional<std::uint64_t> unit{};  ///< Or the one id that it has, which has no entries.
  };

  struct Parts {
    Chunk ids;  ///< Rising, as std::uint64_t.
    std::vector<Column> columns{};
    bool complex = false;
    /// The declared ids, which get rows even without entries unless they are far too many.
    std::uint64_t first_id = 0;
    std::uint64_t order = 0;
    /// Goes through all names, if there are any.
    std::function<void(const TakeName&)> each_name{};
    std::size_t mean_name_bytes = 0;
    /// For the buffers of one call.
    std::size_t memory = 0;
    bool bipartite = false;  ///< Each id is spelled with its side.
    /// The signs belong with those of other vectors, so no column is turned.
    bool keeps_signs = false;
  };

  explicit WholeVectors(Parts parts);

  /// The same with the names that `each_name` goes through.
  [[nodiscard]] WholeVectors with_names(std::function<void(const TakeName&)> each_name) const;

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return parts_.columns.size(); }
  [[nodiscard]] bool complex() const { return parts_.complex; }

  /// Whether any id stands for a name.
  [[nodiscard]] bool named() const { return parts_.each_name || parts_.bipartite; }

  /// Each row's id, and that as the input spells it.
  void each_row(const TakeName& visit) const;

  /// A column from top to bottom, a stretch at a time.
  void each_value(std::size_t column,
                  const std::function<void(std::span<const std::complex<double>>)>& visit) const;

  /// The rows that have values of their own, which may be fewer than all.
  [[nodiscard]] std::size_t stored_rows() const {
    return parts_.ids.size() / sizeof(std::uint64_t);
  }

  /// The real parts of some of those.
  void read(std::size_t column, std::size_t first_stored_row, std::span<double> values) const;

  /// Up to `count` coordinates of a column by falling magnitude, but none that is mere rounding.
  /// Their `index` is empty unless `spelled`.
  void each_largest(std::size_t column, std::size_t count, bool spelled,
                    const std::function<void(const Coordinate&)>& visit) const;

  /// Visits the ids in their order, each as the input spells it.
  void spell(std::span<const std::uint64_t> ids, const TakeName& visit) const;

  /// What a coordinate takes while it is held in a list, with its name.
  [[nodiscard]] std::size_t bytes_per_coordinate() const;

 private:
  struct Sized;

  template <typename Visit>
  void each_stored(std::size_t column, const Visit& visit) const;
  template <typename Visit>
  void each_id(const Visit& visit) const;
  [[nodiscard]] std::vector<Sized> next_largest(std::size_t column, std::size_t count,
                                                const Sized* after) const;

  Parts parts_;
  std::vector<std::complex<double>> turns_;  // What each column is multiplied by.
  std::vector<std::uint64_t> unit_ids_;
  std::size_t rows_ = 0;
};

/// The first two columns in some thousand rows from all over, for a plot.
std::vector<std::array<double, 2>> first_two(const WholeVectors& vectors);

}  // namespace weir
