#include <weir/operators/eigen/eigen_sketch.hpp>

namespace weir {
namespace {

constexpr double highest_damping = 0.999;

class EigenAnalysis final : public AnalysisOf<EigenSketch, EigenOptions, PairOptions> {
 public:
  using AnalysisOf::AnalysisOf;

  [[nodiscard]] std::unique_ptr<Analysis> clone() const override {
    return analysis_of(options, solve_options);
  }

  [[nodiscard]] Fields solve_fields() override {
    Fields table = fields(solve_options, options.method);
    table.add("symmetrize", solve_options.symmetrize, "Use (A + A')/2");
    const GraphOperator chosen = solve_options.graph_operator;
    table.add("operator", solve_options.graph_operator, "The matrix that is made from a graph")
        .only_if(uses_scratch() || chosen == GraphOperator::adjacency, "where entries are kept");
    table.add("damping", solve_options.damping, "The chance that PageRank follows a link")
        .range(0, highest_damping)
        .only_if(chosen == GraphOperator::pagerank, "with `operator=pagerank`");
    return table;
  }

  [[nodiscard]] std::unique_ptr<Sketch> begin(const Provisions& provisions) const override {
    EigenOptions provided = options;
    provided.memory = provisions.memory;
    provided.scratch = provisions.scratch;
    return std::make_unique<EigenSketch>(provided);
  }

  [[nodiscard]] Result solve(const Sketch& sketch, const SolveContext& context) const override {
    return top_eigenpairs(own(sketch), in_context(solve_options, context));
  }

  void require_solvable(const Sketch& sketch, bool partial) const override {
    weir::require_solvable(own(sketch), in_context(solve_options, {.partial = partial}));
  }

  void subtract(Sketch& sketch, const Snapshot& other) const override {
    dynamic_cast<EigenSketch&>(sketch).subtract(other);
  }

  [[nodiscard]] bool solves_long(const Sketch& /*sketch*/) const override { return true; }
  [[nodiscard]] bool uses_scratch() const override { return !has_one_copy(); }

  [[nodiscard]] bool needs_scratch(const Snapshot& saved, std::size_t memory) const override {
    return weir::needs_scratch(saved, memory);
  }

  [[nodiscard]] bool has_one_copy() const override { return options.method == EigenMethod::sketch; }
};

}  // namespace

Field& add_method(Fields& table, EigenMethod& method) {
  return table
      .add("method", method,
           "Exact unless a sketch is proved or is all that fits; MAM* alone; or never a sketch")
      .must_agree();
}

Field& add_locator(Fields& table, Locator& locator, EigenMethod method) {
  return table.add("locator", locator, "How the sketch finds coordinates")
      .must_agree()
      .only_if(method != EigenMethod::exact, "where there may be a sketch");
}

Fields fields(EigenOptions& options) {
  Fields table;
  table.add_size("memory", options.memory, "").keep().hide();
  add_method(table, options.method);
  add_locator(table, options.locator, options.method);
  table
      .add("edges", options.edges,
           "An edge list names each edge once, in both directions, or any number of times")
      .must_agree();
  table
      .add("bipartite", options.bipartite,
           "Whether rows and columns are different sets of vertices")
      .keep();
  table.add("symmetrize", options.symmetrize, "Use (A + A')/2").must_agree();
  table.add("skew", options.times_i, "Use iA, for a skew-symmetric matrix").must_agree();
  table.add("seed", options.seed, "Of the sketches").must_agree();
  return table;
}

Fields fields(PairOptions& options, EigenMethod method, bool has_two_ends) {
  const bool has_many = options.graph_operator != GraphOperator::pagerank;
  const std::string without_pagerank = "without `operator=pagerank`, which has one vector";
  Fields table;
  table.add("k", options.count, "Pairs wanted")
      .range(1, most_pairs)
      .only_if(has_many || options.count == 1, without_pagerank);
  table
      .add("sparsity", options.sparsity,
           "Coordinates to list of each vector; pca then finds components with no others (100)")
      .range(1)
      .or_word("all");
  if (has_two_ends)
    table.add("which", options.which, "Which eigenvalues").only_if(has_many, without_pagerank);
  table
      .add("tolerance", options.tolerance,
           "The residual to reach, relative to each eigenvalue (1e-11)")
      .range(1e-15, 0.1);
  table
      .add("refit", options.refit,
           "Decode each eigenvector of the sketch on its own, as the paper does")
      .only_if(method != EigenMethod::exact, "where there may be a sketch");
  return table;
}

const Kind& EigenSketch::description() {
  static const Kind description{
      .name = kind,
      .summary = "Top eigenpairs of a symmetric or Hermitian matrix, from entries in any order",
      .examples =
          "  weir eigs graph.txt.gz -k 4\n"
          "  weir eigs matrix.mtx.zst --memory 256M --vectors top.npy\n"
          "  weir generate | weir eigs - --method sketch",
      .make = [] { return analysis_of(EigenOptions{}); },
      .records = Records::entries,
      .arrays = {"vectors"}};
  return description;
}

std::unique_ptr<Analysis> analysis_of(const EigenOptions& options, const PairOptions& solving) {
  return std::make_unique<EigenAnalysis>(options, solving);
}

}  // namespace weir
