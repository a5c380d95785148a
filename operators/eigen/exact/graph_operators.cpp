#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include <weir/operators/eigen/exact/graph_operators.hpp>
#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/store/arrangement.hpp>

namespace weir {
namespace {

// The rounding of one step, as a share of the vector's sum.
constexpr double step_rounding = 64 * std::numeric_limits<double>::epsilon();

/// One that the product takes.
Chunk vector_for(const LongHermitian& matrix, const Workspace& workspace) {
  return matrix.takes_scratch ? make_vector(workspace, to_size(matrix.order))
                              : workspace.allocate(to_size(matrix.order) * sizeof(double));
}

void multiply_each(const Chunk& factors, const Chunk& x) {
  change_beside(factors, x, [](const VectorIn& by, VectorOut own) { own.array() *= by.array(); });
}

/// Replaces each degree d by `of(d)`, unless it is zero.
template <typename Of>
void invert_degrees(const Chunk& degrees, const Of& of) {
  change_stretches(degrees, [&](std::size_t, std::span<double> values) {
    for (double& value : values) {
      if (!std::isfinite(value)) throw InputError{"the degrees overflow; rescale the weights"};
      value = value > 0 ? of(value) : 0;
      if (!std::isfinite(value)) throw InputError{"a degree is too small; rescale the weights"};
    }
  });
}

Chunk degrees_of(const LongHermitian& matrix, const Workspace& workspace) {
  const Chunk ones = vector_for(matrix, workspace);
  const Chunk sums = vector_for(matrix, workspace);
  fill(ones, 1);
  matrix.multiply(ones, sums);
  Chunk degrees = make_vector(workspace, to_size(matrix.order));
  sums.copy_to(degrees);
  return degrees;
}

/// The product is with Wᵀ, which passes each page's value on along its links.
struct Links {
  StoredMatrix backwards;
  Chunk out_degrees;
};

bool is_undirected(const EigenState& state, const PairOptions& options) {
  if (options.symmetrize || state.options.symmetrize || state.parts.bipartite() ||
      (state.parts.has_edge_lists() &&
       (state.options.edges == Edges::once || state.options.edges == Edges::simple)))
    return true;
  std::array<bool, 2> seen{};
  state.store->each_block([&](const Block& block, std::uint64_t /*first_entry*/) {
    const Symmetry symmetry = block.header().symmetry;
    if (!block.has_names())
      seen.at(symmetry == Symmetry::general || symmetry == Symmetry::edge_list ? 0 : 1) = true;
  });
  if (seen[0] && seen[1])
    throw InputError{"PageRank cannot mix symmetric matrices with directed links"};
  return seen[1];
}

Links links_of(const EigenState& state, const PairOptions& options, const Workspace& workspace) {
  const EntryStore& store = state.store.value();
  if (is_undirected(state, options)) {
    StoredMatrix both_ways = tiled_matrix(store, state.rule(), RowNumbers{store, workspace},
                                          workspace, solver_overhead(0, workspace.lanes()), 1);
    Chunk degrees = degrees_of(both_ways.product, workspace);
    return {std::move(both_ways), std::move(degrees)};
  }
  if (state.dense_sum)
    throw InputError{"without scratch, only the symmetric part of a dense matrix is kept"};
  Arrangement arranged = arrange_square(store, workspace);
  const std::size_t order = arranged.rows.size;
  const RowMatrix matrix{std::move(arranged.store), arranged.rows, arranged.columns, workspace};
  const Chunk ones = make_vector(workspace, order);
  const Chunk degrees = make_vector(workspace, order);
  fill(ones, 1);
  matrix.times(ones, degrees);
  const auto multiply = [matrix](const Chunk& x, const Chunk& y) { matrix.transposed_times(x, y); };
  return {{{to_index(order), 1, multiply, true},
           arranged.column_ids,
           [arranged, workspace](const Chunk& vector) { arranged.order_by_id(vector, workspace); }},
          degrees};
}

/// The power method for r = α Wᵀ D⁻¹ r + c, where the constant c makes the sum 1. It shrinks the
/// error by α in each step, so that is at most α / (1 - α) times the last change, in the 1-norm.
class PageRank {
 public:
  /// `isolated` pages have no place in the vectors.
  PageRank(const Links& links, double isolated, double damping, const Workspace& workspace)
      : ranks{make_vector(workspace, to_size(links.backwards.product.order))},
        product_{links.backwards.product},
        shares_{links.out_degrees},
        pages_{static_cast<double>(product_.order) + isolated},
        isolated_{isolated},
        damping_{damping},
        passed_{vector_for(product_, workspace)},
        received_{vector_for(product_, workspace)} {
    invert_degrees(shares_, [&](double degree) { return damping / degree; });
    fill(ranks, least_rank = 1 / pages_);
  }

