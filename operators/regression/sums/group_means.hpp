#pragma once

#include <functional>

#include <weir/operators/key_index.hpp>
#include <weir/operators/regression/kept/kept_rows.hpp>

namespace weir {

/// Absorbs one factor as the rows pass. A row x of weight w that joins a group of weight W and mean
/// m adds (x - m)(x - m)ᵀ wW/(W + w) to the products within the groups. Nothing cancels, so a
/// column that is constant within them gives exactly 0.
///
/// A group is handed on as one row, its mean, which stands for all the rows that it has had.
class GroupMeans {
 public:
  /// A row begins with its key and the number of rows that it stands for.
  static constexpr KeptLayout layout{.keys = 2};

  explicit GroupMeans(std::size_t bytes) : bytes_{bytes} {}

  /// How many more groups fit, if rows have that many slots.
  [[nodiscard]] std::size_t room(Index slots) const;
  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] std::size_t bytes() const;

  /// Takes as many rows as there is room() for, or fewer. Their slots are replaced by those of the
  /// rows to be summed.
  void add(Eigen::Ref<Matrix> rows);

  void each_slab(const std::function<void(const MatrixIn& rows)>& visit) const;
  void clear();

 private:
  void widen(Index height);

  std::size_t bytes_;
  KeyIndex keys_;
  Index height_ = 0;  // Of a row.
  Index stride_ = 0;
  PageArray<double> cells_;  // As rows, but with the weight in slot 0 and plain means.
  std::vector<std::uint32_t> places_;
};

}  // namespace weir
