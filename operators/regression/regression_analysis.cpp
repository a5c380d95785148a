#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/regression/regression_state.hpp>
#include <weir/operators/regression/solve/estimate.hpp>

namespace weir {
namespace {

constexpr double most_partitions = 65536;
constexpr double most_sketch_rows = 1U << 30U;
constexpr double most_sketch_nonzeros = 64;
constexpr double finest_level = 16;
constexpr double most_samples = 65536;
constexpr double largest_ridge = 1e300;
constexpr double least_confidence = 0.01;
constexpr double most_confidence = 0.999999;

class RegressionAnalysis final
    : public AnalysisOf<RegressionSketch, RegressionOptions, FitOptions> {
 public:
  using AnalysisOf::AnalysisOf;

  [[nodiscard]] std::unique_ptr<Analysis> clone() const override {
    return analysis_of(options, solve_options);
  }

  [[nodiscard]] std::unique_ptr<Sketch> begin(const Provisions& provisions) const override {
    RegressionOptions provided = options;
    provided.memory = provisions.memory;
    provided.scratch = provisions.scratch;
    provided.fits_in_budget = provisions.sharers;
    if (provided.partition_by_input && provided.partitions == 0)
      provided.partitions = provisions.inputs;
    auto sketch = std::make_unique<RegressionSketch>(provided);
    if (provisions.fades && sketch->state().spec.effects > 0)
      throw OptionError{"absorbed effects cannot fade, so they do not go with `half_life`"};
    return sketch;
  }

  void require_readable(const Sketch& sketch) const override {
    const RegressionState& state = own(sketch).state();
    if (!state.spec.needs_rows.empty() && !state.scratch) {
      throw OptionError{state.spec.needs_rows +
                        " needs the rows a second time; name a folder for them with `scratch`"};
    }
  }

  void require_solvable(const Sketch& sketch, bool /*partial*/) const override {
    require_solve_options(own(sketch).state(), solve_options);
  }

  [[nodiscard]] Result solve(const Sketch& sketch, const SolveContext& context) const override {
    FitOptions solving = solve_options;
    solving.partial = context.partial;
    // A plan sets the whole share of a state aside, but this one knows what it has taken.
    solving.workspace = context.partial ? context.workspace : 0;
    if (context.watch) solving.proceed = [&] { return context.watch({SolveStage::fitting}); };
    return least_squares(own(sketch), solving);
  }

  [[nodiscard]] Scoring scoring(const Sketch& sketch,
                                const std::function<void()>& on_undefined) const override {
    if (own(sketch).state().waiting) {
      RegressionSketch whole =
          RegressionSketch::restore(sketch.snapshot(), own(sketch).options().scratch);
      whole.sum_waiting_rows();
      return scoring(whole, on_undefined);
    }
    return {prediction_demand(own(sketch)),
            fitted_values(own(sketch), solve_options, on_undefined)};
  }

  [[nodiscard]] bool uses_scratch() const override {
    return options.method == RegressionMethod::exact || options.refine;
  }

  [[nodiscard]] bool shares_budget() const override { return true; }

  [[nodiscard]] bool solves_long(const Sketch& sketch) const override {
    return own(sketch).state().keeps_rows || own(sketch).state().wide;
  }

  [[nodiscard]] bool solve_copies(const Sketch& sketch) const override {
    return own(sketch).state().kept || own(sketch).state().wide;
  }

  [[nodiscard]] bool needs_scratch(const Snapshot& saved, std::size_t /*memory*/) const override {
    return !saved.log.segments.empty() && !saved.facts.contains("summed rows");
  }

  [[nodiscard]] bool needs_own_budget(const Snapshot& saved) const override {
    return saved.arrays.contains("sketches");
  }
};

}  // namespace

Fields fields(RegressionOptions& options) {
  using enum RegressionMethod;
  const bool sketched = options.method != exact;
  const bool levelled = options.method == multilevel;
  const std::string with_sketch = "with a `method` that sketches";
  const std::string with_partitions = "with the `method` stacked, partitioned or averaged";
  const std::string with_levels = "with `method=multilevel`";

  // The target, the features and the sizes need not agree: what they chose is compared instead.
  Fields table;
  table.add_size("memory", options.memory, "").keep().hide();
  const bool plain = options.formula.empty();
  const std::string without_formula = "without a `formula`";
  table.add("formula", options.formula, "Such as 'log(y) ~ x * z | firm'; again for each model")
      .takes(Field::Several::repeated)
      .must_agree();
  table.add("target", options.target, "The column to explain (the last)")
      .shown_as("NAME")
      .keep("target option")
      .only_if(plain, without_formula);
  table.add("features", options.features, "The columns that explain it (all others)")
      .keep("features option")
      .only_if(plain, without_formula);
  table.add("weights", options.weights, "A column of weights").shown_as("NAME").must_agree();
  table.add("cluster", options.cluster, "Columns of groups, for cluster-robust errors")
      .shown_as("A[,B]")
      .takes(Field::Several::joined)
      .must_agree()
      .only_if(!sketched, "with `method=exact`");
  table.add("vcov", options.vcov, "hc1 is robust to errors of unequal variance")
      .must_agree()
      .only_if(!sketched, "with `method=exact`")
      .only_if(options.cluster.empty(), "without `cluster`");
  table.add("intercept", options.intercept, "Fit through the origin")
      .must_agree()
      .only_if(plain, without_formula + ", in which - 1 leaves it out");
  table.add("method", options.method, "Exact, or one of the sketches").must_agree();
  table.add("refine", options.refine, "Keep the rows, and refine the answer to the exact one")
      .must_agree()
      .only_if(options.method == stacked, "with `method=stacked`");
  table
      .add_words("combine", options.add_entries, {{"stack", 0}, {"add", 1}},
                 "Whether files of entries have rows of their own, or add up")
      .keep()
      .only_if((sketched && !options.refine) || options.add_entries != true, with_sketch);

  table.add("partitions", options.partitions, "Number of sketches (8, or one for each file)")
      .range(1, most_partitions)
      .keep()
      .only_if(sketched && !levelled, with_partitions);
  table.add("sketch_rows", options.sketch_rows, "Rows of each (from the budget)")
      .range(1, most_sketch_rows)
      .keep()
      .only_if(sketched, with_sketch);
  table
      .add_words("partition_by", options.partition_by_input, {{"row", 0}, {"file", 1}},
                 "Deal rows out at random, or take each input as a partition")
      .must_agree("partition by file")
      .only_if(sketched && !levelled, with_partitions);
  table
      .add_words("sketch", options.gaussian, {{"sign", 0}, {"gaussian", 1}},
                 "Sparse signs, or the papers' dense sketch")
      .must_agree("gaussian")
      .only_if(sketched, with_sketch);
  table.add("sketch_nonzeros", options.sketch_nonzeros, "Sketch rows that each row is added to")
      .range(1, most_sketch_nonzeros)
      .must_agree()
      .only_if(sketched, with_sketch)
      .only_if(!options.gaussian, "with `sketch=sign`");
  table.add("levels", options.levels, "The finest level")
      .range(0, finest_level)
      .must_agree()
      .only_if(levelled, with_levels);
  table.add("samples", options.samples, "Samples on each level (allocated optimally)")
      .range(2, most_samples)
      .must_agree()
      .only_if(levelled, with_levels);
  table.add("antithetic", options.antithetic, "Compare a fine sketch with one half instead of both")
      .must_agree()
      .only_if(levelled, with_levels);
  table.add("reuse", options.reuse, "Draw fresh sketches for each level")
      .must_agree()
      .only_if(levelled, with_levels);
  table.add("seed", options.seed, "Of the sketches").must_agree().only_if(sketched, with_sketch);
  return table;
}

Fields fields(FitOptions& options) {
  Fields table;
  table.add("ridge", options.ridge, "Penalty on the squared coefficients").range(0, largest_ridge);
  table.add("confidence", options.confidence, "The level of the intervals")
      .range(least_confidence, most_confidence);
  table.add("test", options.tests, "A Wald test, such as 'a == b & c == 0', or a term's name")
      .shown_as("HYPOTHESIS")
      .takes(Field::Several::repeated)
      .only_if(options.ridge == 0, "without `ridge`");
  table.add("covariance", options.covariance,
            "Give the covariance matrix (of an exact fit of up to 200 coefficients)");
  return table;
}

const Kind& RegressionSketch::description() {
  static const Kind description{
      .name = kind,
      .summary = "Least squares, from rows or entries",
      .examples =
          "  weir regress sales.csv.zst --target revenue --features price,region\n"
          "  weir regress panel.parquet --formula 'log(pay) ~ age | worker + firm' --cluster firm\n"
          "  weir regress wide.npy --method stacked\n"
          "  weir regress --listen 9000 --every 2s --save fit.state",
      .make = [] { return analysis_of(RegressionOptions{}); },
      .records = Records::rows,
      .scoring_command = "predict",
      .scoring_summary = "Fitted values of a saved regression for new rows"};
  return description;
}

std::unique_ptr<Analysis> analysis_of(const RegressionOptions& options, const FitOptions& solving) {
  return std::make_unique<RegressionAnalysis>(options, solving);
}

}  // namespace weir
