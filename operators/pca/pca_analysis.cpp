#include <weir/operators/pca/pca_sketch.hpp>

namespace weir {
namespace {

class PcaAnalysis final : public AnalysisOf<PcaAnalysis, PcaSketch, PcaOptions, PairOptions> {
 public:
  using AnalysisOf::AnalysisOf;

  [[nodiscard]] Fields solve_fields() override { return fields(solve_options, options.method); }

  [[nodiscard]] std::unique_ptr<Sketch> begin(const Provisions& provisions) const override {
    PcaOptions provided = options;
    provided.memory = provisions.memory;
    return std::make_unique<PcaSketch>(provided);
  }

  [[nodiscard]] Result solve(const Sketch& sketch, const SolveContext& context) const override {
    return principal_components(own(sketch), in_context(solve_options, context));
  }

  [[nodiscard]] Scoring scoring(const Sketch& sketch,
                                std::function<void()> /*on_undefined*/) const override {
    LinearScores scores = principal_components(own(sketch), solve_options).scores;
    if (scores.names.empty()) throw InputError{"no component is resolved"};
    Demand demand = sketch.demand();
    demand.every_row = true;
    return {std::move(demand), score_rows(std::move(scores))};
  }

  [[nodiscard]] bool needs_own_budget(const Snapshot& saved) const override {
    return saved.arrays.contains("sketch");
  }
  [[nodiscard]] bool samples_in_columns() const override {
    return options.preprocessing.samples_in_columns;
  }
};

}  // namespace

Fields fields(PcaOptions& options) {
  Preprocessing& steps = options.preprocessing;
  Fields table;
  table.add_size("memory", options.memory, "").keep().hide();
  add_method(table, options.method);
  table.add("features", options.features, "Columns to use (every numeric one)").must_agree();
  table
      .add_words("samples", steps.samples_in_columns, {{"rows", 0}, {"columns", 1}},
                 "Where the samples are")
      .must_agree("samples in columns");
  table.add("center", options.center, "Keep the means in").must_agree();
  table.add("scale", options.scale, "Use the correlation matrix")
      .must_agree()
      .only_if(options.method != EigenMethod::sketch,
               "without a sketch, which would need the variances before the end");
  table.add("normalize", steps.normalize, "Scale each sample to a total of 10,000").must_agree();
  table.add("log1p", steps.log1p, "Use log(1 + x), after normalising").must_agree();
  table.add("seed", options.seed, "Of the sketches").must_agree();
  return table;
}

const Kind& PcaSketch::description() {
  static const Kind description{
      .name = kind,
      .summary = "Sparse principal components, from rows",
      .examples =
          "  weir pca table.csv -k 3 --scale\n"
          "  weir pca matrix.mtx.gz --samples columns --names features.tsv.gz --normalize --log1p",
      .make = PcaAnalysis::make,
      .records = Records::rows,
      .has_vectors = true,
      .has_features = true,
      .scoring_command = "transform",
      .scoring_summary = "Component scores of a saved PCA for new rows"};
  return description;
}

std::unique_ptr<Analysis> analysis_of(const PcaOptions& options, const PairOptions& solving) {
  return std::make_unique<PcaAnalysis>(options, solving);
}

}  // namespace weir
