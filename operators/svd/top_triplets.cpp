#include <algorithm>
#include <array>

#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/eigen/exact/exact_solver.hpp>
#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/store/arrangement.hpp>
#include <weir/operators/svd/gram_solver.hpp>
#include <weir/operators/svd/svd_state.hpp>

namespace weir {
namespace {

/// The left vectors, and then the right ones.
using Sides = std::array<WholeVectors::Parts, 2>;

/// A declared row or column without entries belongs to the singular value zero.
void add_zeros(const std::array<IdRange, 2>& declared, std::size_t count, Pairs& pairs,
               Sides& sides, const Workspace& workspace) {
  const std::array absent{absent_ids(sides[0].ids, declared[0], count),
                          absent_ids(sides[1].ids, declared[1], count)};
  const auto stored = [&](std::size_t side) { return length_of<std::uint64_t>(sides[side].ids); };
  count = std::min({count, stored(0) + absent[0].size(), stored(1) + absent[1].size()});
  for (std::size_t at = pairs.size(); at < count; ++at) {
    pairs.push_back({.status = Status::exact, .rank = at + 1});
    for (std::size_t side = 0; side < sides.size(); ++side) {
      std::vector<WholeVectors::Column>& columns = sides.at(side).columns;
      if (at >= stored(side)) {
        columns.push_back({.unit = absent.at(side)[at - stored(side)]});
        continue;
      }
      std::vector<Chunk> others(at);
      std::ranges::transform(columns, others.begin(), &WholeVectors::Column::values);
      columns.push_back({orthogonal_vector(others, stored(side), workspace)});
    }
  }
}

Sides solve_stored(const SvdState& state, const PairOptions& options, ExactSolve& solve,
                   Eigenpairs& result) {
  const Workspace& workspace = solve.workspace();
  const EntryStore& store = state.dilation.state().store.value();
  solve.stage = SolveStage::sorting;
  const Arrangement arranged = arrange(borrow(store), {}, workspace);
  SingularVectors found = top_singular_vectors(
      {arranged.store, arranged.rows, arranged.columns, workspace}, options, workspace);

  Sides sides{{{.ids = arranged.row_ids}, {.ids = arranged.column_ids}}};
  for (std::size_t at = 0; at < found.verdicts.pairs.size(); ++at) {
    if (found.over_columns[at].size() > 0) arranged.order_by_id(found.over_columns[at], workspace);
    sides[0].columns.push_back({found.over_rows[at]});
    sides[1].columns.push_back({found.over_columns[at]});
  }
  if (arranged.transposed) std::swap(sides[0], sides[1]);
  if (found.verdicts.noise_floor == 0)
    add_zeros({state.shape.rows(), state.shape.columns()}, options.count, found.verdicts.pairs,
              sides, workspace);
  lend_names(store, sides[0]);
  if (!state.shape.stacks()) lend_names(store, sides[1]);
  result.pairs = std::move(found.verdicts.pairs);
  result.noise_floor = found.verdicts.noise_floor;
  result.interrupted = found.interrupted;
  result.note = found.note;
  return sides;
}

/// The ids of a dilation are 2i for row i and 2j + 1 for column j.
WholeVectors::Parts side_of(const std::shared_ptr<const WholeVectors>& both, std::uint64_t side) {
  std::vector<bool> is_own;
  std::vector<std::uint64_t> ids;
  both->each_row([&](std::uint64_t id, std::string_view) {
    is_own.push_back(id % 2 == side);
    if (is_own.back()) ids.push_back(id / 2);
  });
  WholeVectors::Parts parts{.ids = Chunk::allocate(ids.size() * sizeof(std::uint64_t))};
  parts.ids.write(0, std::span{ids});
  for (std::size_t column = 0; column < both->columns(); ++column) {
    const Chunk values = Chunk::allocate(ids.size() * sizeof(double));
    std::size_t row = 0;
    std::size_t own = 0;
    both->each_value(column, [&](std::span<const std::complex<double>> stretch) {
      for (const std::complex<double> value : stretch) {
        if (is_own[row++]) values.as<double>()[own++] = value.real();
      }
    });
    const double length = norm(values);
    if (length > 0) scale(values, 1 / length);
    parts.columns.push_back({length > 0 ? values : Chunk{}});
  }
  // Without the mark of the side, an index is a name unless it is the id itself.
  const auto names = std::make_shared<NameStore>();
  const auto named_ids = std::make_shared<std::vector<std::uint64_t>>();
  both->each_row([&](std::uint64_t id, std::string_view index) {
    index.remove_prefix(index.find(':') + 1);
    if (id % 2 != side || index == std::to_string(id / 2)) return;
    names->add(named_ids->emplace_back(id / 2), index);
  });
  if (named_ids->empty()) return parts;
  parts.each_name = [names, named_ids](const WholeVectors::TakeName& take) {
    for (const std::uint64_t id : *named_ids) take(id, names->find(id));
  };
  return parts;
}

/// Each singular value σ is an eigenvalue of the dilation, with the vector (u, v) / √2. So is -σ,
/// and at zero the two sides part company.
Sides split_dilation(Eigenpairs& result) {
  const std::shared_ptr<const WholeVectors> both = std::exchange(result.vectors, nullptr);
  Sides sides{side_of(both, 0), side_of(both, 1)};
  Verdicts verdicts{.noise_floor = result.noise_floor};
  for (std::size_t at = 0; at < result.pairs.size(); ++at) {
    Eigenpair& pair = result.pairs[at];
    if (pair.status == Status::unresolved) continue;
    pair = {pair.status, pair.value, pair.value_error, 0, {}, {}, {}, {}, 0, 0, pair.rank};
    if (pair.value > pair.value_error && sides[0].columns[at].values.size() > 0 &&
        sides[1].columns[at].values.size() > 0)
      continue;
    pair.value = std::max(pair.value, 0.0);
    verdicts.withdraw(pair);
    sides[0].columns[at] = sides[1].columns[at] = {};
  }
  result.noise_floor = verdicts.noise_floor;
  return sides;
}

void list_sides(const MatrixShape& shape, Sides sides, const PairOptions& options,
                std::size_t memory, Triplets& result) {
  for (std::size_t at = 0; at < result.pairs.size(); ++at)
    scale(sides[1].columns[at].values, make_largest_positive(sides[0].columns[at].values));
  sides[1].keeps_signs = true;
  const IdRange columns = shape.columns();
  if (!shape.column_names.empty())
    sides[1].each_name = names_from(columns.first, shape.column_names);
  mark_repeats(result.pairs);
  result.right.pairs = result.pairs;
  const auto list = [&](WholeVectors::Parts parts, IdRange declared, Eigenpairs& side) {
    side.first_id = parts.first_id = declared.size > 0 ? declared.first : 0;
    side.order = parts.order = declared.size;
    parts.memory = memory / 2;
    list_coordinates(std::move(parts), options, side);
  };
  list(std::move(sides[0]), shape.rows(), result);
  list(std::move(sides[1]), columns, result.right);
}

}  // namespace

Triplets top_triplets(const SvdSketch& sketch, const PairOptions& chosen) {
  if (chosen.which != Which::largest) throw OptionError{"`which` has no effect on an SVD"};
  const SvdState& state = sketch.state();
  const MatrixShape& shape = state.shape;
  PairOptions options = chosen;
  if (shape.rows().size > 0 && shape.columns().size > 0 && !shape.edge_list)
    options.count =
        std::min<std::uint64_t>({options.count, shape.rows().size, shape.columns().size});

  PairOptions of_dilation = options;
  of_dilation.whole_vectors = true;
  of_dilation.sparsity = 1;
  std::optional<Sides> sides;
  std::size_t memory = state.dilation.state().plan.pool;
  Triplets result{
      solve_with(state.dilation, of_dilation, [&](ExactSolve& solve, Eigenpairs& found) {
        sides = solve_stored(state, options, solve, found);
        memory = solve.workspace().free() / 2;
      })};
  result.edges.reset();
  result.bipartite = false;
  result.edge_list = shape.edge_list;
  result.ignored_columns = shape.ignored_columns;
  if (!sides && !result.vectors) return result;
  list_sides(shape, sides ? *std::move(sides) : split_dilation(result), options, memory, result);
  return result;
}

}  // namespace weir
