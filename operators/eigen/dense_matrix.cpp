#include <weir/engine/error.hpp>
#include <weir/operators/eigen/dense_matrix.hpp>

namespace weir {

std::vector<std::uint64_t> DenseMatrix::keys() const {
  std::vector<std::uint64_t> listed(matrix_.order());
  for (std::size_t row = 0; row < listed.size(); ++row) listed[row] = keys_.key(first_id_ + row);
  return listed;
}

void DenseMatrix::add(std::span<const Entry> listed, const HalfEntries& half) {
  double* const real = matrix_.row(0);
  for (std::size_t at = 0; at < listed.size(); ++at) {
    const std::uint64_t high = std::max(listed[at].row, listed[at].column) - first_id_;
    const std::uint64_t low = std::min(listed[at].row, listed[at].column) - first_id_;
    if (std::max(high, low) >= matrix_.order())
      throw Error{"an entry lies outside the declared size"};
    real[PackedHermitian::row_start(high) + low] += half.entries[at].value;
    if (half.imaginary.empty()) continue;
    // Half entries lie below the diagonal by their keys, and these cells by their ids.
    const bool same_side = half.entries[at].row == keys_.key(first_id_ + high);
    matrix_.row(high, 1)[low] += same_side ? half.imaginary[at] : -half.imaginary[at];
  }
}

void DenseMatrix::each_row(const std::function<void(HalfEntryList&)>& take) const {
  const std::vector<std::uint64_t> key_of = keys();
  HalfEntryList half{matrix_.planes() == 2};
  for (std::size_t i = 0; i < matrix_.order(); ++i) {
    half.resize(0);
    for (std::size_t j = 0; j <= i; ++j) {
      const double real = matrix_.row(i)[j];
      const double imaginary = matrix_.planes() == 2 ? matrix_.row(i, 1)[j] : 0;
      if (real == 0 && imaginary == 0) continue;
      const auto [low, high] = std::minmax(key_of[i], key_of[j]);
      half.push({high, low, real}, high == key_of[i] ? imaginary : -imaginary);
    }
    take(half);
  }
}

}  // namespace weir