  /// Returns a bound on the error.
  double step() {
    ranks.copy_to(passed_);
    multiply_each(shares_, passed_);
    if (product_.order > 0) product_.multiply(passed_, received_);
    double sum = 0;
    read_stretches(received_,
                   [&](std::size_t, std::span<const double> own) { sum += as_vector(own).sum(); });
    const double jump = (1 - sum) / pages_;
    double change = isolated_ * std::abs(jump - std::exchange(least_rank, jump));
    change_beside(received_, ranks, [&](const VectorIn& received, VectorOut own) {
      change += (received.array() + jump - own.array()).abs().sum();
      own = received.array() + jump;
    });
    return (damping_ * change + step_rounding) / (1 - damping_);
  }

  Chunk ranks;
  double least_rank = 0;  ///< Of a page that has no link to it.

 private:
  const LongHermitian& product_;
  Chunk shares_;
  double pages_;
  double isolated_;
  double damping_;
  Chunk passed_;
  Chunk received_;
};

}  // namespace

void require_plain_weights(const EigenState& state, const Workspace& workspace) {
  if (state.complex) throw InputError{"a graph's operators need real weights"};
  const EntryStore& store = state.store.value();
  std::atomic<bool> negative = store.uniform() && store.uniform()->value < 0;
  if (!store.uniform()) {
    store.sweep_entries(workspace, [&](std::size_t, EntryList& list, Symmetry, std::uint64_t) {
      if (std::ranges::min(list.entries, {}, &Entry::value).value < 0) negative = true;
    });
  }
  if (negative) throw InputError{"a graph's operators need weights that are not negative"};
}

void normalize_by_degrees(LongHermitian& matrix, const Workspace& workspace) {
  if (matrix.order == 0) return;
  const Chunk factors = degrees_of(matrix, workspace);
  invert_degrees(factors, [](double degree) { return 1 / std::sqrt(degree); });
  matrix.multiply = [multiply = matrix.multiply, factors, scaled = vector_for(matrix, workspace)](
                        const Chunk& x, const Chunk& y) {
    x.copy_to(scaled);
    multiply_each(factors, scaled);
    multiply(scaled, y);
    multiply_each(factors, y);
  };
}

void solve_pagerank(const EigenState& state, const PairOptions& options, ExactSolve& solve,
                    Eigenpairs& result) {
  const Workspace& workspace = solve.workspace();
  require_plain_weights(state, workspace);
  solve.stage = SolveStage::sorting;
  const Links links = links_of(state, options, workspace);
  const IdRange declared{state.first_id, state.parts.has_edge_lists() ? 0 : state.order};
  const auto linked = to_size(links.backwards.product.order);
  const std::uint64_t isolated = declared.size - std::min<std::uint64_t>(declared.size, linked);

  PageRank power{links, static_cast<double>(isolated), options.damping, workspace};
  const double tolerance = std::max(options.tolerance.value_or(usual_tolerance),
                                    4 * step_rounding / (1 - options.damping));
  // By then the error is below the tolerance, whatever the rounding of long sums makes of the
  // bound.
  const double most_steps = std::log(tolerance / 2) / std::log(options.damping) + 1;
  double error = 2;
  for (std::size_t step = 1; error > tolerance && !result.interrupted; ++step) {
    error = power.step();
    if (static_cast<double>(step) > most_steps) break;
    result.interrupted = options.watch && !options.watch({SolveStage::iterating, step, 0, 1});
  }
  result.pairs = {{.status = result.interrupted ? Status::resolved : Status::exact,
                   .value = 1,
                   .value_error = error,
                   .rank = 1}};
  links.backwards.order_by_id(power.ranks);
  WholeVectors::Parts parts{.ids = links.backwards.ids,
                            .columns = {{power.ranks}},
                            .first_id = declared.first,
                            .order = declared.size,
                            .bipartite = state.parts.bipartite()};
  if (isolated > 0) {
    parts.columns = {{spread_out(power.ranks, parts.ids, declared, power.least_rank, workspace)}};
    parts.ids = consecutive_ids(workspace, declared.first, declared.size);
  }
  parts.memory = workspace.free() / 2;
  lend_names(*state.store, parts);
  list_coordinates(std::move(parts), options, result);
  double listed = 0;
  each_coordinate(result, 0, false, [&](const Coordinate& each) { listed += each.weight.real(); });
  result.pairs.front().captured = std::min(listed, 1.0);
}

}  // namespace weir
