#include <weir/operators/pca/pca_state.hpp>

namespace weir {
namespace {

class PcaAnalysis final : public AnalysisOf<PcaSketch, PcaOptions, PairOptions> {
 public:
  using AnalysisOf::AnalysisOf;

  [[nodiscard]] std::unique_ptr<Analysis> clone() const override {
    return analysis_of(options, solve_options);
  }

  [[nodiscard]] Fields solve_fields() override { return fields(solve_options, options.method); }

  [[nodiscard]] std::unique_ptr<Sketch> begin(const Provisions& provisions) const override {
    PcaOptions provided = options;
    provided.memory = provisions.memory;
    provided.scratch = provisions.scratch;
    provided.preview = provisions.preview;
    if (provisions.scores && !uses_scratch())
      throw OptionError{"`scores` needs the rows, which `method=sketch` does not keep"};
    provided.keep_rows |= provisions.scores;
    if (provisions.fades && (provided.keep_rows || provided.variable > 0 || provided.clip))
      throw OptionError{
          "`scores`, `variable` and `clip` need rows that are kept, and those cannot fade"};
    return std::make_unique<PcaSketch>(provided);
  }

  [[nodiscard]] Result solve(const Sketch& sketch, const SolveContext& context) const override {
    return principal_components(own(sketch), in_context(solve_options, context));
  }

  [[nodiscard]] Scoring scoring(const Sketch& sketch,
                                const std::function<void()>& /*on_undefined*/) const override {
    return projection(own(sketch), solve_options);
  }

  [[nodiscard]] bool uses_scratch() const override { return options.method != EigenMethod::sketch; }
  [[nodiscard]] bool solves_long(const Sketch& sketch) const override {
    const PcaState& state = own(sketch).state();
    return state.kept && state.rows > 1;
  }
  [[nodiscard]] bool solve_copies(const Sketch& sketch) const override {
    return sketch.memory() > MemoryPlan{own(sketch).options().memory, true}.workspace / 2;
  }

  [[nodiscard]] bool needs_scratch(const Snapshot& saved, std::size_t memory) const override {
    return saved.facts.contains("store bytes") &&
           saved.fact("store bytes") > PcaState::store_bytes(MemoryPlan{memory});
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
  table
      .add_words("normalize_over", steps.totals_of_features, {{"all", 0}, {"features", 1}},
                 "The columns that a sample's total counts")
      .must_agree()
      .only_if(steps.normalize && !options.features.empty(),
               "with `normalize=true` and `features`");
  const bool has_rows = options.method != EigenMethod::sketch;
  const std::string with_rows = "without a sketch, since it needs the rows again";
  table.add("variable", options.variable, "Use only that many highly variable features (all)")
      .range(1)
      .must_agree()
      .only_if(has_rows, with_rows);
  table.add("clip", options.clip, "Clip scaled values at plus and minus this")
      .range(std::numeric_limits<double>::min(), std::numeric_limits<double>::max())
      .must_agree()
      .only_if(options.scale, "with `scale=true`");
  table
      .add("keep_rows", options.keep_rows, "Keep the rows, so that the state can give their scores")
      .keep()
      .only_if(has_rows, with_rows);
  table.add("seed", options.seed, "Of the sketches").must_agree();
  return table;
}

const Kind& PcaSketch::description() {
  static const Kind description{
      .name = kind,
      .summary = "Principal components, whole or sparse, from rows or entries",
      .examples =
          "  weir pca table.csv -k 3 --scale\n"
          "  weir pca docword.kos.txt.gz --sparsity 20\n"
          "  weir pca cells.h5ad --normalize --log1p --variable 2000 --scale --clip 10 -k 50 "
          "--scores cells.npy",
      .make = [] { return analysis_of(PcaOptions{}); },
      .records = Records::rows,
      .arrays = {"vectors", "scores"},
      .has_features = true,
      .scoring_command = "transform",
      .scoring_summary = "Component scores of a saved PCA for new rows"};
  return description;
}

std::unique_ptr<Analysis> analysis_of(const PcaOptions& options, const PairOptions& solving) {
  return std::make_unique<PcaAnalysis>(options, solving);
}

}  // namespace weir
