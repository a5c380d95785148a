#pragma once

#include <functional>

#include <weir/operators/regression/sums/gram.hpp>

namespace weir {

/// The columns that are solved for. With an intercept they are the slots as stored, since shifts
/// change only the intercept; without one the shifts are added back.
struct Model {
  Model(const Design& of, bool with_intercept, double penalty);

  [[nodiscard]] Index size() const { return std::ssize(slots); }

  /// The product of two columns, where column size() is the target.
  [[nodiscard]] DoubleDouble product(const Gram& gram, Index i, Index j) const;

  /// The combination of slots that is the residual y - X β.
  [[nodiscard]] std::vector<DoubleDouble> residual_weights(const Vector& beta) const;

  /// Xᵀ r, given the products of r with all slots.
  [[nodiscard]] Vector column_products(std::span<const DoubleDouble> slot_products) const;

  /// The intercept for columns that are not shifted.
  [[nodiscard]] double true_intercept(const Vector& beta) const;

  [[nodiscard]] double offset(std::uint32_t slot) const {
    return intercept ? 0 : design.slots[slot].shift;
  }
  [[nodiscard]] double penalty(Index column) const {
    return slots[to_size(column)] == Design::ones ? 0 : ridge;
  }

  const Design& design;
  bool intercept;
  double ridge;
  std::vector<std::uint32_t> slots;
};

/// The products of a combination of slots with each slot.
using SlotProducts = std::function<std::vector<DoubleDouble>(std::span<const DoubleDouble>)>;

SlotProducts products_from(const Gram& gram);

}  // namespace weir
