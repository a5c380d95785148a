#pragma once

#include <weir/operators/eigen/eigen_options.hpp>
#include <weir/operators/store/stored_matrix.hpp>

namespace weir {

/// Eigenpairs whose vectors have one coordinate for each of `ids`.
struct StoredSpectrum {
  LongSpectrum spectrum;
  Chunk ids;  ///< Rising, as std::uint64_t.
};

/// The workspace of an exact solve, which tells PairOptions::watch of its `stage`.
class ExactSolve {
 public:
  /// `options` must outlive it.
  ExactSolve(std::size_t bytes, std::shared_ptr<Scratch> scratch, const PairOptions& options);
  ExactSolve(const ExactSolve&) = delete;
  ExactSolve& operator=(const ExactSolve&) = delete;
  ~ExactSolve() = default;

  [[nodiscard]] const Workspace& workspace() const { return workspace_; }

  SolveStage stage = SolveStage::numbering;

 private:
  Workspace workspace_;
  Workspace::Lease unlisted_;
};

/// Lanczos with as large a basis as the workspace suits.
LongSpectrum exact_spectrum(const LongHermitian& matrix, const PairOptions& options,
                            const Workspace& workspace, bool own_precision);

/// The memory that a solve takes beside its vectors and tiles, if its basis has that size.
std::size_t solver_overhead(Index basis, std::size_t lanes);

/// The eigenpairs of the matrix in a store, by Lanczos on its tiles.
StoredSpectrum solve_tiled(const EntryStore& store, const HalfRule& rule, RowNumbers numbers,
                           const PairOptions& options, const Workspace& workspace);

/// The same for a store that is_dense().
StoredSpectrum solve_dense_store(const EntryStore& store, const HalfRule& rule,
                                 std::uint64_t first_id, std::uint64_t order,
                                 const PairOptions& options, const Workspace& workspace);

/// The vectors that a solve holds where it has room for them.
Index generous_basis(Index count);

}  // namespace weir
