#include <algorithm>

#include <cblas.h>

#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/sums/gram.hpp>
#include <weir/operators/rows/moments.hpp>

namespace weir {
namespace {

constexpr std::size_t most_slice_cells = 1U << 20U;
constexpr std::size_t least_slice_rows = 256;
constexpr Index most_unsplit_rows = 16;
// Beyond these, the units of a split would overflow or vanish.
constexpr double least_split_value = 1e-250;
constexpr double largest_split_value = 1e250;

constexpr Index tile = 512;
// 4096 products of two 20-bit numbers add up without rounding.
constexpr Index exact_rows = 4096;
constexpr int exact_bits = 20;

/// The upper triangle of a aᵀ or, given `b`, of a bᵀ + b aᵀ. A wide result is cut into tiles, and
/// a narrow one is summed over slices of the rows.
Matrix products(const MatrixIn& a, const MatrixIn* b = nullptr) {
  const Index size = a.rows();
  const auto tiles = to_size((size + tile - 1) / tile);
  // The slices' sums take 8 MiB at most, and each needs enough rows to be worth adding up.
  const std::size_t most_slices = tiles > 1 ? 1
                                            : std::min(most_slice_cells / to_size(size * size),
                                                       to_size(a.cols()) / least_slice_rows + 1);
  const std::size_t slices =
      std::clamp<std::size_t>(to_size(size * size * a.cols()) >> 21U, 1, most_slices);
  std::vector<Matrix> sums(slices);
  for (Matrix& sum : sums)
    (sum = large_matrix(size, size)).triangularView<Eigen::Upper>().setZero();
  parallel_for(tiles * tiles * slices, [&](std::size_t task) {
    const Share rows{to_size(a.cols()), task % slices, slices};
    const Share i{to_size(size), task / slices % tiles, tiles};
    const Share j{to_size(size), task / slices / tiles, tiles};
    if (i.begin > j.begin) return;
    const auto part = [&](const MatrixIn& x, Share slots) {
      return x.block(to_index(slots.begin), to_index(rows.begin), to_index(slots.size()),
                     to_index(rows.size()));
    };
    auto out = sums[task % slices].block(to_index(i.begin), to_index(j.begin), to_index(i.size()),
                                         to_index(j.size()));
    if (i.begin == j.begin) {
      if (b != nullptr) {
        cross_upper(part(a, i), part(*b, i), out);
      } else {
        square_upper(part(a, i), out);
      }
      return;
    }
    multiply_transposed(part(a, i), part(b != nullptr ? *b : a, j), out);
    if (b != nullptr) multiply_transposed(part(*b, i), part(a, j), out, 1, 1);
  });
  for (std::size_t slice = 1; slice < slices; ++slice)
    sums[0].triangularView<Eigen::Upper>() += sums[slice];
  return std::move(sums[0]);
}

std::array<Eigen::MatrixXf, 2> single_products(const MatrixIn& x) {
  constexpr Index block = 384;
  const auto size = static_cast<blasint>(x.rows());
  std::array<Eigen::MatrixXf, 2> sums;
  parallel_for(sums.size(), [&](std::size_t slice) {
    const Share rows{to_size(x.cols()), slice, sums.size()};
    sums.at(slice) = large_matrix<Eigen::MatrixXf>(size, size);
    sums.at(slice).triangularView<Eigen::Upper>().setZero();
    Eigen::MatrixXf narrow;
    for (auto first = to_index(rows.begin); first < to_index(rows.end); first += block) {
      narrow = x.middleCols(first, std::min(block, to_index(rows.end) - first)).cast<float>();
      cblas_ssyrk(CblasColMajor, CblasUpper, CblasNoTrans, size,
                  static_cast<blasint>(narrow.cols()), 1, narrow.data(), size, 1,
                  sums.at(slice).data(), size);
    }
  });
  return sums;
}

void each_column(Index columns, const std::function<void(Index)>& task) {
  const Index tasks = columns / tile + 1;
  parallel_for(to_size(tasks), [&](std::size_t first) {
    for (auto j = to_index(first); j < columns; j += tasks) task(j);
  });
}

/// Moves the next bits of each row of `rest` into the result. `unit` is the last bit to take.
Matrix take_bits(Matrix& rest, const Vector& unit) {
  const Vector rounder = unit * 0x1.8p52;
  Matrix taken = (rest.colwise() + rounder).colwise() - rounder;
  rest -= taken;
  return taken;
}

DoubleDouble with_offsets(DoubleDouble product, DoubleDouble sum_i, DoubleDouble sum_j,
                          DoubleDouble count, DoubleDouble offset_i, DoubleDouble offset_j) {
  if (offset_i.high == 0 && offset_j.high == 0) return product;
  return product + offset_i * sum_j + offset_j * (sum_i + offset_i * count);
}

}  // namespace

Matrix plain_products(const MatrixIn& x) { return products(x); }

void Gram::grow(std::size_t size) {
  if (bytes_for(size) > std::max<std::size_t>(cells_.capacity() * sizeof(DoubleDouble), 2_MiB)) {
    std::vector<DoubleDouble> larger;
    larger.reserve(std::max(size * (size + 1) / 2, cells_.size() * 3 / 2));
    prefer_huge_pages(larger.data(), larger.capacity() * sizeof(DoubleDouble));
    larger.assign(cells_.begin(), cells_.end());
    cells_.swap(larger);
  }
  size_ = std::max(size_, size);
  cells_.resize(size_ * (size_ + 1) / 2);
}

Gram Gram::of_slots(std::span<const std::uint32_t> slots) const {
  Gram some{slots.size()};
  for (std::size_t i = 0; i < slots.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) some.cells_[place(i, j)] = at(slots[i], slots[j]);
  }
  return some;
}

