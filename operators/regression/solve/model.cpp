#include <weir/operators/regression/solve/model.hpp>

namespace weir {

Model::Model(const Design& of, bool with_intercept, double penalty)
    : design{of}, intercept{with_intercept}, ridge{penalty}, slots{of.model(with_intercept)} {}

DoubleDouble Model::product(const Gram& gram, Index i, Index j) const {
  const auto slot = [&](Index column) {
    return column == size() ? Design::target : slots[to_size(column)];
  };
  return gram.offset_at(slot(i), slot(j), offset(slot(i)), offset(slot(j)));
}

std::vector<DoubleDouble> Model::residual_weights(const Vector& beta) const {
  std::vector<DoubleDouble> weights(design.slots.size());
  weights[Design::target] = 1;
  weights[Design::ones] = offset(Design::target);
  for (Index column = 0; column < size(); ++column) {
    const std::uint32_t slot = slots[to_size(column)];
    weights[slot] += -beta(column);
    weights[Design::ones] += exact_product(-beta(column), offset(slot));
  }
  return weights;
}

Vector Model::column_products(std::span<const DoubleDouble> slot_products) const {
  return Vector::NullaryExpr(size(), [&](Index column) {
    const std::uint32_t slot = slots[to_size(column)];
    return (slot_products[slot] + slot_products[Design::ones] * offset(slot)).value();
  });
}

double Model::true_intercept(const Vector& beta) const {
  DoubleDouble sum = exact_sum(beta(0), design.slots[Design::target].shift);
  for (Index column = 1; column < size(); ++column)
    sum += exact_product(-beta(column), design.slots[slots[to_size(column)]].shift);
  return sum.value();
}

SlotProducts products_from(const Gram& gram) {
  return [&gram](std::span<const DoubleDouble> weights) {
    std::vector<DoubleDouble> products(weights.size());
    for (std::size_t i = 0; i < gram.size(); ++i) {
      // Each stored row is read once, for both triangles. Aliased columns have no weight.
      const DoubleDouble* const row = gram.cells().data() + i * (i + 1) / 2;
      if (weights[i].high != 0) axpy(i, weights[i], row, products.data());
      for (std::size_t j = 0; j <= i; ++j) {
        if (weights[j].high != 0) products[i] += row[j] * weights[j];
      }
    }
    return products;
  };
}

}  // namespace weir
