#pragma once

#include <array>
#include <vector>

#include <weir/engine/random.hpp>
#include <weir/engine/workspace.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// Long orthonormal vectors of one or two planes, in memory as far as it goes and in scratch beyond
/// that. All work on them goes by slabs of rows, so not even one has to fit.
class Basis {
 public:
  /// `keep_free` bytes of the workspace are left alone, if there is scratch.
  Basis(Index order, Index planes, Index capacity, const Workspace& workspace,
        std::size_t keep_free);

  [[nodiscard]] Index capacity() const { return std::ssize(columns_); }

  /// Column `at`, which is brought into memory if a few fit there. Its content is undefined unless
  /// it is `kept`. It stays there while one more is asked for.
  [[nodiscard]] const Chunk& hold(Index at, bool kept = true);

  using Columns = std::vector<Index>;
  static Columns range(Index first, Index count);

  /// For each of one or two `targets` columns from `at` on: its products with the `others`, and
  /// then with itself. Any imaginary parts are in a second column.
  [[nodiscard]] std::vector<Matrix> products(const Columns& others, Index at,
                                             Index targets = 1) const;

  /// Takes those multiples of the `others` off the columns from `at` on. Returns the length of the
  /// last.
  double subtract(const Columns& others, const std::vector<Matrix>& multiples, Index at);

  void scale(Index at, double factor);
  void fill(Index at, Random random);
  [[nodiscard]] double largest_magnitude(Index at) const;

  /// Replaces the columns from `first` on by their mixtures, one to a column of `weights`.
  void mix(Index first, const Matrix& weights);

  void swap(Index a, Index b) { std::swap(columns_[to_size(a)], columns_[to_size(b)]); }

  /// The first `count` columns.
  [[nodiscard]] std::vector<Chunk> release(Index count) &&;

 private:
  struct Column {
    Chunk home;
    Chunk held;  // If set, it stands in for `home`, which is out of date.
    std::uint64_t last_use = 0;

    [[nodiscard]] const Chunk& data() const { return held.size() > 0 ? held : home; }
  };

  struct Slab {
    std::size_t task;
    std::size_t row;
    std::size_t rows;
  };

  using Planes = std::array<std::span<double>, 2>;
  using PlaneBuffers = std::array<Buffer<double>, 2>;

  [[nodiscard]] Planes view(Index at, const Slab& slab, PlaneBuffers& buffers) const;
  void store(Index at, const Slab& slab, const Planes& planes) const;
  [[nodiscard]] const Chunk& column(Index at) const { return columns_[to_size(at)].data(); }
  [[nodiscard]] std::size_t tasks() const;
  [[nodiscard]] std::size_t slab_rows_for(const Columns& read) const;
  template <typename MakeVisit>
  void each_slab(std::size_t rows, const Columns& read, const MakeVisit& make_visit) const;
  void put_back(Column& column);

  std::size_t order_;
  std::size_t planes_;
  std::size_t bytes_;  // Of one column.
  std::size_t mix_bytes_;
  std::vector<Chunk> idle_;  // Memory for columns whose home is in scratch.
  Shelf shelf_;
  std::vector<Column> columns_;
  std::uint64_t uses_ = 0;
};

}  // namespace weir