void Gram::add(const Matrix& products, double factor) {
  Moments{cells_.data()}.add_products(products, factor);
}

void Gram::add(const Gram& other) {
  for (std::size_t at = 0; at < other.cells_.size(); ++at) cells_[at] += other.cells_[at];
}

// Ozaki's splitting: products of short pieces are exact in any order, so BLAS can sum them.
void Gram::add_rows(const MatrixIn& x, Precision precision, double factor) {
  if (precision == Precision::plain) {
    add(products(x), factor);
    return;
  }
  if (precision == Precision::single) {
    const auto halves = single_products(x);
    each_column(x.rows(), [&](Index j) {
      const Vector column =
          (halves[0].col(j).head(j + 1) + halves[1].col(j).head(j + 1)).cast<double>();
      axpy(to_size(j) + 1, factor, column.data(), &cells_[place(to_size(j), 0)]);
    });
    return;
  }
  // For a few rows, splitting would cost more than it saves.
  if (x.cols() <= most_unsplit_rows && factor == 1) {
    for (const auto& row : x.colwise()) add_dense(row);
    return;
  }
  const Index block = std::clamp<Index>((Index{1} << 18U) / x.rows(), 256, exact_rows);
  for (Index first = 0; first < x.cols(); first += block) {
    Matrix rest = x.middleCols(first, std::min(block, x.cols() - first));
    Vector largest = Vector::Constant(rest.rows(), least_split_value);
    for (const auto& row : rest.colwise()) largest = largest.cwiseMax(row.cwiseAbs());
    const Vector unit = largest.unaryExpr([](double size) {
      return std::ldexp(1.0, std::ilogb(std::min(size, largest_split_value)) + 1 - exact_bits);
    });
    const Matrix high = take_bits(rest, unit);
    add(products(high), factor);
    if (rest.isZero(0)) continue;
    add(products(rest), factor);
    const Matrix middle = take_bits(rest, unit * std::ldexp(1.0, -exact_bits));
    for (const MatrixIn& lower : {MatrixIn{middle}, MatrixIn{rest}})
      add(products(high, &lower), factor);
  }
}

void Gram::add_dense(const VectorIn& row) {
  for (Index j = 0; j < row.size(); ++j)
    axpy(to_size(j) + 1, row(j), row.data(), &cells_[place(to_size(j), 0)]);
}

void Gram::add_levels(const Panel& panel, Index row) {
  const std::span levels = panel.levels_of(row);
  const std::span values = panel.level_values_of(row);
  for (std::size_t at = 0; at < levels.size(); ++at) {
    axpy(to_size(panel.values.rows()), values[at], panel.values.col(row).data(),
         &cells_[place(levels[at], 0)]);
    for (std::size_t other = 0; other <= at; ++other) {
      cells_[place(levels[at], levels[other])] +=
          values[at] == 1 ? values[other] : exact_product(values[at], values[other]);
    }
  }
}

void Gram::add(const SparsePanel& panel) { Moments{cells_.data()}.add_sparse(panel, size_); }

DoubleDouble Gram::offset_at(std::size_t i, std::size_t j, DoubleDouble offset_i,
                             DoubleDouble offset_j) const {
  return with_offsets(at(i, j), at(i, 0), at(j, 0), at(0, 0), offset_i, offset_j);
}

void Gram::add(std::span<const DoubleDouble> cells, const Design::Translation& translation) {
  for (std::size_t i = 0; i < translation.slots.size() && place(i, i) < cells.size(); ++i) {
    grow(translation.slots[i] + std::size_t{1});
    for (std::size_t j = 0; j <= i; ++j) {
      cells_[place(translation.slots[i], translation.slots[j])] +=
          with_offsets(cells[place(i, j)], cells[place(i, 0)], cells[place(j, 0)], cells[0],
                       translation.offsets[i], translation.offsets[j]);
    }
  }
}

void Gram::scale(double factor) {
  for (DoubleDouble& cell : cells_) cell = cell * factor;
}

}  // namespace weir
