#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/svd/svd_state.hpp>

namespace weir {
namespace {

class SvdAnalysis final : public AnalysisOf<SvdSketch, SvdOptions, PairOptions> {
 public:
  using AnalysisOf::AnalysisOf;

  [[nodiscard]] std::unique_ptr<Analysis> clone() const override {
    return analysis_of(options, solve_options);
  }

  [[nodiscard]] Fields solve_fields() override {
    return fields(solve_options, options.method, false);
  }

  [[nodiscard]] std::unique_ptr<Sketch> begin(const Provisions& provisions) const override {
    SvdOptions provided = options;
    provided.memory = provisions.memory;
    provided.scratch = provisions.scratch;
    return std::make_unique<SvdSketch>(provided);
  }

  [[nodiscard]] Result solve(const Sketch& sketch, const SolveContext& context) const override {
    return top_triplets(own(sketch), in_context(solve_options, context));
  }

  void require_solvable(const Sketch& sketch, bool partial) const override {
    weir::require_solvable(own(sketch).state().dilation,
                           in_context(solve_options, {.partial = partial}));
  }

  [[nodiscard]] bool solves_long(const Sketch& /*sketch*/) const override { return true; }
  [[nodiscard]] bool uses_scratch() const override { return !has_one_copy(); }
  [[nodiscard]] bool has_one_copy() const override { return options.method == EigenMethod::sketch; }

  [[nodiscard]] bool needs_scratch(const Snapshot& saved, std::size_t memory) const override {
    return weir::needs_scratch(saved, memory);
  }
};

}  // namespace

Fields fields(SvdOptions& options) {
  Fields table;
  table.add_size("memory", options.memory, "").keep().hide();
  add_method(table, options.method);
  add_locator(table, options.locator, options.method);
  table.add("seed", options.seed, "Of the sketches").must_agree();
  return table;
}

const Kind& SvdSketch::description() {
  static const Kind description{
      .name = kind,
      .summary = "Top singular triplets of a matrix of any shape, from entries or rows",
      .examples =
          "  weir svd ratings.csv -k 20 --left users.npy --right items.npy\n"
          "  weir svd counts.mtx.zst --memory 64M",
      .make = [] { return analysis_of(SvdOptions{}); },
      .records = Records::matrix,
      .arrays = {"left", "right"}};
  return description;
}

std::unique_ptr<Analysis> analysis_of(const SvdOptions& options, const PairOptions& solving) {
  return std::make_unique<SvdAnalysis>(options, solving);
}

}  // namespace weir
