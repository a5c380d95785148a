#include <algorithm>

#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/eigen/exact/graph_operators.hpp>

namespace weir {
namespace {

// With this many vectors beyond the wanted ones, a cluster of eigenvalues converges in far fewer
// products, and partial reorthogonalisation seldom has to read them.
constexpr Index generous_spare = 48;
constexpr Index least_generous_order = 1000;
constexpr Index most_products = 20'000;
// Slabs of vectors, or a piece of the tiles.
constexpr std::size_t buffer_bytes_per_lane = 1_MiB;
// Memory that no step asks for by name: indexes, and each thread's stack, blocks and BLAS buffers.
constexpr std::size_t unlisted_bytes = 2_MiB;
constexpr std::size_t unlisted_bytes_per_lane = 768_KiB;

/// The largest basis that is useful and that leaves most of the memory to the vectors.
Index choose_basis(Index order, Index count, const Workspace& workspace) {
  Index basis = order >= least_generous_order ? generous_basis(count) : usual_basis(count);
  while (basis > least_basis(count) && solver_overhead(basis, 0) > workspace.free() / 3) --basis;
  return basis;
}

LongSpectrum search(const LongHermitian& matrix, Index basis, const PairOptions& options,
                    const Workspace& workspace, bool own_precision) {
  const Index count = to_index(options.count);
  const std::size_t overhead = solver_overhead(basis, workspace.lanes());
  if (!workspace.scratch() && matrix.order > 0) {
    const std::size_t vector_bytes = to_size(matrix.order * matrix.planes) * sizeof(double);
    const std::size_t fitting =
        (workspace.free() - std::min(workspace.free(), overhead)) / vector_bytes;
    basis = std::min(basis, to_index(fitting) - 1);
    if (basis < std::min(least_basis(count), matrix.order))
      throw BudgetError{"the exact answer does not fit the memory budget"};
  }
  LanczosOptions lanczos{.count = std::min(count, matrix.order),
                         .which = options.which,
                         .tolerance = options.tolerance.value_or(usual_tolerance),
                         .max_products = most_products,
                         .dense_bytes = workspace.free(),
                         .basis = std::max(basis, least_basis(count)),
                         .keep_free = overhead,
                         .own_precision = own_precision};
  if (options.watch) {
    lanczos.watch = [&](Index products, Index converged) {
      return options.watch(
          {SolveStage::iterating, to_size(products), to_size(converged), options.count});
    };
  }
  return extreme_eigenpairs(matrix, lanczos, workspace);
}

StoredSpectrum solve(StoredMatrix stored, Index basis, const PairOptions& options,
                     const Workspace& workspace) {
  if (options.graph_operator == GraphOperator::normalized)
    normalize_by_degrees(stored.product, workspace);
  StoredSpectrum found{search(stored.product, basis, options, workspace, true), stored.ids};
  Workspace::tidy_after(stored.ids.size());
  for (const Chunk& vector : found.spectrum.vectors) stored.order_by_id(vector);
  return found;
}

}  // namespace

ExactSolve::ExactSolve(std::size_t bytes, std::shared_ptr<Scratch> scratch,
                       const PairOptions& options)
    : workspace_{bytes, std::move(scratch)},
      unlisted_{workspace_.lease(unlisted_bytes + workspace_.lanes() * unlisted_bytes_per_lane)} {
  if (options.watch) workspace_.proceed = [this, &options] { return options.watch({stage}); };
}

LongSpectrum exact_spectrum(const LongHermitian& matrix, const PairOptions& options,
                            const Workspace& workspace, bool own_precision) {
  return search(matrix, choose_basis(matrix.order, to_index(options.count), workspace), options,
                workspace, own_precision);
}

Index generous_basis(Index count) { return std::max(usual_basis(count), count + generous_spare); }

std::size_t solver_overhead(Index basis, std::size_t lanes) {
  return projection_bytes(basis) + lanes * buffer_bytes_per_lane;
}

StoredSpectrum solve_tiled(const EntryStore& store, const HalfRule& rule, RowNumbers numbers,
                           const PairOptions& options, const Workspace& workspace) {
  const Index basis =
      choose_basis(to_index(numbers.rows().size()), to_index(options.count), workspace);
  return solve(tiled_matrix(store, rule, std::move(numbers), workspace,
                            solver_overhead(basis, workspace.lanes()),
                            options.graph_operator == GraphOperator::normalized ? 1 : 0),
               basis, options, workspace);
}

StoredSpectrum solve_dense_store(const EntryStore& store, const HalfRule& rule,
                                 std::uint64_t first_id, std::uint64_t order,
                                 const PairOptions& options, const Workspace& workspace) {
  return solve(dense_matrix(store, rule, first_id, order, workspace),
               choose_basis(to_index(order), to_index(options.count), workspace), options,
               workspace);
}

}  // namespace weir
