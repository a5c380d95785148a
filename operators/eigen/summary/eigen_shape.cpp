#include <algorithm>

#include <weir/operators/eigen/sketch/bit_tests.hpp>
#include <weir/operators/eigen/sketch/linear_sketch.hpp>
#include <weir/operators/eigen/sketch/scan_locator.hpp>
#include <weir/operators/eigen/summary/eigen_shape.hpp>

namespace weir {
namespace {

/// Shares of a summary's memory. The core has the rest, or else the sketch and its check.
struct TableShares {
  double sketch;
  double bit_tests;
  double masses;
};

constexpr TableShares sketch_alone{0, 0, 0.1};
constexpr TableShares sketch_alone_with_bits{0, 0.4, 0};
constexpr TableShares beside_core{0.15, 0, 0.38};
constexpr TableShares beside_core_when_linear{0.2, 0.2, 0.38};

constexpr double row_counter_share = 0.07;
constexpr std::size_t most_row_counter_bytes = 8_MiB;
constexpr double row_name_share = 0.125;
constexpr double large_row_name_share = 0.02;

// Tables that outgrow the cache cost more time than their precision is worth, so past this size
// they grow only with these shares.
constexpr double cached_table_bytes = 6_MiB;
constexpr double large_sketch_share = 0.06;
constexpr double large_mass_share = 0.04;

constexpr double diagonal_share = 0.07;
constexpr double large_diagonal_share = 0.01;
// A core keeps the heavy part of the diagonal itself.
constexpr std::size_t mass_cells_per_diagonal_cell = 8;

// The check sketch has a quarter of the rows in each of two blocks.
constexpr std::size_t rows_per_check_row = 4;

constexpr std::size_t least_width = 16;

constexpr double proposing_sketch_bytes = 512_KiB;
constexpr double proposing_mass_bytes = 1_MiB;

double cached_part(std::size_t bytes, double share, double large_share) {
  const auto whole = static_cast<double>(bytes);
  return std::min(share * whole, std::max(cached_table_bytes, large_share * whole));
}

std::size_t cells_in(double bytes) {
  return std::min(static_cast<std::size_t>(bytes) / sizeof(RowMasses::Cell), RowMasses::most_cells);
}

std::size_t diagonal_cells_in(double bytes) {
  return std::min(static_cast<std::size_t>(bytes) / sizeof(double), DiagonalSketch::most_cells);
}

std::size_t diagonal_cells_beside(std::size_t mass_cells) {
  return std::min(mass_cells / mass_cells_per_diagonal_cell, DiagonalSketch::most_cells);
}

std::size_t blocks_for(const EigenOptions& options) {
  return options.locator == Locator::scan ? scan_blocks : 2;
}

}  // namespace

EigenShape EigenShape::for_answers(const EigenOptions& options, std::size_t bytes, bool complex) {
  const bool alone = options.method == EigenMethod::sketch;
  const bool energy = options.locator == Locator::energy;
  const bool bits = options.locator == Locator::bits;
  TableShares shares = energy ? beside_core : beside_core_when_linear;
  if (alone) shares = bits ? sketch_alone_with_bits : sketch_alone;
  const auto part = [&](double share) { return share * static_cast<double>(bytes); };
  const auto cached = [&](double share, double large_share) {
    return cached_part(bytes, share, large_share);
  };

  EigenShape shape{.blocks = blocks_for(options)};
  if (bits) shape.bit_buckets = BitTests::buckets_for(part(shares.bit_tests));
  if (energy || !alone) shape.mass_cells = cells_in(cached(shares.masses, large_mass_share));
  // The twelve blocks of `scan` spread the diagonal out, and it finds rows only in the sketch.
  if (options.locator != Locator::scan) {
    shape.diagonal_cells = alone ? diagonal_cells_in(cached(diagonal_share, large_diagonal_share))
                                 : diagonal_cells_beside(shape.mass_cells);
  }

  double sketch_bytes = energy ? cached(shares.sketch, large_sketch_share) : part(shares.sketch);
  if (alone) {
    const std::size_t rest = bytes - shape.bytes(complex) - (energy ? row_counter_bytes(bytes) : 0);
    sketch_bytes = static_cast<double>(rest) / (1 + square(2.0 / rows_per_check_row));
  }
  shape.width = LinearSketch::rows_for(sketch_bytes, complex ? 2 : 1) / shape.blocks;
  if (alone) shape.check_width = shape.blocks * shape.width / rows_per_check_row;
  return shape;
}

std::size_t EigenShape::row_counter_bytes(std::size_t bytes) {
  return std::min(static_cast<std::size_t>(row_counter_share * static_cast<double>(bytes)),
                  most_row_counter_bytes);
}

std::size_t EigenShape::row_name_bytes(std::size_t bytes) {
  return static_cast<std::size_t>(cached_part(bytes, row_name_share, large_row_name_share));
}

EigenShape EigenShape::for_proposals(std::size_t bytes, bool complex) {
  const double quarter = static_cast<double>(bytes) / 4;
  const std::size_t mass_cells = cells_in(std::min(quarter, proposing_mass_bytes));
  return {
      .width =
          LinearSketch::rows_for(std::min(quarter, proposing_sketch_bytes), complex ? 2 : 1) / 2,
      .mass_cells = mass_cells,
      .diagonal_cells = diagonal_cells_beside(mass_cells)};
}

EigenShape EigenShape::load(const Snapshot& snapshot, const EigenOptions& options) {
  const EigenShape shape{snapshot.fact("sketch blocks"), snapshot.fact("sketch width"),
                         snapshot.fact("check width"),   snapshot.fact("bit buckets"),
                         snapshot.fact("mass cells"),    snapshot.fact("diagonal cells")};
  const bool alone = options.method == EigenMethod::sketch;
  const auto sized = [](std::size_t size, bool needed, std::size_t least, std::size_t most) {
    return needed ? size >= least && size <= most : size == 0;
  };
  Snapshot::expect(
      shape.blocks == blocks_for(options) &&
          sized(shape.width, true, least_width, LinearSketch::most_rows / shape.blocks) &&
          sized(shape.check_width, alone, least_width, LinearSketch::most_rows / 2) &&
          sized(shape.bit_buckets, options.locator == Locator::bits, 1, BitTests::most_buckets) &&
          sized(shape.mass_cells, !alone || options.locator == Locator::energy, 1,
                RowMasses::most_cells) &&
          sized(shape.diagonal_cells, shape.diagonal_cells > 0, DiagonalSketch::least_cells,
                DiagonalSketch::most_cells),
      "shape");
  return shape;
}

void EigenShape::save(Snapshot& snapshot) const {
  snapshot.facts.insert({{"sketch blocks", std::uint64_t{blocks}},
                         {"sketch width", std::uint64_t{width}},
                         {"sketch rows", std::uint64_t{blocks * width}},
                         {"check width", std::uint64_t{check_width}},
                         {"bit buckets", std::uint64_t{bit_buckets}},
                         {"mass cells", std::uint64_t{mass_cells}},
                         {"diagonal cells", std::uint64_t{diagonal_cells}}});
}

std::size_t EigenShape::bytes(bool complex) const {
  const std::size_t cells =
      PackedHermitian::row_start(blocks * width) + PackedHermitian::row_start(2 * check_width);
  return cells * (complex ? 2 : 1) * sizeof(double) + bit_buckets * BitTests::bytes_per_bucket() +
         mass_cells * sizeof(RowMasses::Cell) + diagonal_cells * sizeof(double);
}

}  // namespace weir
