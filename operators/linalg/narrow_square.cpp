#include <algorithm>

#include <weir/operators/linalg/narrow_square.hpp>

// Highway compiles this file once for each instruction set whose vectors can be put in an array.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/operators/linalg/narrow_square.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/aligned_allocator.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, 8> doubles;
constexpr std::size_t lanes = hn::MaxLanes(doubles);
// Three vectors by four columns are twelve sums, which fit the registers and hide the latency.
constexpr std::size_t tile_columns = 4;
constexpr std::size_t values_in_first_cache = 3584;

/// Adds to one tile of the sums: `Vectors` vectors down from row i, in the columns from j on.
template <std::size_t Vectors>
HWY_INLINE void add_tile(const double* packed, std::size_t width, std::size_t count, std::size_t i,
                         std::size_t j, double* sums) {
  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop the attributes of a vector.
  hn::Vec<decltype(doubles)> tile[tile_columns][Vectors];
  hn::Vec<decltype(doubles)> left[Vectors];
  // NOLINTEND(modernize-avoid-c-arrays)
  for (std::size_t column = 0; column < tile_columns; ++column) {
    for (std::size_t at = 0; at < Vectors; ++at)
      tile[column][at] = hn::Load(doubles, sums + (j + column) * width + i + at * lanes);
  }
  for (const double* row = packed; row < packed + count * width; row += width) {
    for (std::size_t at = 0; at < Vectors; ++at) left[at] = hn::Load(doubles, row + i + at * lanes);
    for (std::size_t column = 0; column < tile_columns; ++column) {
      const auto right = hn::Set(doubles, row[j + column]);
      for (std::size_t at = 0; at < Vectors; ++at)
        tile[column][at] = hn::MulAdd(left[at], right, tile[column][at]);
    }
  }
  for (std::size_t column = 0; column < tile_columns; ++column) {
    for (std::size_t at = 0; at < Vectors; ++at)
      hn::Store(tile[column][at], doubles, sums + (j + column) * width + i + at * lanes);
  }
}

void add_packed(const double* packed, std::size_t width, std::size_t size, std::size_t count,
                double* sums) {
  for (std::size_t j = 0; j < size; j += tile_columns) {
    std::size_t left = (j + tile_columns + lanes - 1) / lanes;
    std::size_t i = 0;
    // Four are two and two, since a tile of one vector would wait for its own sums.
    for (; left == 3 || left > 4; left -= 3, i += 3 * lanes)
      add_tile<3>(packed, width, count, i, j, sums);
    for (; left >= 2; left -= 2, i += 2 * lanes) add_tile<2>(packed, width, count, i, j, sums);
    if (left == 1) add_tile<1>(packed, width, count, i, j, sums);
  }
}

void narrow_square(const double* a, std::size_t stride, std::size_t size, std::size_t count,
                   double* c, std::size_t c_stride) {
  const std::size_t width = hwy::RoundUpTo(size, std::max(lanes, tile_columns));
  const std::size_t most = std::min(values_in_first_cache / width, count);
  const auto room = hwy::AllocateAligned<double>((width + most) * width);
  std::fill_n(room.get(), (width + most) * width, 0);
  double* const sums = room.get();
  double* const packed = sums + width * width;
  for (std::size_t first = 0; first < count; first += most) {
    const std::size_t taken = std::min(most, count - first);
    for (std::size_t row = 0; row < taken; ++row) {
      const double* const from = a + (first + row) * stride;
      double* const to = packed + row * width;
      std::size_t at = 0;
      for (; at + lanes <= size; at += lanes)
        hn::Store(hn::LoadU(doubles, from + at), doubles, to + at);
      if (size >= lanes) {
        hn::StoreU(hn::LoadU(doubles, from + size - lanes), doubles, to + size - lanes);
      } else {
        std::copy_n(from, size, to);
      }
    }
    add_packed(packed, width, size, taken, sums);
  }
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; i <= j; ++i) c[j * c_stride + i] += sums[j * width + i];
  }
}

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(narrow_square);

void add_narrow_square(const double* a, std::size_t stride, std::size_t size, std::size_t count,
                       double* c, std::size_t c_stride) {
  if (size > 0 && count > 0)
    HWY_DYNAMIC_DISPATCH(narrow_square)(a, stride, size, count, c, c_stride);
}

}  // namespace weir
#endif
