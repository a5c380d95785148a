#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/linalg/basis.hpp>

namespace weir {

std::size_t Basis::tasks() const {
  return std::clamp<std::size_t>(to_size(vectors.size()) >> 18U, 1, 64);
}

/// Calls `visit(task, first row, rows)` for blocks of a plane that stay in the cache.
template <typename Visit>
void Basis::each_block(const Visit& visit) const {
  constexpr Index block_rows = 2048;
  parallel_for(tasks(), [&](std::size_t task) {
    const Share share{to_size(order_), task, tasks()};
    for (auto row = to_index(share.begin); row < to_index(share.end); row += block_rows)
      visit(task, row, std::min(block_rows, to_index(share.end) - row));
  });
}

Matrix Basis::products(Index first, Index count, Index at) const {
  std::vector<Matrix> sums(tasks(), Matrix::Zero(count + 1, planes_));
  each_block([&](std::size_t task, Index row, Index rows) {
    for (Index plane = 0; plane < planes_; ++plane) {
      const auto own = vectors.col(at).segment(plane * order_ + row, rows);
      sums[task](count, 0) += dot(to_size(rows), own.data(), own.data());
      // (a + ib)ᴴ (c + id) = aᵀc + bᵀd + i (aᵀd - bᵀc)
      for (Index other = 0; other < planes_; ++other) {
        add_product(vectors.block(other * order_ + row, first, rows, count), true, own,
                    other > plane ? -1 : 1, sums[task].col(plane ^ other).head(count));
      }
    }
  });
  for (std::size_t task = 1; task < sums.size(); ++task) sums[0] += sums[task];
  return sums[0];
}

double Basis::subtract(Index first, const MatrixIn& multiples, Index at) {
  Vector squares = Vector::Zero(to_index(tasks()));
  each_block([&](std::size_t task, Index row, Index rows) {
    for (Index plane = 0; plane < planes_; ++plane) {
      auto own = vectors.col(at).segment(plane * order_ + row, rows);
      for (Index other = 0; other < planes_; ++other) {
        add_product(vectors.block(other * order_ + row, first, rows, multiples.rows()), false,
                    multiples.col(plane ^ other), other > plane ? 1 : -1, own);
      }
      squares(to_index(task)) += dot(to_size(rows), own.data(), own.data());
    }
  });
  return std::sqrt(squares.sum());
}

void Basis::scale(Index at, double factor) {
  each_block([&](std::size_t, Index row, Index rows) {
    for (Index plane = 0; plane < planes_; ++plane)
      vectors.col(at).segment(plane * order_ + row, rows) *= factor;
  });
}

void Basis::mix(Index first, const Matrix& weights) {
  const Matrix by_row = weights.transpose();
  const Index piece = std::clamp<Index>(16384 / weights.cols(), 64, 512);
  each_block([&](std::size_t, Index row, Index rows) {
    Matrix mixed(piece, weights.cols());
    for (Index plane = 0; plane < planes_; ++plane) {
      for (Index done = 0; done < rows; done += piece) {
        auto part = vectors.block(plane * order_ + row + done, first, std::min(piece, rows - done),
                                  weights.rows());
        multiply_transposed(part, by_row, mixed.topRows(part.rows()));
        part.leftCols(weights.cols()) = mixed.topRows(part.rows());
      }
    }
  });
}

}  // namespace weir
