#include <weir/operators/regression/sums/exact_sums.hpp>

namespace weir {
namespace {

// With unit diagonal. Plain sums then leave about eleven digits in every coefficient.
constexpr double least_eigenvalue = 1e-4;
constexpr double growth_allowed = 4;
constexpr double few_products = 1e7;
constexpr double growth_between_attempts = 1.5;

}  // namespace

void ExactSums::add(const Panel& panel, const Design& design) {
  gram.grow(design.slots.size());
  if (panel.rows == 0) return;
  if (panel.factors > 0) {
    for (Index row = 0; row < panel.rows; ++row) gram.add_levels(panel, row);
  }
  add(panel.values.leftCols(panel.rows), design);
}

void ExactSums::add(const MatrixIn& rows, const Design& design) {
  Matrix products;
  const auto plain = [&]() -> const Matrix& { return products = plain_products(rows); };
  if (!add_if_sound(to_size(rows.cols()), rows.rows(), design, plain))
    gram.add_rows(rows, Precision::extended);
}

bool ExactSums::add_if_sound(std::size_t rows, Index slots, const Design& design,
                             const std::function<const Matrix&()>& products) {
  gram.grow(design.slots.size());
  rows_ += static_cast<double>(rows);
  // A small problem takes no time either way, and one with fewer rows than columns has no proof.
  const bool small = rows_ * square(static_cast<double>(slots)) < few_products ||
                     rows_ < static_cast<double>(slots);
  if (small || (certified_.size() == 0 && rows_ < next_attempt_)) return false;
  const Matrix& plain = products();
  if (covered(plain) || certify(plain, design)) {
    gram.add(plain);
    return true;
  }
  next_attempt_ = growth_between_attempts * rows_;
  return false;
}

Gram extended_batch_products(const RowBinding& binding, const Batch& batch,
                             const Screening& screening) {
  Gram gram{to_size(binding.slots())};
  each_panel(binding, batch, screening,
             [&](const MatrixIn& rows) { gram.add_rows(rows, Precision::extended); });
  return gram;
}

// More rows only raise the Gram matrix, so a proof holds until some column has grown much.
bool ExactSums::covered(const Matrix& products) const {
  if (certified_.size() != products.rows()) return false;
  for (Index at = 0; at < products.rows(); ++at) {
    if (!(gram.at(to_size(at), to_size(at)).high + products(at, at) <=
          growth_allowed * certified_(at)))
      return false;
  }
  return true;
}

bool ExactSums::certify(const Matrix& products, const Design& design) {
  const auto total = [&](std::size_t i, std::size_t j) {
    const auto last = to_index(std::max(i, j));
    return gram.at(i, j).high +
           (last < products.rows() ? products(to_index(std::min(i, j)), last) : 0);
  };
  std::vector<std::uint32_t> slots = design.model(true);
  slots.push_back(Design::target);
  std::erase_if(slots, [&](std::uint32_t slot) { return total(slot, slot) == 0; });
  Vector scales(slots.size());
  Matrix scaled(slots.size(), slots.size());
  for (Index j = 0; j < scaled.cols(); ++j) {
    scales(j) = 1 / std::sqrt(total(slots[to_size(j)], slots[to_size(j)]));
    for (Index i = 0; i < j; ++i)
      scaled(i, j) = total(slots[to_size(i)], slots[to_size(j)]) * scales(i) * scales(j);
    scaled(j, j) = 1 - least_eigenvalue;
  }
  certified_.resize(cholesky_upper(scaled) ? products.rows() : 0);
  for (Index at = 0; at < certified_.size(); ++at) certified_(at) = total(to_size(at), to_size(at));
  return certified_.size() > 0;
}

void ExactSums::scale(double factor) {
  gram.scale(factor);
  // The rows that gave the proof fade, so it must be made again.
  certified_.resize(0);
  next_attempt_ = 0;
}

}  // namespace weir
