#pragma once

#include <vector>

#include <weir/operators/eigen/summary/heavy_rows.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// With fewer blocks, some of very many ids would share most buckets with a true one.
inline constexpr std::size_t scan_blocks = 12;
inline constexpr std::uint64_t largest_scanned_id = std::uint64_t{1} << 32U;

/// The `scan` locator, the paper's linear-time decoder: CoSaMP over every id up to `last_id`, for
/// the joint support of some eigenvectors of the sketch, one to a column.
std::vector<Candidate> scan_support(const Measurement& measurement, Keys keys,
                                    std::uint64_t last_id, const MatrixIn& vectors,
                                    std::size_t sparsity);

}  // namespace weir
